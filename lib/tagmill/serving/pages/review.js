// The review grid: a label's posts, the most doubtful first. A click is an override.

import { get } from "./api.js";
import { address, endlessGrid, fill, go, h, notice, number, picture, reload, rove, settleAddress, some, text } from "./dom.js";
import { whenSaved } from "./edits.js";
import { Verdicts } from "./verdicts.js";

const VIEWS = {
  kept: ["Kept", "The least sure come first. Reject those that do not show it."],
  dropped: ["Dropped", "A tag named the label, and it was not kept. The most likely come first. Accept those that show it."],
  untagged: ["Not tagged", "No tag named the label, and the other evidence was too weak. Accept those that show it."],
  corrected: ["Corrected", "The verdicts that people gave."],
};

export async function reviewPage({ label, view }, lake, left) {
  const { labels } = await get("labels");
  label ??= labels[0]?.label;
  if (!label) return notice("No label was kept", "There is nothing to review in this lake.");
  if (!Object.hasOwn(VIEWS, view)) view = "kept";
  const verdicts = new Verdicts(), cards = new Map(), judgedHere = new Set();
  let after;
  const fetchNext = () => get("review", { label, view, after }).then((answer) => ((after = answer.next), answer));
  const first = await fetchNext();
  ({ label } = first);
  settleAddress(address("/review", { label, view }), left);

  function draw(post) {
    const row = { ...post, label }, cell = reviewCell(row, verdicts, () => judgedHere.add(post.post_id));
    cards.set(row, cell.firstChild);
    paint(row, cell.firstChild, verdicts);
    return cell;
  }

  /** Those without a verdict whose photos are wholly in the window. What was scrolled past is not confirmed. */
  function inView() {
    const top = title.getBoundingClientRect().bottom, bottom = document.querySelector("footer").getBoundingClientRect().top;
    const isShown = (card) => {
      const box = card.firstChild.getBoundingClientRect();
      return box.top >= top - 2 && box.bottom <= bottom && card.querySelector("img")?.complete !== false;
    };
    return [...cards].filter(([row, card]) => isShown(card) && verdicts.override(row) === null).map(([row]) => row);
  }

  function confirm() {
    const rows = inView();
    if (!rows.length) return;
    for (const { post_id } of rows) judgedHere.add(post_id);
    verdicts.confirm(rows, `Confirmed ${some(rows.length, "verdict")} on ${label}`);
  }

  function showUndone({ detail: [{ post_id }] }) {
    if (!grid.isConnected) return;
    // A verdict from before a reload has moved its post, which returns once the lake has the undo.
    if (!judgedHere.has(post_id)) return addEventListener("saved", () => grid.isConnected && reload(), { once: true, signal: left });
    [...cards].find(([row]) => row.post_id === post_id)[1].focus();
  }

  const tab = ([name, [words]]) => h("a", { href: address("/review", { label, view: name }), "aria-current": name === view && "page" },
    words, " ", h("small", { "data-count": name }));
  const title = h("div.title.sticky", {},
    h("h2", {}, text(label)), h("nav.tabs", { "aria-label": "Verdicts" }, Object.entries(VIEWS).map(tab)),
    view !== "corrected" && first.posts.length > 0 && h("button", {
      onclick: confirm, "aria-keyshortcuts": "C", title: "Agree with the verdicts in view that nobody has corrected",
    }, "Confirm the rest in view"));
  const [grid, more] = endlessGrid(first, fetchNext, draw), sidebar = labelList(labels, label, left);
  grid.toggleAttribute("data-start");
  grid.addEventListener("keydown", (event) => event.key === "c" && !event.ctrlKey && !event.metaKey && confirm());

  function showCounts([{ counts }, now]) {
    for (const count of title.querySelectorAll("[data-count]")) fill(count, number(counts[count.dataset.count]));
    sidebar.recount(now.labels);
  }
  showCounts([first, { labels }]);
  whenSaved(grid, () => Promise.all([get("review", { label, limit: 1 }), get("labels")]), showCounts, left);
  addEventListener("edited", () => cards.forEach((card, row) => paint(row, card, verdicts)), { signal: left });
  addEventListener("undone", showUndone, { signal: left });

  return h("div.review", {},
    sidebar.element,
    h("div", {}, title,
      h("p.note", {}, first.posts.length ? VIEWS[view][1] : "There are none."),
      view !== "corrected" && legend(first.reasons), grid, more));
}

function reviewCell(row, verdicts, onJudged) {
  const open = address("/", { id: row.post_id }), say = (kept) => (onJudged(), verdicts.say(row, kept));
  const toggle = () => say(verdicts.isKept(row) === row.kept || row.kept === null ? !verdicts.isKept(row) : null);
  function press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (key === "y" || key === "n") (say(key === "y"), cell.nextElementSibling?.firstChild.focus());
    else if (key === "backspace" || key === "delete") say(null);
    else if (key === "o") go(open);
    else return;
    event.preventDefault();
  }
  const card = h("button.card.stop", { onclick: toggle, onkeydown: press, title: row.tags.join(" ") },
    h("span.frame", {}, picture(row), row.split && h("span.split", {}, row.split)), h("span.caption"));
  const cell = h("div.cell", {}, card, h("a.open", {
    href: open, tabindex: -1, "aria-label": `Open post ${row.post_id}`, onclick: () => card.focus({ preventScroll: true }),
  }, h("span", {}, "Open")));
  return cell;
}

function paint(row, card, verdicts) {
  card.ariaPressed = verdicts.isKept(row);
  card.classList.toggle("judged", verdicts.override(row) !== null);
  fill(card.querySelector(".caption"), verdicts.describe(row));
}

function legend(reasons) {
  const entry = ({ reason, meaning }) => meaning && h("li", {}, h("b", {}, text(reason)), ` ${meaning}`);
  return h("ul.legend", { "aria-label": "What the reasons mean" }, reasons.map(entry));
}

function labelList(labels, current, left) {
  const link = ({ label, posts }) => h("a.stop", {
    href: address("/review", { label }), "aria-current": label === current && "page", tabindex: label === current && 0,
  }, text(label), h("small", { "data-label": label }, number(posts)));
  const list = rove(h("nav.labels", { "aria-label": "Labels" }, labels.map(link)));
  const matching = () => labels.filter(({ label }) => label.toLowerCase().includes(box.value.trim().toLowerCase()));
  const box = h("input", {
    "aria-label": "Find a label", placeholder: "Find a label…", required: true, "data-box": true,
    oninput: () => fill(list, matching().map(link)),
  });
  function open(event) {
    event.preventDefault();
    const [only, other] = matching();
    go(address("/review", { label: only && !other ? only.label : box.value.trim() }));
  }
  addEventListener("shown", () => {
    const link = list.querySelector("[aria-current]"); // `scrollIntoView` would move the window too
    if (link) list.scrollTo(link.offsetLeft - list.clientWidth / 3, link.offsetTop - list.clientHeight / 3);
  }, { signal: left });
  function recount(now) {
    labels = now;
    const counts = new Map(labels.map(({ label, posts }) => [label, posts]));
    for (const count of list.querySelectorAll("small")) fill(count, number(counts.get(count.dataset.label) ?? 0));
  }
  return { element: h("aside", {}, h("form.bar", { onsubmit: open }, box), list), recount };
}
