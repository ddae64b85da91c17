import { bind } from "./keys.js";
import { refresh } from "./live.js";
import { announce } from "./page.js";

const queue = document.getElementById("queue");
const held = document.getElementById("held");
const idsIn = (parent) => [...parent.querySelectorAll("[data-id]")].map((row) => `${row.parentNode.id}:${row.dataset.id}`);

// A pointer that has been left alone, or a finger that has lifted, is not about to click.
const AIMING_MS = 4000;
let pointed = -AIMING_MS;
let recheck;
const isAiming = () => performance.now() - pointed < AIMING_MS;
for (const name of ["pointermove", "pointerdown", "wheel"]) {
  queue.addEventListener(name, ({ target }) => {
    if (target.closest(".rows")) pointed = performance.now();
  }, { passive: true });
}

function release() {
  pointed = -AIMING_MS;
  if (!held.hidden) refresh();
}

queue.addEventListener("htmx:beforeSwap", (event) => {
  if (!event.detail.shouldSwap) return;
  const shown = idsIn(queue);
  const incoming = idsIn(new DOMParser().parseFromString(event.detail.serverResponse, "text/html"));
  const fresh = incoming.filter((id) => id.startsWith("rows:") && !shown.includes(id)).length;
  if (fresh) announce(`${fresh} new in the queue`);
  // Rows never move under the pointer. Keyboard focus needs no such care: htmx keeps it on its row.
  held.hidden = !(isAiming() && shown.some((id, at) => incoming[at] !== id));
  clearTimeout(recheck);
  if (!held.hidden) {
    event.detail.shouldSwap = false;
    held.textContent = fresh ? `${fresh} new: show` : "The queue has changed: show";
    recheck = setTimeout(refresh, AIMING_MS);
  }
});
queue.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && release());
held.addEventListener("click", release);

function step(by) {
  const links = [...queue.querySelectorAll(".title")];
  const at = links.indexOf(document.activeElement);
  links[at < 0 ? 0 : at + by]?.focus();
}

bind([
  { key: "j", help: "Next proposal", repeats: true, run: () => step(1) },
  { key: "k", help: "Previous proposal", repeats: true, run: () => step(-1) },
  { key: "o", help: "Open it", run: () => (queue.querySelector(".title:focus") ?? queue.querySelector(".title"))?.click() },
  { key: "/", help: "Search", run: () => document.querySelector("[type=search]")?.select() },
]);
document.querySelector("[type=search]")?.addEventListener("keydown", (event) => {
  if (event.key === "Escape") event.target.blur();
});
