// The event-tagging page: a photo of the event, its related photos, and text whose words become tags.

import { get } from "./api.js";
import { address, asTag, go, h, notice, postLink, rove, some, text } from "./dom.js";
import { Draft, postPanel, tagPanel } from "./tagging.js";

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const KINDS = { message: "Messages", article: "Article", caption: "Captions of its posts" };

export async function eventPage({ name, id }, lake, left) {
  if (!name) return eventList(await get("events"));
  const event = await get("event", { name, id });
  const title = h("div.title", {}, h("h2", {}, text(`#${event.name}`)),
    h("span.note", {}, event.place ? `${event.place} of ${some(event.posts, "post")}` : ""),
    h("a", { href: "/events" }, "All events"));
  if (!event.post_id) {
    const none = notice("No post belongs to this event", "An event's posts are those that have it as a subject or a tag.");
    return [title, none, suggested(event), texts(event)];
  }
  const draft = await Draft.open({ id: event.post_id }, left);
  const link = (id) => address("/events", { name: event.name, id });
  const related = event.related.map((post) => postLink(post, link(post.post_id), text(post.tags.join(" "))));
  return [title, h("div.halves", {},
    h("div", {},
      postPanel(draft, link(event.next), "Next"),
      related.length > 0 && h("section", { id: "related" },
        h("h2", {}, lake.photos ? "Related photos" : "Related posts"), rove(h("div.grid.small", {}, related)))),
    h("div", {}, tagPanel(draft, lake, event.name), suggested(event, draft), texts(event, draft)))];
}

function eventList({ events, subjects }) {
  const box = h("input", {
    "aria-label": "An event's tag", placeholder: "Open any tag or subject as an event…", required: true,
    "data-box": true, "data-start": !events.length,
  });
  const open = (event) => (event.preventDefault(), go(address("/events", { name: box.value })));
  const tile = ({ name, tags = [], posts }) => h("a.tile.stop", { href: address("/events", { name }) },
    h("b", {}, text(`#${name}`)), h("small", {}, text(posts ? some(posts, "post") : tags.join(" · "))));
  return [
    h("section", {},
      h("h2", {}, "Events"),
      events.length
        ? rove(h("div.tiles", { "data-start": true }, events.map(tile)))
        : h("p.note", {}, "No event has messages or an article yet. Until one does, its posts' own captions stand in."),
      h("form.bar", { onsubmit: open }, box, h("button", {}, "Open"))),
    subjects.length > 0 && h("section", {}, h("h2", {}, "Subjects"), rove(h("div.tiles", {}, subjects.map(tile)))),
  ];
}

/** Clicking a `[data-tag]` in it adds that tag or takes it off again. Without a draft it is only to be read. */
function clickable(section, draft) {
  const words = section.querySelectorAll("[data-tag]");
  if (!draft) return section;
  words.forEach((word) => (word.classList.add("stop"), (word.role = "button")));
  const toggle = ({ target }) => target.closest("[data-tag]") && draft.toggleTag(target.closest("[data-tag]").dataset.tag);
  section.addEventListener("click", toggle);
  section.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    toggle(event);
  });
  draft.watch(() => {
    const tags = new Set(draft.tags);
    words.forEach((word) => (word.ariaPressed = tags.has(word.dataset.tag)));
  });
  return rove(section);
}

function suggested({ tags, texts }, draft) {
  const isOutside = texts.some(({ kind }) => kind !== "caption");
  return tags.length > 0 && clickable(h("section", { id: "event-tags" },
    h("h2", {}, isOutside ? "From the event's text" : "Usual for this event"),
    h("div.chips", {}, tags.map((tag) => h("span.chip.tone1", { "data-tag": tag }, text(tag))))), draft);
}

function texts({ texts, tags }, draft) {
  const word = ({ segment, isWordLike }) => {
    const tag = asTag(segment.replace(/['’]s$/, "").replace(/[^\p{L}\p{M}\p{N}_]/gu, ""));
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
