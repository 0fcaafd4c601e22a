// The page for a new photo. The server looks at it and keeps nothing, until it is saved as a post.

import { get, post as ask } from "./api.js";
import { address, asBase64, asTag, fill, go, h, some, text, toast, withCode } from "./dom.js";
import { eventPanels, relatedPanel, tagGroup } from "./event-panels.js";
import { tagPanel } from "./tagging.js";

const GOING_WITH = 10;

/** A photo that is not in the lake yet, for the panels that take a Draft. */
class NewPhoto extends EventTarget {
  post = { tags: [] };
  givenContexts = {};
  added = [];

  get tags() {
    return this.added;
  }

  watch(draw) {
    this.addEventListener("change", draw);
    draw();
  }

  setTag(tag, added) {
    this.added = [...this.added.filter((other) => other !== tag), ...(added ? [tag] : [])];
    this.dispatchEvent(new Event("change"));
  }

  toggleTag(tag) {
    this.setTag(tag, !this.added.includes(tag));
  }
}

export async function uploadPage({ event: named = "" }, lake, left) {
  const limit = `${lake.photo_bytes / 2 ** 20} MiB`, { events, subjects, tags } = await get("events");
  const known = new Set([...[...events, ...subjects].map(({ name }) => name), ...tags]);
  const file = h("input", { id: "file", type: "file", accept: "image/*,.heic,.heif", "data-start": true, onchange: choose });
  const hashtag = h("input", { id: "event", value: named, list: "events", maxlength: 200, autocomplete: "off", "data-box": true, onchange: draw });
  const owner = h("input", { id: "owner", maxlength: 200, autocomplete: "off", onchange: describe });
  const save = h("button.main", { id: "save", disabled: true, onclick: store }, "Save to the lake");
  const status = h("p.note", { id: "upload-status", role: "status" });
  const stage = h("div.stage"), related = h("div.contents"), panels = h("div");
  let photo, seen, draft = new NewPhoto(), chosen = 0, drawn = 0;
  const tell = (message, isFault = false) => fill(status, withCode(message)).classList.toggle("fault", isFault);

  async function choose() {
    const [picked] = file.files, mine = ++chosen;
    if (!picked) return;
    [photo, seen, save.disabled] = [null, null, true];
    draw();
    if (picked.size > lake.photo_bytes) return refuse(picked, `It is too large. A photo may have ${limit} at most.`);
    tell("Looking at the photo. The first one takes longer, as the models load.");
    try {
      const encoded = await asBase64(picked), answer = await ask("upload", { photo: encoded });
      if (mine !== chosen) return;
      [photo, seen, save.disabled] = [encoded, answer, false];
      tell(seen.embedding ? "" : "No image model looked at it: that needs the [vision] extra and `images.model`.");
      await draw();
    } catch (error) {
      if (mine === chosen) refuse(picked, error.message);
    }
  }

  function refuse({ name }, cause) {
    file.value = "";  // or choosing it again, once it is mended, would change nothing
    tell(`${name}: ${cause}`, true);
  }

  function describe() {
    draft.facts = { contexts: seen?.contexts, embedding: seen?.embedding, user_id: owner.value.trim() || null };
    draft.dispatchEvent(new Event("change"));
  }

  async function draw() {
    const mine = ++drawn, name = asTag(hashtag.value);
    fill(stage, seen && h("img", { src: `data:image/jpeg;base64,${seen.preview}`, alt: "The new photo" }));
    if (!seen) return [related, panels].forEach((part) => fill(part));
    const [event, goingWith] = await Promise.all([findEvent(name), tagsGoingWith(name, lake)]);
    if (mine !== drawn) return;
    // A new draft, so that the panels that are replaced stop listening.
    draft = Object.assign(new NewPhoto(), { added: draft.added });
    describe();
    fill(related, event && relatedPanel(event, draft, lake));
    fill(panels,
      tagPanel(draft, lake, name || undefined),
      tagGroup("seen", "Seen in the photo", seen.seen_tags, draft),
      tagGroup("faces", `It has ${some(seen.faces ?? 0, "face")}`, seen.face_tags, draft),
      tagGroup("going-with", ["Often with ", text(`#${name}`)], goingWith, draft),
      event ? eventPanels(event, draft) : name && h("p.note", {}, "The lake knows nothing of ", text(`#${name}`), " yet."));
  }

  async function store() {
    save.disabled = true;
    try {
      const typed = panels.querySelector("#tag")?.value.split(/[,#]/) ?? [];
      const tags = [hashtag.value, ...draft.tags, ...typed].map(asTag).filter(Boolean);
      const { post_id: id } = await ask("posts", { photo, tags, user_id: owner.value.trim() || null });
      photo = null;
      toast(`Saved as post ${id}.`);
      if (!left.aborted) go(address("/", { id }));
    } catch (error) {
      save.disabled = false;
      tell(error.message, true);
    }
  }

  addEventListener("beforeunload", (event) => photo && draft.tags.length && event.preventDefault(), { signal: left });
  return h("div.halves", {},
    h("div", {},
      h("section.upload", {},
        h("h2", {}, "A new photo"),
        h("p.note", {}, `Up to ${limit}. Nothing is stored until you save it.`),
        h("div.bar", {}, h("label", { for: "file" }, "Photo"), file),
        h("div.bar", {}, h("label", { for: "event" }, "Event #"), hashtag, h("label", { for: "owner" }, "Owner"), owner),
        h("datalist", { id: "events" }, [...known].map((value) => h("option", { value }))),
        stage, status, save),
      related),
    panels);
}

async function findEvent(name) {
  if (!name) return null;
  return get("event", { name, new: true }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

/** By TF-IDF in the lake's recommender, without the merely common tags that fill up its list. */
async function tagsGoingWith(name, lake) {
  if (!name || !lake.recommender) return [];
  const query = { tags: [name], k: GOING_WITH, descriptive: true };
  const [own, common] = await Promise.all(["tfidf", "pop"].map((method) => ask("suggest", { ...query, method })));
  if (JSON.stringify(own) === JSON.stringify(common)) return [];
  return own.suggestions.filter(({ score }) => score > 0).map(({ tag }) => tag);
}
