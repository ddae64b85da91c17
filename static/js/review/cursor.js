// The keyboard's place in the diff is simply the focused row or file.
import { files, review } from "./page.js";
import { pin } from "./pin.js";
import { isViewed } from "./viewed.js";

const ROW = ".lines tbody tr:not(.note)";
const CHANGED = "tr.add, tr.del, td.add, td.del";
const FOLLOWS = Node.DOCUMENT_POSITION_FOLLOWING;

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > (element.matches(".seen") ? 60 : 90) && top < innerHeight;
}

/** The focused row or file. After scrolling away from it, or with none, null. */
function here() {
  const place = document.activeElement?.closest(`${ROW}, .file`);
  return place && isOnScreen(place) ? place : null;
}

export const currentRow = () => here()?.closest(ROW);
export const currentFile = () => here()?.closest(".file") ?? files.find(isOnScreen) ?? files[0];

export function go(element, block = "nearest") {
  if (!element) return;
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  pin(element, element.matches(".file") ? "start" : block);
}

function neighbour(candidates, by) {
  const from = here();
  if (!from) {
    const below = candidates.findIndex((element) => element.getBoundingClientRect().bottom > 90);
    return by > 0 ? candidates[below] : candidates.at(below < 0 ? -1 : Math.max(below - 1, 0));
  }
  const follows = (element) => element !== from && from.compareDocumentPosition(element) & FOLLOWS;
  if (by > 0) return candidates.find(follows);
  return candidates.findLast((element) => element !== from && !follows(element) && !element.contains(from));
}

export function stepRow(by) {
  const way = by > 0 ? "nextElementSibling" : "previousElementSibling";
  let row = currentRow()?.[way];
  while (row?.matches(".note")) row = row[way];
  if (!row) {
    const chunk = neighbour([...review.querySelectorAll(".file:not(.seen) .chunk")], by);
    const rows = [...(chunk?.querySelectorAll(ROW) ?? [])];
    row = (here() ? null : rows.find(isOnScreen)) ?? rows.at(by > 0 ? 0 : -1);
  }
  go(row);
}

export function stepHunk(by) {
  // A file with no hunk on the page, such as a rename or a folded one, is a stop of its own.
  const hunk = neighbour([...review.querySelectorAll(".file:not(.seen):not(:has(.hunk)), .file:not(.seen) .hunk")], by);
  go(hunk?.querySelector(CHANGED)?.closest("tr") ?? hunk, "center");
}

export function stepFile(by) {
  go(here() ? files[files.indexOf(currentFile()) + by] : neighbour(files, by));
}

export function nextUnviewed(after) {
  const at = files.indexOf(after);
  return [...files.slice(at + 1), ...files.slice(0, at)].find((file) => !isViewed(file));
}
