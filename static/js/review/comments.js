// Line comments: drafts that go with the decision, and those already sent on this revision.
import { go } from "./cursor.js";
import { files, form, make, review } from "./page.js";
import { save, store } from "./store.js";

const sent = JSON.parse(document.getElementById("notes").textContent);
const editors = new WeakMap();

// A draft names the content of its side, so it stays in place for as long as that side does.
const fileOf = (comment) => files.find(({ dataset }) =>
  decodeURIComponent(dataset.path) === comment.path && Number(dataset.action) === comment.action &&
  (comment.content ? dataset[comment.side] === comment.content : dataset[comment.side]));

function numberCell(row, side) {
  return row.cells[side === "old" ? 0 : row.cells.length - 2];
}

function rowOf(file, { side, line }) {
  for (const row of file.querySelectorAll(".lines tbody tr:not(.note)")) {
    if (numberCell(row, side).textContent === String(line)) return row;
  }
}

const place = ({ side, line }) => `${side} line ${line}`;

function insert(row, comment, ...content) {
  const note = make("tr", { className: "note" }, make("td", { colSpan: row.cells.length }, make("div", {}, ...content)));
  row.after(note);
  editors.set(comment, note);
  return note;
}

function showSent(row, comment) {
  const heading = make("p", { className: "hint" }, make("strong", {}, comment.author), ` on ${place(comment)}`);
  insert(row, comment, heading, make("div", { className: "prose", dir: "auto" }, comment.text));
}

function showDraft(row, draft) {
  const text = make("textarea", { value: draft.text, rows: 2, maxLength: 20000 });
  const done = make("button", { type: "button", className: "button small" }, "Done");
  const discard = make("button", { type: "button", className: "button small danger" }, "Discard");
  const label = make("label", { className: "hint" }, `Draft comment on ${place(draft)}, sent with your decision`, text);
  const note = insert(row, draft, label, make("div", { className: "buttons" }, done, discard));
  note.dataset.draft = "";
  const leave = (keep) => {
    if (!keep || !draft.text.trim()) remove(draft);
    go(row);
  };
  text.addEventListener("input", () => {
    draft.text = text.value;
    changed();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      event.stopPropagation();
      leave(true);
    }
  });
  done.addEventListener("click", () => leave(true));
  discard.addEventListener("click", () => leave(false));
}

function remove(draft) {
  editors.get(draft)?.remove();
  store.lines = store.lines.filter((other) => other !== draft);
  changed();
}

function showAll(only) {
  for (const [comments, show] of [[sent, showSent], [form ? store.lines : [], showDraft]]) {
    for (const comment of comments) {
      const file = editors.get(comment)?.isConnected ? null : fileOf(comment);
      const row = file && (!only || file === only) && rowOf(file, comment);
      if (row) show(row, comment);
    }
  }
}

const written = () => store.lines.filter((draft) => draft.text.trim());

function list() {
  const drafts = document.getElementById("drafts");
  drafts.hidden = !written().length;
  drafts.replaceChildren(...written().map((draft) => {
    const discard = make("button", { type: "button", className: "button small danger" }, "Discard");
    discard.addEventListener("click", () => {
      remove(draft);
      form.focus();
    });
    const where = `, ${place(draft)}${fileOf(draft) ? "" : ` of revision ${draft.revision}`}: `;
    return make("li", {}, make("span", {}, make("code", {}, draft.path), where, draft.text), discard);
  }));
}

function changed() {
  save();
  list();
}

export function commentOn(row, wanted) {
  if (!form || !row || review.classList.contains("closed")) return;
  const file = row.closest(".file");
  const side = [wanted, "new", "old"].find((name) => name && file.dataset[name] && numberCell(row, name).textContent);
  if (!side) return;
  const line = Number(numberCell(row, side).textContent);
  let draft = store.lines.find((other) => fileOf(other) === file && other.side === side && other.line === line);
  if (!draft) {
    const { action, [side]: content } = file.dataset;
    const path = decodeURIComponent(file.dataset.path);
    draft = { action: Number(action), path, side, line, text: "", content, revision: review.dataset.revision };
    store.lines.push(draft);
  }
  showAll(file);
  editors.get(draft).querySelector("textarea").focus();
}

/** Drafts as data. Those whose lines aren't on this page become prose, so that none is lost or misplaced. */
export function collect() {
  const placed = written().filter(fileOf);
  return {
    lines: placed.map(({ action, path, side, line, text }) => ({ action, path, side, line, text: text.toWellFormed?.() ?? text })),
    prose: written().filter((draft) => !placed.includes(draft))
      .map((draft) => `On ${draft.path}, ${place(draft)} of revision ${draft.revision}: ${draft.text}`),
  };
}

function restore() {
  for (const note of review.querySelectorAll("[data-draft]")) note.remove();
  store.lines = written();
  showAll();
  if (form) list();
}

review.classList.toggle("commentable", Boolean(form));
review.addEventListener("click", ({ target }) => {
  const row = target.matches("td") && target.closest(".lines tr:not(.note)");
  const side = row && ["old", "new"].find((name) => numberCell(row, name) === target);
  if (side) commentOn(row, side);
});
review.addEventListener("drawn", ({ target }) => showAll(target));
review.addEventListener("restored", restore);
restore();
