// Which page an address shows, and the keys that work on all of them.
// A page is an async function of (query, lake, left) that returns its elements; `left` is an AbortSignal.

import { get } from "./api.js";
import { auditPage } from "./audit.js";
import { fill, go, isTyping, notice, reload, toast } from "./dom.js";
import { openOutbox, undo } from "./edits.js";
import { eventPage } from "./events.js";
import { photoPage } from "./photos.js";
import { reviewPage } from "./review.js";
import { searchPage } from "./search.js";
import { uploadPage } from "./upload.js";

const PAGES = {
  "/": photoPage, "/events": eventPage, "/search": searchPage, "/review": reviewPage, "/upload": uploadPage, "/audit": auditPage,
};
// Back returns to a grid as it was left: the same posts, scroll and focus.
const GRIDS = ["/search", "/review"], GRIDS_KEPT = 5;
const main = document.querySelector("main"), keys = document.getElementById("keys");
let visit = null, grids = [];

async function show() {
  if (visit) leave(visit);
  if (!history.state) history.replaceState(Math.random(), "");
  const path = location.pathname, earlier = grids.find(({ id }) => id === history.state);
  const mine = (visit = earlier ?? { id: history.state, path, left: new AbortController() });
  grids = grids.filter((grid) => grid !== earlier);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.pathname === path ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · tagmill`;
  }
  // Until the new page is there, no key or click may reach the old one.
  Object.assign(main, { ariaBusy: "true", inert: true });
  mine.elements ??= await build(path, mine.left.signal).catch((error) => {
    if (error.isAway) addEventListener("reconnected", reload, { signal: mine.left.signal });
    mine.hasFailed = true;
    return notice("Nothing to show", error.message);
  });
  if (mine !== visit) return;
  Object.assign(fill(main, mine.elements), { ariaBusy: null, inert: false });
  scrollTo(0, mine.scroll ?? 0);
  // On a phone, a focused box would cover the photo with a keyboard.
  const start = matchMedia("(pointer: coarse)").matches ? null : main.querySelector("[data-start]");
  (mine.focus ?? start?.querySelector(".stop") ?? start ?? main).focus({ preventScroll: true });
  dispatchEvent(new Event("shown"));
}

function leave(shown) {
  if (!GRIDS.includes(shown.path) || !shown.elements || shown.hasFailed) return shown.left.abort();
  const focus = main.contains(document.activeElement) ? document.activeElement : main;
  if (grids.push(Object.assign(shown, { scroll: scrollY, focus })) > GRIDS_KEPT) grids.shift().left.abort();
}

async function build(path, signal) {
  const query = Object.fromEntries(new URLSearchParams(location.search)), lake = await get("lake");
  document.getElementById("lake").textContent = lake.name;
  openOutbox(lake.id);
  if (!lake.posts && path !== "/upload") return notice("This lake has no posts yet", "Add some with `tagmill run FILES`, and reload.");
  return PAGES[path](query, lake, signal);
}

history.scrollRestoration = "manual";
addEventListener("popstate", show);
addEventListener("unhandledrejection", (event) => event.reason.isAway || toast(event.reason.message));
document.getElementById("show-keys").addEventListener("click", () => keys.showModal());
document.getElementById("undo").addEventListener("click", undo);
document.getElementById("undo").addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays

// A double click is one choice.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("main :is(button, [role=button], [role=option])")) event.stopPropagation();
}, { capture: true });

addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || !(link.pathname in PAGES) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.altKey || keys.open || main.inert) return;
  const { key, target } = event;
  let action;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" && !(target.matches("input:not([type=checkbox])") && target.value)) action = undo;
    if (key === "Enter") action = () => main.querySelector("#next")?.click();
  } else if (isTyping(event)) {
    if (key === "Escape") action = () => main.focus({ preventScroll: true });
  } else if (key === "?") action = () => keys.showModal();
  else if (key === "/") action = () => main.querySelector("[data-box]")?.focus();
  else if (/^[1-6]$/.test(key)) action = () => go(Object.keys(PAGES)[key - 1]);
  if (!action) return;
  event.preventDefault();
  action();
});

show();
