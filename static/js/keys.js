// Each key is declared once, with its help text. No lone letter ever decides anything.
const bindings = [];

/** Each binding has `key` and `help`, and may have `run` and `repeats` (for movement). */
export function bind(more) {
  bindings.unshift(...more);
}

export function listKeys(list) {
  list.replaceChildren(...bindings.map(({ key, help }) => {
    const [row, term, name, text] = ["div", "dt", "kbd", "dd"].map((tag) => document.createElement(tag));
    name.textContent = key;
    text.textContent = help;
    term.append(name);
    row.append(term, text);
    return row;
  }));
}

const isTyping = (target) => target.matches("textarea, select, input:not([type=checkbox], [type=radio])");

document.addEventListener("keydown", (event) => {
  // AltGr, which many layouts need for [ and ], reports as Ctrl and Alt together.
  const modified = event.metaKey || (event.ctrlKey !== event.altKey && !event.getModifierState("AltGraph"));
  if (modified || event.isComposing || isTyping(event.target)) return;
  if (document.documentElement.dataset.keys === "off" || document.querySelector("dialog[open]")) return;
  const binding = bindings.find(({ key, run }) => run && key === event.key);
  if (!binding || (event.repeat && !binding.repeats)) return;
  event.preventDefault();
  binding.run();
});
