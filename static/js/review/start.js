// The diff needs no script to be read, so its first screen is painted before any is run.
const LATEST_MS = 500; // A tab in the background paints nothing.

await new Promise((resolve) => {
  if (document.hidden) return resolve();
  new PerformanceObserver(resolve).observe({ type: "paint", buffered: true });
  setTimeout(resolve, LATEST_MS);
});
await import("./main.js");
document.getElementById("review").dataset.ready = "";
