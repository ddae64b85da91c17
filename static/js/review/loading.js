// Fetches the rest of the diff, nearest the screen first, and more context when asked.
import { announce, plural } from "../page.js";
import { fetchPart, replace, review } from "./page.js";

const UNASKED_LINES = 30000; // Past this, lines are fetched only as they come near the screen.
const BATCH_LINES = 2500;
const BATCH_FILES = 200;
const CONFIRM_ROWS = 10000;
const ROW_REM = 1.25;

const later = review.getElementsByClassName("later");
const linesOf = (placeholder) => Number(placeholder.dataset.unshown);
const near = new Set();
let allowance = UNASKED_LINES;
let running;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
  if (near.size) load();
}, { rootMargin: "1500px 0px" });

function watch() {
  for (const placeholder of later) {
    if (placeholder.style.minHeight) continue;
    placeholder.style.minHeight = `${Math.min(linesOf(placeholder), 20000) * ROW_REM + 3}rem`;
    watcher.observe(placeholder.closest(".file"));
  }
  const unshown = [...review.querySelectorAll("[data-unshown]")].reduce((sum, part) => sum + linesOf(part), 0);
  const notice = document.getElementById("unshown");
  if (notice) {
    notice.hidden = !unshown;
    notice.textContent = `${plural(unshown, "changed line")} not shown on this page`;
  }
}

function nextBatch() {
  const isNear = (placeholder) =>
    near.has(placeholder.closest(".file")) && placeholder.getBoundingClientRect().top < innerHeight + 1500;
  const waiting = [...later].filter((placeholder) => !placeholder.classList.contains("failed"));
  const urgent = waiting.filter(isNear);
  const batch = [];
  let lines = 0;
  for (const placeholder of new Set([...urgent, ...(allowance > 0 ? waiting : [])])) {
    if (lines >= BATCH_LINES || batch.length >= BATCH_FILES) break;
    batch.push(placeholder);
    lines += linesOf(placeholder);
  }
  allowance -= Math.min(lines, BATCH_LINES);
  return batch;
}

async function fill(placeholders) {
  try {
    const { bodies } = await fetchPart("lines", `want=${placeholders.map((part) => part.dataset.want).join(",")}`);
    bodies.forEach((html, at) => placeholders[at].isConnected && replace(placeholders[at], html));
  } catch {
    for (const placeholder of placeholders) {
      placeholder.classList.add("failed");
      placeholder.querySelector("a").textContent = `${plural(linesOf(placeholder), "changed line")} could not be loaded. Try again`;
    }
    announce("Part of the diff could not be loaded.");
  }
  watch();
}

function load() {
  running ??= (async () => {
    await null; // So that `running` is set before it can be cleared.
    for (let batch; (batch = nextBatch()).length; ) await fill(batch);
    running = undefined;
  })();
}

export async function expand(gap, rows) {
  const query = `file=${gap.closest(".file").dataset.number}&gap=${gap.dataset.gap}&show=${rows}`;
  try {
    const { html } = await fetchPart("context", query);
    if (gap.isConnected) replace(gap, html);
    return true;
  } catch {
    announce("The lines could not be loaded.");
    return false;
  }
}

export const lengthOf = (range) => range.split("-").reduce((start, stop) => stop - start);
const mayShow = (rows) => rows < CONFIRM_ROWS || confirm(`Show all ${plural(rows, "line")}? It may be slow.`);

/** Opens every gap of a file that lies within a range of rows. */
export async function expandAll(file, within = "0-Infinity") {
  const [first, last] = within.split("-").map(Number);
  const gaps = () => [...file.querySelectorAll("[data-gap]")].filter((gap) => {
    const [start, stop] = gap.dataset.gap.split("-").map(Number);
    return start >= first && stop <= last;
  });
  if (!mayShow(gaps().reduce((sum, gap) => sum + lengthOf(gap.dataset.gap), 0))) return;
  for (let gap; (gap = gaps()[0]); ) if (!(await expand(gap, gap.dataset.gap))) return;
}

export async function unfold(file) {
  const folded = file.querySelector(".folded");
  if (folded) await fill([folded]);
  load();
}

review.addEventListener("click", async (event) => {
  const control = event.target.closest("[data-show], [data-want] a");
  if (!control || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  const [file, part] = [control.closest(".file"), control.closest("[data-gap], [data-want]")];
  const before = part.previousElementSibling;
  if (part.dataset.want) await fill([part]);
  else if (control.dataset.show === part.dataset.gap) await expandAll(file, part.dataset.gap);
  else await expand(part, control.dataset.show);
  // The control is gone, so focus goes to what took its place.
  const after = before?.nextElementSibling ?? file.querySelector(".body > *");
  const landing = after?.querySelector("[data-show], tbody tr") ?? file;
  if (landing.matches("tr")) landing.tabIndex = -1;
  if (!control.isConnected) landing.focus({ preventScroll: true });
  load();
});

addEventListener("scroll", () => later.length && near.size && load(), { passive: true });
watch();
load();
