// Which page an address shows, and the keys that work on all of them.
// A page is an async function of (query, lake, left) that returns its elements; `left` is an AbortSignal.

import { get, openOutbox, undo } from "./api.js";
import { fill, go, notice, toast } from "./dom.js";
import { eventPage } from "./events.js";
import { photoPage } from "./photos.js";
import { reviewPage } from "./review.js";
import { searchPage } from "./search.js";
import { uploadPage } from "./upload.js";

const PAGES = { "/": photoPage, "/events": eventPage, "/search": searchPage, "/review": reviewPage, "/upload": uploadPage };
const main = document.querySelector("main"), keys = document.getElementById("keys");
let visit = new AbortController(), isOpen = false;

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const path = location.pathname, query = Object.fromEntries(new URLSearchParams(location.search));
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.pathname === path ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · tagmill`;
  }
  main.ariaBusy = "true";
  const elements = await build(path, query, signal).catch((error) => notice("Nothing to show", error.message));
  if (signal.aborted) return;
  fill(main, elements).ariaBusy = null;
  scrollTo(0, 0);
  // On a phone, a focused box would cover the photo with a keyboard.
  const start = matchMedia("(pointer: coarse)").matches ? null : main.querySelector("[data-start]");
  (start?.querySelector(".stop") ?? start ?? main).focus({ preventScroll: true });
}

async function build(path, query, signal) {
  const lake = await get("lake");
  document.getElementById("lake").textContent = lake.name;
  if (!isOpen) openOutbox(lake.id);
  isOpen = true;
  if (!lake.posts && path !== "/upload") return notice("This lake has no posts yet", "Add some with `tagmill run FILES`, and reload.");
  return PAGES[path](query, lake, signal);
}

addEventListener("popstate", show);
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
document.getElementById("show-keys").addEventListener("click", () => keys.showModal());

addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || !(link.pathname in PAGES) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.altKey || keys.open) return;
  const { key, target } = event, isTyping = target.matches("input:not([type=checkbox]), select");
  let action;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" && !(target.matches("input:not([type=checkbox])") && target.value)) action = undo;
    if (key === "Enter") action = () => main.querySelector("#next")?.click();
  } else if (isTyping) {
    if (key === "Escape") action = () => main.focus({ preventScroll: true });
  } else if (key === "?") action = () => keys.showModal();
  else if (key === "/") action = () => main.querySelector("[data-box]")?.focus();
  else if (/^[1-5]$/.test(key)) action = () => go(Object.keys(PAGES)[key - 1]);
  if (!action) return;
  event.preventDefault();
  action();
});

show();
