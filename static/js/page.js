// What every signed-in page has: the keys dialog, preferences, menus and local times.
import { bind, listKeys } from "./keys.js";
import { sendLeftOver } from "./reports.js";

const root = document.documentElement;
let help;

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

export const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function openHelp() {
  closeMenus();
  help ??= buildHelp();
  listKeys(document.getElementById("key-list"));
  help.showModal();
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (menu !== except) menu.open = false;
}

let format;
function showTimes() {
  for (const zone of document.querySelectorAll("[data-zone]")) zone.textContent = `(${Intl.DateTimeFormat().resolvedOptions().timeZone})`;
  for (const time of document.querySelectorAll("time")) {
    format ??= new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
    const when = new Date(time.dateTime);
    if (!("age" in time.dataset)) {
      time.textContent = format.format(when);
      continue;
    }
    const minutes = Math.floor((Date.now() - when) / 60000);
    time.title = format.format(when);
    if (minutes < 1) time.textContent = "under a minute";
    else if (minutes < 60) time.textContent = `${minutes} min`;
    else if (minutes < 2880) time.textContent = `${Math.floor(minutes / 60)} h`;
    else time.textContent = `${Math.floor(minutes / 1440)} d`;
  }
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest(".menu"));
  if (target.closest("[data-open-help]")) openHelp();
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());

/** On first use, since its controls would hold up every page's first paint. */
function buildHelp() {
  const dialog = document.body.appendChild(document.getElementById("help-parts").content.firstElementChild);
  for (const select of dialog.querySelectorAll("[data-preference]")) {
    const name = select.dataset.preference;
    select.value = root.dataset[name];
    select.addEventListener("change", () => {
      root.dataset[name] = select.value;
      const secure = location.protocol === "https:" ? "; secure" : "";
      document.cookie = `foureyes_${name}=${select.value}; path=/; max-age=31536000; samesite=lax${secure}`;
    });
  }
  return dialog;
}

bind([{ key: "?", help: "List the keys", run: openHelp }]);
setTimeout(showTimes);
setTimeout(sendLeftOver);
setInterval(showTimes, 30000);
document.addEventListener("htmx:afterSettle", showTimes);
