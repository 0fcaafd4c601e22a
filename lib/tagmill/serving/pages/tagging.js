// The part that the photo page and the event page share: a post, its tags, and the box that suggests more.

import { get, post as ask } from "./api.js";
import { address, asTag, fill, go, h, holdStill, picture, rove, text, toast, withCode } from "./dom.js";
import { edit, editsFromNow } from "./edits.js";

const SUGGESTIONS = 14, LONGEST_TAG = 200;
const OPTIONS = { descriptive: ["Leave out bait", true], diverse: ["More varied", false] };
const isOn = (name) => JSON.parse(sessionStorage.getItem(name)) ?? OPTIONS[name][1];

/** A post as it stands with this tab's edits. It fires `change` when there is a new one, and `next` as it is left. */
export class Draft extends EventTarget {
  static async open(query, left) {
    const edits = editsFromNow();
    return new Draft(await get("post", query), edits, left);
  }

  constructor(post, edits, left) {
    super();
    this.post = post;
    this.facts = { post_id: post.post_id };  // what a request for suggestions says of it
    this.edits = (table) => edits(table).filter((row) => row.post_id === post.post_id);
    for (const cause of ["edited", "reconnected"])
      addEventListener(cause, () => this.dispatchEvent(new Event("change")), { signal: left });
  }

  watch(draw) {
    this.addEventListener("change", draw);
    draw();
  }

  get added() {
    const tags = new Set(this.post.added_tags);
    for (const { tag, added } of this.edits("added_tags")) added ? tags.add(tag) : tags.delete(tag);
    return [...tags];
  }

  get tags() {
    return [...this.post.tags, ...this.added];
  }

  get givenContexts() {
    const edited = this.edits("given_contexts").map((row) => [row.context, row.class]);
    return { ...this.post.given_contexts, ...Object.fromEntries(edited) };
  }

  setTag(tag, added) {
    if (added && this.tags.includes(tag)) return toast(`The post has #${tag} already.`);
    const row = { post_id: this.post.post_id, tag };
    edit("added_tags", [{ ...row, added }], [{ ...row, added: !added }], `${added ? "Added" : "Removed"} #${tag}`);
  }

  toggleTag(tag) {
    this.setTag(tag, !this.added.includes(tag));
  }

  setContext(context, given) {
    const row = { post_id: this.post.post_id, context }, before = this.givenContexts[context] ?? null;
    const description = given ? `Set ${context} to ${given}` : `Reset ${context}`;
    edit("given_contexts", [{ ...row, class: given }], [{ ...row, class: before }], description);
  }
}

export function postBar(postId, next, nextName, onNext = () => {}) {
  const id = h("input", { id: "post-id", value: postId, required: true, spellcheck: "false", autocomplete: "off" });
  const open = (event) => (event.preventDefault(), go(address("/", { id: id.value.trim() })));
  return h("form.bar", { onsubmit: open },
    h("label", { for: "post-id" }, "Post"), id,
    h("a.button.main", { id: "next", href: next, title: "Ctrl+Enter", onclick: onNext }, nextName));
}

export function postPanel(draft, next, nextName) {
  const { post } = draft, facts = [post.user_id && `by ${post.user_id}`, post.day, post.subject && `found under #${post.subject}`];
  return h("section.post", { "aria-label": "The post" },
    postBar(post.post_id, next, nextName, () => draft.dispatchEvent(new Event("next"))),
    h("div.stage", {}, picture(post, "large")),
    post.has_photo && post.text && h("p.said", {}, text(post.text)),
    h("p.note.facts", {}, facts.filter(Boolean).map(text)));
}

/** The owner's tags, and the added ones in a box of a fixed height, so that nothing below them moves. */
function tagList(draft, box) {
  const own = (tag) => h("a.chip.plain.stop", { href: address("/search", { q: tag }) }, text(tag));
  const chip = (tag) => h("button.chip.kept.added.stop", { "aria-label": `Remove ${tag}`, onclick: () => draft.toggleTag(tag) }, text(tag));
  const added = h("div.chips", { id: "added" });
  const redraw = holdStill(added, () => {
    const hadFocus = added.contains(document.activeElement);
    fill(added, draft.added.map(chip), !draft.added.length && h("span.note", {}, "The tags that you add appear here."));
    added.scrollTop = added.scrollHeight;
    if (hadFocus) (added.querySelector("button:last-child") ?? box).focus({ preventScroll: true });
  });
  added.addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays in the box
  draft.watch(() => {
    for (const button of added.querySelectorAll("button")) button.classList.toggle("removed", !draft.added.includes(button.textContent));
    redraw();
  });
  return rove(h("div", { id: "tags" }, h("div.chips", {}, draft.post.tags.map(own)), added));
}

export function tagPanel(draft, lake, event) {
  const list = h("div.chips", { id: "suggestions", role: "listbox", "aria-label": "Suggestions" });
  const note = h("p.note");
  const box = h("input", {
    id: "tag", role: "combobox", "aria-label": "Add a tag", "aria-controls": "suggestions", "aria-expanded": "true",
    "aria-autocomplete": "list", placeholder: "Add a tag…", autocomplete: "off", autocapitalize: "none",
    spellcheck: "false", maxlength: LONGEST_TAG, "data-start": true, "data-box": true,
    oninput: () => (pick(-1), suggest()), onkeydown: press,
  });
  const redraw = holdStill(list, drawSuggestions);
  let shown = [], newest = [], picked = -1, asked = 0;

  async function suggest() {
    if (!lake.recommender) return fill(note, withCode("Suggestions will appear here once `tagmill recommender` has run."));
    const mine = ++asked, given = draft.givenContexts;
    const options = Object.keys(OPTIONS).map((name) => [name, isOn(name)]);
    const contexts = Object.keys(given).map((name) => [name, given[name] ?? draft.post.contexts[name] ?? null]);
    for (const option of list.children) option.classList.toggle("chosen", draft.tags.includes(option.textContent));
    offer(newest.filter((tag) => !draft.tags.includes(tag) && tag.startsWith(asTag(box.value))), true);
    const { suggestions = [], error } = await ask("suggest", {
      tags: [...new Set([...draft.tags, event ?? []].flat())], prefix: asTag(box.value),
      k: SUGGESTIONS, contexts: Object.fromEntries(contexts), ...Object.fromEntries(options), ...draft.facts,
    }).catch((error) => ({ error }));
    if (mine !== asked) return;
    offer(suggestions.map(({ tag }) => tag), false);
    const none = box.value ? "No known tag starts so. Enter adds it as it is." : "Nothing to suggest.";
    fill(note, !newest.length && !error?.isAway && withCode(error?.message ?? none));
  }

  function offer(tags, isStopgap) {
    [newest, list.ariaBusy] = [tags, isStopgap ? "true" : null];
    redraw();
  }

  function drawSuggestions() {
    // A pick stays on its tag while the list changes, so that Enter adds what was seen.
    const place = newest.indexOf(shown[picked]);
    shown = newest;
    fill(list, shown.map((tag, place) =>
      h("span.chip.topic", {
        id: `suggestion-${place}`, role: "option", onmousedown: (event) => event.preventDefault(),
        onclick: () => (draft.added.includes(tag) ? draft.setTag(tag, false) : add(tag)),
      }, text(tag))));
    pick(place >= 0 ? place : Math.min(picked, shown.length - 1));
  }

  function pick(place) {
    picked = place;
    [...list.children].forEach((option, other) => (option.ariaSelected = other === place));
    if (place < 0) return box.removeAttribute("aria-activedescendant");
    box.setAttribute("aria-activedescendant", `suggestion-${place}`);
    list.children[place].scrollIntoView({ block: "nearest" });
  }

  function add(...typed) {
    if (box.value) pick(-1);
    box.value = "";
    for (const tag of typed.map(asTag).filter(Boolean)) draft.setTag(tag, true);
    suggest();
  }

  const addTyped = () => add(...box.value.split(/[,#]/));
  const enter = () => (picked >= 0 ? add(shown[picked]) : addTyped());

  function press(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event, sideways = picked >= 0 || !box.value;
    const step = { ArrowDown: 1, ArrowUp: -1, ArrowRight: sideways && 1, ArrowLeft: sideways && -1 }[key];
    if (step) pick(((picked + 1 + step + shown.length + 1) % (shown.length + 1)) - 1);
    else if (key === "Enter") enter();
    else if (key === ",") addTyped();
    else if (key === "Escape" && (picked >= 0 || box.value)) (pick(-1), (box.value = ""), suggest());
    else return;
    event.preventDefault();
  }

  const option = ([name, [title]]) => h("label", {},
    h("input", {
      type: "checkbox", checked: isOn(name), onchange: ({ target }) => (sessionStorage.setItem(name, target.checked), suggest()),
    }), title);

  draft.watch(suggest);
  draft.addEventListener("next", () => box.value && enter());
  return h("section.tagging", {},
    h("h2", {}, "Tags"), tagList(draft, box), h("div.bar", {}, box),
    lake.recommender ? [h("div.offered", {}, list, note), h("div.control", {}, Object.entries(OPTIONS).map(option))] : note);
}
