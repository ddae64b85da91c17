// A reviewer's draft and viewed marks. They stay in this browser, so a reload or an update loses nothing.
import { review } from "./page.js";

const PREFIX = "foureyes:";
const KEPT_MS = 30 * 24 * 3600 * 1000;
const key = PREFIX + review.dataset.store;

function read(name) {
  try {
    return JSON.parse(localStorage.getItem(name)) ?? {};
  } catch {
    return {};
  }
}

export const store = { comment: "", ground: "", lines: [], viewed: [], ...read(key) };

export function save() {
  try {
    localStorage.setItem(key, JSON.stringify({ ...store, time: Date.now() }));
  } catch {
    // Storage is full or switched off. The draft still lasts as long as the page.
  }
}

if ("decided" in review.dataset) {
  Object.assign(store, { comment: "", ground: "", lines: [] });
  save();
}

// Another tab on the same proposal must not have its draft written over by this one's older copy.
addEventListener("storage", (event) => {
  if (event.key !== key) return;
  Object.assign(store, read(key));
  review.dispatchEvent(new CustomEvent("restored"));
});

setTimeout(() => {
  try {
    for (const name of Object.keys(localStorage)) {
      if (name.startsWith(PREFIX) && Date.now() - read(name).time > KEPT_MS) localStorage.removeItem(name);
    }
  } catch {
    // As above.
  }
}, 5000);
