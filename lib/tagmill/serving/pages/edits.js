// Edits show at once, and wait in an outbox until the lake has them.
// The outbox outlasts the tab, and any tab sends it. The list of what can be undone outlasts a reload.
// Events on the window: `edited` when there is a new edit, `undone` with its rows, and `saved`.

import { post, RETRY_MS } from "./api.js";
import { reload, some, toast } from "./dom.js";

const EDITS_A_REQUEST = 200, UNDOS_KEPT = 500;
const made = [], tab = Math.random().toString(36).slice(2);
let lakeId, sending = false;

export function openOutbox(id) {
  if (lakeId) return;
  lakeId = id;
  addEventListener("beforeunload", (event) => outbox().length && event.preventDefault());
  addEventListener("shown", offerUndo);
  send();
}

/** Oldest first. Each edit has a key of its own, so that two tabs never write the same one. */
function outbox() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(`outbox ${lakeId} `));
  return keys.sort().map((key) => ({ key, ...JSON.parse(localStorage.getItem(key)) }));
}

/** Call this before a read. What it returns gives, at any later time, the edits that the answer may lack. */
export function editsFromNow() {
  const waiting = outbox(), first = made.length;
  return (route) => [...waiting, ...made.slice(first)].filter((edit) => edit.route === route).map((edit) => edit.row);
}

/** Whenever the lake has new edits of this tab, `read` again and `draw` the answer; but only while `element` is shown. */
export function whenSaved(element, read, draw, signal) {
  let asked = 0, isDue = false;
  async function refresh() {
    isDue = !element.isConnected;
    if (isDue) return;
    const mine = ++asked, answer = await read();
    if (mine === asked) draw(answer);
  }
  for (const cause of ["saved", "reconnected"]) addEventListener(cause, refresh, { signal });
  addEventListener("shown", () => isDue && refresh(), { signal });
}

export function edit(route, rows, rowsBefore, description) {
  storeUndos([...undos(), { route, rows: rowsBefore, description, page: here() }].slice(-UNDOS_KEPT));
  enqueue(route, rows);
  toast(description);
}

const here = () => location.pathname + location.search;
const undos = () => JSON.parse(sessionStorage.getItem(`undos ${lakeId}`) ?? "[]");

function storeUndos(list) {
  sessionStorage.setItem(`undos ${lakeId}`, JSON.stringify(list));
  offerUndo();
}

function offerUndo() {
  const last = undos().findLast(({ page }) => page === here());
  Object.assign(document.getElementById("undo"), { disabled: !last, title: last ? `Undo: ${last.description}` : "" });
}

/** Only what was done on the page that is shown, so that no other photo changes unseen. */
export function undo() {
  const list = undos(), place = list.findLastIndex(({ page }) => page === here());
  if (place < 0) return toast("There is nothing to undo on this page.");
  const [{ route, rows, description }] = list.splice(place, 1);
  storeUndos(list);
  enqueue(route, rows);
  dispatchEvent(new CustomEvent("undone", { detail: rows }));
  toast(`Undone: ${description}`);
}

function enqueue(route, rows) {
  for (const row of rows) {
    const number = String(made.push({ route, row })).padStart(9, "0");
    localStorage.setItem(`outbox ${lakeId} ${Date.now()} ${tab} ${number}`, JSON.stringify({ route, row }));
  }
  dispatchEvent(new Event("edited"));
  send();
}

async function send() {
  if (sending || !outbox().length) return;
  sending = true;
  let singly = 0, refused = false, waiting;
  showState("busy", "Saving…");
  while ((waiting = outbox()).length) {
    const { route } = waiting[0], other = waiting.findIndex((edit) => edit.route !== route);
    const batch = waiting.slice(0, Math.min(other < 0 ? Infinity : other, singly > 0 ? 1 : EDITS_A_REQUEST));
    try {
      const { skipped } = await post(route, { edits: batch.map((edit) => edit.row) });
      if (skipped) yieldTo(route, skipped);
    } catch (error) {
      // A restarted server has a new token. The edits wait until its address is opened, in any tab.
      if (error.isAway || error.status === 401 || error.status >= 500) {
        showState("stuck", `${some(outbox().length, "change")} waiting`, error.message);
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
        continue;
      }
      // A request is stored whole or not at all, and one bad edit must not take the others with it.
      if (batch.length > 1) {
        singly = batch.length;
        continue;
      }
      refused = true;
      toast(`Not saved. ${error.message}`);
    }
    singly -= 1;
    for (const { key } of batch) localStorage.removeItem(key);
  }
  sending = false;
  showState(refused ? "stuck" : "saved", refused ? "A change was refused" : "Saved");
  if (refused) reload();
  else dispatchEvent(new Event("saved"));
}

/** Verdicts that were given elsewhere meanwhile stand: show them, and let no undo remove them. */
function yieldTo(route, stored) {
  const isOwn = (row) => !stored.some(({ post_id, label }) => post_id === row.post_id && label === row.label);
  const own = undos().map((entry) => ({ ...entry, rows: entry.rows.filter(isOwn) }));
  storeUndos(own.filter(({ rows }) => rows.length));
  made.push(...stored.map((row) => ({ route, row })));
  dispatchEvent(new Event("edited"));
  toast(`Left as judged elsewhere: ${some(stored.length, "post")}.`);
}

function showState(className, textContent, title = "") {
  Object.assign(document.getElementById("saving"), { className, textContent, title });
}
