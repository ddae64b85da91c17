// The socket only says that something changed. Parts of the page that listen for `live` then refetch.
const offline = document.getElementById("offline");
const SIGNED_OUT = 4401;
let grace;

// htmx would back off for up to a minute.
htmx.config.wsReconnectDelay = (tries) => Math.min(500 * 2 ** tries, 5000) * (0.5 + Math.random() / 2);

function lost() {
  grace ??= setTimeout(() => (offline.hidden = false), 1500);
}

function found() {
  clearTimeout(grace);
  grace = undefined;
  offline.hidden = true;
}

export const refresh = () => htmx.trigger(document.body, "live");

document.addEventListener("htmx:wsBeforeMessage", (event) => {
  event.preventDefault();
  found();
  refresh();
});
document.addEventListener("htmx:wsClose", ({ detail }) => {
  if (detail.event.code === SIGNED_OUT) offline.textContent = "You are signed out. Reload to sign in again.";
  lost();
});
document.addEventListener("htmx:sendError", lost);
