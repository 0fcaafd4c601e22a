// The search page: by words, by a post's photo, or by a photo in a file, which the server does not keep.

import { get, post as ask } from "./api.js";
import { address, asBase64, endlessGrid, fill, go, h, notice, postLink, rove, some, text } from "./dom.js";

export async function searchPage({ q = "", like }, lake) {
  const box = h("input", {
    type: "search", value: q, "aria-label": "Search", placeholder: 'What should the photos show? dog "polar bear" -cat',
    maxlength: 200, "data-box": true, "data-start": true,
    onkeydown: (event) => {
      if (event.key !== "ArrowDown") return;
      event.preventDefault();
      document.querySelector("main .stop")?.focus();
    },
  });
  const file = h("input", { type: "file", id: "example", hidden: true, accept: "image/*,.heic,.heif", onchange: byFile });
  const results = h("div"), explain = (error) => notice("Nothing to show", error.message);
  const search = (event) => (event.preventDefault(), go(address("/search", { q: box.value.trim(), like })));
  let chosen = 0;

  async function byFile() {
    const [picked] = file.files, mine = ++chosen, words = box.value.trim();
    if (!picked) return;
    file.value = ""; // or choosing it again would change nothing
    if (picked.size > lake.photo_bytes) return fill(results, notice("Nothing to show", `A photo may have ${lake.photo_bytes / 2 ** 20} MiB at most.`));
    fill(results, h("p.note", { role: "status" }, "Looking at the photo. The first one takes longer, as the model loads."));
    const shown = await asBase64(picked)
      .then((photo) => found((offset) => ask("search", { photo, q: words, offset }), ["like ", text(picked.name)]))
      .catch(explain);
    if (mine === chosen) fill(results, shown);
  }

  const likePost = like && [
    "like ", h("a.chip.plain", { href: address("/", { id: like }) }, text(`post ${like}`)),
    h("a", { href: address("/search", { q }) }, "Search without it"),
  ];
  fill(results, await (q || like ? found((offset) => get("search", { q, like, offset }), likePost) : ideas()).catch(explain));
  box.setSelectionRange(q.length, q.length); // at once: a timer could move the caret after typing has begun
  const byPhoto = h("button", { type: "button", onclick: () => file.click() }, "By a photo");
  return [h("form.bar.large", { role: "search", onsubmit: search }, box, h("button.main", {}, "Search"), byPhoto, file), results];
}

async function found(fetchFrom, example) {
  const first = await fetchFrom(0);
  const review = (label) => h("a.chip.kept", { href: address("/review", { label }), title: "Review this label" }, text(label));
  const summary = h("p.chips.note", { id: "found", role: "status" },
    h("strong", {}, some(first.total, "post")), example,
    first.labels.length > 0 && ["for", first.labels.map(review)],
    first.excluded.length > 0 && ["without", first.excluded.map(review)],
    h("span", {}, first.partial ? "No post has every word, so these have some." : first.used_photos ? "" : "By tags alone."));
  if (!first.total) return [summary, notice("No post matches", "Try a plainer word, or one of these."), await ideas().catch(() => null)];
  const end = h("p.note", { id: "end", hidden: first.more }, `That is all: ${some(first.total, "post")}.`);
  const fetchMore = (offset) => fetchFrom(offset).then((answer) => ((end.hidden = answer.more), answer));
  return [summary, endlessGrid(first, fetchMore, (post) => card(post, first.has_embeddings)), end];
}

function card(post, hasEmbeddings) {
  const link = postLink(post, address("/", { id: post.post_id }),
    post.copy && h("strong", {}, "Copy"), text(post.has_photo ? post.tags.join(" ") : post.post_id),
    h("span.score", { title: "Score" }, post.score.toFixed(2)));
  if (!hasEmbeddings || !post.has_photo) return link;
  return h("div.result", {}, link, h("a.similar", { href: address("/search", { like: post.post_id }) }, "Similar"));
}

async function ideas() {
  const { labels } = await get("labels");
  const link = ({ label }) => h("a.chip.kept.stop", { href: address("/search", { q: label }) }, text(label));
  return labels.length > 0 && h("section", {},
    h("h2", {}, "In this lake"), rove(h("div.chips", {}, labels.slice(0, 60).map(link))));
}
