// Files above and below grow as they load. What was navigated to stays put until the reviewer moves on.
import { review } from "./page.js";

let pinned;

export function pin(element, block) {
  pinned = { element, block };
  element.scrollIntoView({ block });
}

function pinLinked() {
  const element = location.hash && document.getElementById(location.hash.slice(1));
  if (element && review.contains(element)) pin(element, element.matches(".file") ? "start" : "center");
}

new ResizeObserver(() => pinned?.element.scrollIntoView({ block: pinned.block })).observe(review);
for (const name of ["wheel", "touchstart", "pointerdown", "keydown"]) {
  addEventListener(name, () => (pinned = undefined), { capture: true, passive: true });
}
// Dragging the scroll bar sends none of those, but the page then moves without having changed its size.
let height = review.offsetHeight;
addEventListener("scrollend", () => {
  const { top, bottom } = pinned?.element.getBoundingClientRect() ?? {};
  if (height === review.offsetHeight && (bottom < 0 || top > innerHeight)) pinned = undefined;
  height = review.offsetHeight;
});
addEventListener("hashchange", pinLinked);
pinLinked();
