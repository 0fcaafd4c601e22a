// Talking to the server. While it is away the status bar says so, and `reconnected` fires once it is back.

import { address, fill, withCode } from "./dom.js";

export const RETRY_MS = 1500;
const AWAY = "The server does not answer. Is `tagmill serve` still running?";
let probe = null;

async function call(url, options) {
  const response = await fetch(url, options).catch(() => null);
  noteConnection(response !== null);
  if (!response) throw Object.assign(new Error(AWAY), { isAway: true });
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function noteConnection(isUp) {
  if (isUp === (probe === null)) return;
  clearInterval(probe);
  probe = isUp ? null : setInterval(() => get("lake").catch(() => null), RETRY_MS);
  fill(document.getElementById("connection"), !isUp && withCode(AWAY));
  if (isUp) dispatchEvent(new Event("reconnected"));
}

export const get = (path, query) => call(address(`/api/${path}`, query));
export const post = (path, body) =>
  call(`/api/${path}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
