// What an event offers to a photo of it: suggested tags, other photos' tags, and text whose words become tags.

import { post as ask } from "./api.js";
import { address, asTag, fill, h, holdStill, postLink, rove, some, text } from "./dom.js";

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const KINDS = { message: "Messages", article: "Article", caption: "Captions of its posts" };
const SUGGESTED = 24, LENT = 8;
// French, Italian and Catalan join a short word to the next: l'océan, qu'il, dell'arte.
const ELISION = /^(?:[cdjlmnst]|\p{L}*qu|un|(?:a|co|da|de|ne|su)ll|quest|quell)['’](?=[aeiouyhœæ]\p{M}*\p{L})/iu;

const wordAsTag = (word) =>
  asTag(word.normalize("NFD").replace(ELISION, "").replace(/['’]s$/i, "").replace(/[^\p{L}\p{M}\p{N}_]/gu, ""));
const chips = (tags) => tags.map((tag) => h("span.chip.tone1", { "data-tag": tag }, text(tag)));

export function eventPanels(event, draft) {
  return [
    suggested(event, draft),
    tagGroup("hashtags", "Hashtags of its messages", event.hashtags, draft),
    tagGroup("names", "Names in its article", event.names, draft),
    texts(event, draft),
  ];
}

export function tagGroup(id, title, tags, draft) {
  return tags.length > 0 && clickable(h("section.group", { id }, h("h2", {}, title), h("div.chips", {}, chips(tags))), draft);
}

export function relatedPanel({ name, related }, draft, lake) {
  const lender = (post) => h("div.lender", {},
    postLink(post, address("/events", { name, id: post.post_id })),
    h("div.chips", {},
      chips(post.tags.filter((tag) => tag !== name && !post.bait.includes(tag)).slice(0, LENT)),
      post.views != null && h("small.note", {}, some(post.views, "view"))));
  return related.length > 0 && clickable(h("section", { id: "related" },
    h("h2", {}, lake.photos ? "Related photos" : "Related posts", h("small", {}, " click a tag to add it")),
    h("div.lenders", {}, related.map(lender))), draft);
}

/** Clicking a `[data-tag]` in it adds that tag or takes it off again. Without a draft it is only to be read. */
function clickable(section, draft) {
  if (!draft) return section;
  const toggle = ({ target }) => target.closest("[data-tag]") && draft.toggleTag(target.closest("[data-tag]").dataset.tag);
  section.addEventListener("click", toggle);
  section.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || event.ctrlKey || event.metaKey || !event.target.dataset.tag) return;
    event.preventDefault();
    toggle(event);
  });
  draft.watch(() => markChosen(section, draft));
  return rove(section);
}

function markChosen(section, draft) {
  const tags = new Set(draft.tags);
  for (const word of section.querySelectorAll("[data-tag]")) {
    word.classList.add("stop");
    Object.assign(word, { role: "button", ariaPressed: tags.has(word.dataset.tag) });
  }
}

/** The event's suggestions follow the photo's tags, but hold still while someone is picking from them. */
function suggested({ name, tags, texts }, draft) {
  const isOutside = texts.some(({ kind }) => kind !== "caption");
  const section = tagGroup("event-tags", isOutside ? "From the event's text" : "Usual for this event", tags, draft);
  if (!section || !draft) return section;
  const list = section.querySelector(".chips");
  let asked = 0, waiting;
  const show = holdStill(list, () => {
    if (!waiting || list.matches(":has(:focus-visible)")) return;
    fill(list, chips(waiting));
    markChosen(section, draft);
    waiting = null;
  });
  list.addEventListener("focusout", () => setTimeout(show));
  draft.watch(async () => {
    const mine = ++asked;
    // While the server is away the list stays as it is, and the status bar says why.
    const answer = await ask("suggest", { event: name, tags: draft.tags, k: SUGGESTED }).catch(() => null);
    if (mine !== asked || !answer) return;
    waiting = answer.suggestions.map(({ tag }) => tag);
    show();
  });
  return section;
}

function texts({ texts, tags }, draft) {
  const word = ({ segment, isWordLike }) => {
    const tag = wordAsTag(segment);
    return isWordLike && tag ? h(tags.includes(tag) ? "mark" : "span", { "data-tag": tag }, segment) : segment;
  };
  const paragraph = ({ text }) => h("p", { dir: "auto" },
    text.split(/(https?:\/\/\S+)/).map((part, place) => (place % 2 ? h("small", {}, part) : [...WORDS.segment(part)].map(word))));
  return Object.entries(KINDS).map(([kind, title]) => {
    const chosen = texts.filter((text) => text.kind === kind);
    return chosen.length > 0 && clickable(h("section", { id: kind },
      h("h2", {}, title, draft && h("small", {}, " click a word to add it")),
      h("div.prose", {}, chosen.map(paragraph))), draft);
  });
}
