// The part that the photo page and the event page share: a post, its tags, and the box that suggests more.

import { edit, editsFromNow, get, post as ask } from "./api.js";
import { address, asTag, fill, go, h, picture, rove, text, toast, withCode } from "./dom.js";

const SUGGESTIONS = 14, LONGEST_TAG = 200;
const OPTIONS = { descriptive: "Leave out bait", diverse: "More varied" };

/** A post as it stands with this tab's edits. It fires `change` when there is a new one. */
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
    addEventListener("edited", () => this.dispatchEvent(new Event("change")), { signal: left });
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

export function postPanel({ post }, next, nextName) {
  const id = h("input", { id: "post-id", value: post.post_id, required: true, spellcheck: "false", autocomplete: "off" });
  const open = (event) => (event.preventDefault(), go(address("/", { id: id.value.trim() })));
  const facts = [post.user_id && `by ${post.user_id}`, post.day, post.subject && `found under #${post.subject}`];
  return h("section.post", { "aria-label": "The post" },
    h("form.bar", { onsubmit: open },
      h("label", { for: "post-id" }, "Post"), id,
      h("a.button.main", { id: "next", href: next, title: "Ctrl+Enter" }, nextName)),
    h("div.stage", {}, picture(post, "large")),
    post.has_photo && post.text && h("p.said", {}, text(post.text)),
    h("p.note.facts", {}, facts.filter(Boolean).map(text)));
}

export function tagPanel(draft, lake, event) {
  const tags = rove(h("div.chips", { id: "tags" }));
  const list = h("div.chips", { id: "suggestions", role: "listbox", "aria-label": "Suggestions" });
  const note = h("p.note");
  const box = h("input", {
    id: "tag", role: "combobox", "aria-label": "Add a tag", "aria-controls": "suggestions", "aria-expanded": "true",
    "aria-autocomplete": "list", placeholder: "Add a tag…", autocomplete: "off", autocapitalize: "none",
    spellcheck: "false", maxlength: LONGEST_TAG, "data-start": true, "data-box": true,
    oninput: () => (pick(-1), suggest()), onkeydown: press,
  });
  let shown = [], picked = -1, asked = 0;

  function drawTags() {
    const hadFocus = tags.contains(document.activeElement);
    fill(tags,
      draft.post.tags.map((tag) => h("a.chip.plain.stop", { href: address("/search", { q: tag }) }, text(tag))),
      draft.added.map((tag) =>
        h("button.chip.kept.added.stop", { "aria-label": `Remove ${tag}`, onclick: () => draft.setTag(tag, false) }, text(tag))),
      !draft.tags.length && h("span.note", {}, "None yet."));
    if (hadFocus) box.focus();
  }

  async function suggest() {
    const mine = ++asked, given = draft.givenContexts;
    const options = Object.keys(OPTIONS).map((name) => [name, sessionStorage.getItem(name) === "true"]);
    const contexts = Object.keys(given).map((name) => [name, given[name] ?? draft.post.contexts[name] ?? null]);
    drawSuggestions(shown.filter((tag) => !draft.tags.includes(tag) && tag.startsWith(asTag(box.value))), true);
    if (!lake.recommender) return fill(note, withCode("Suggestions will appear here once `tagmill recommender` has run."));
    const answer = await ask("suggest", {
      tags: [...new Set([...draft.tags, event ?? []].flat())], prefix: asTag(box.value),
      k: SUGGESTIONS, contexts: Object.fromEntries(contexts), ...Object.fromEntries(options), ...draft.facts,
    }).catch((error) => ({ suggestions: [], error: error.message }));
    if (mine !== asked) return;
    drawSuggestions(answer.suggestions.map(({ tag }) => tag));
    const none = box.value ? "No known tag starts so. Enter adds it as it is." : "Nothing to suggest.";
    fill(note, withCode(answer.error ?? (shown.length ? "" : none)));
  }

  function drawSuggestions(suggestions, isStopgap = false) {
    // A pick stays on its tag while the list changes, so that Enter adds what was seen.
    const place = suggestions.indexOf(shown[picked]);
    shown = suggestions;
    list.ariaBusy = isStopgap && lake.recommender ? "true" : null;
    fill(list, shown.map((tag, place) =>
      h("span.chip.topic", {
        id: `suggestion-${place}`, role: "option", onclick: () => add(tag), onmousedown: (event) => event.preventDefault(),
      }, text(tag))));
    pick(place >= 0 ? place : Math.min(picked, shown.length - 1));
  }

  function pick(place) {
    picked = place;
    [...list.children].forEach((option, other) => (option.ariaSelected = other === place));
    if (place < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `suggestion-${place}`);
  }

  function add(...typed) {
    if (box.value) pick(-1);
    box.value = "";
    for (const tag of typed.map(asTag).filter(Boolean)) draft.setTag(tag, true);
    suggest();
  }

  function press(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event, sideways = picked >= 0 || !box.value;
    const step = { ArrowDown: 1, ArrowUp: -1, ArrowRight: sideways && 1, ArrowLeft: sideways && -1 }[key];
    if (step) pick(((picked + 1 + step + shown.length + 1) % (shown.length + 1)) - 1);
    else if (key === "Enter" && picked >= 0) add(shown[picked]);
    else if (key === "Enter" || key === ",") add(...box.value.split(/[,#]/));
    else if (key === "Backspace" && !box.value && !event.repeat && draft.added.length) draft.setTag(draft.added.at(-1), false);
    else if (key === "Escape" && (picked >= 0 || box.value)) (pick(-1), (box.value = ""), suggest());
    else return;
    event.preventDefault();
  }

  const option = ([name, title]) => h("label", {},
    h("input", {
      type: "checkbox", checked: sessionStorage.getItem(name) === "true",
      onchange: ({ target }) => (sessionStorage.setItem(name, target.checked), suggest()),
    }), title);

  draft.watch(() => (drawTags(), suggest()));
  return h("section.tagging", {},
    h("h2", {}, "Tags"), tags, h("div.bar", {}, box), list, note,
    lake.recommender && h("div.control", {}, Object.entries(OPTIONS).map(option)));
}
