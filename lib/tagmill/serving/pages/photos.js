// The photo-tagging page.

import { address, h, settleAddress, withCode } from "./dom.js";
import { labelPanel } from "./labels.js";
import { Draft, postBar, postPanel, tagPanel } from "./tagging.js";

export async function photoPage({ id }, lake, left) {
  const random = lake.photos ? "Random photo" : "Random post";
  const draft = await Draft.open({ id }, left).catch((error) => ([400, 404].includes(error.status) ? error : Promise.reject(error)));
  if (draft instanceof Error) {
    const bar = postBar(id, "/", random);
    bar.querySelector("input").toggleAttribute("data-start");
    return h("section", {}, h("h2", {}, "No such post"), h("p.note.fault", { role: "alert" }, withCode(draft.message)), bar);
  }
  settleAddress(address("/", { id: draft.post.post_id }), left);
  return h("div.halves", {},
    postPanel(draft, "/", random),
    h("div", {}, tagPanel(draft, lake), labelPanel(draft.post, left), contextPanel(draft, lake)));
}

function contextPanel(draft, lake) {
  const known = (context) => draft.post.contexts[context] || draft.givenContexts[context];
  const fields = (wanted) => Object.keys(lake.contexts).filter(wanted).map((name) => field(draft, name, lake.contexts[name]));
  const found = fields(known), others = fields((context) => !known(context));
  return h("section", { id: "contexts" },
    h("h2", {}, "Context"),
    h("p.note", {}, "Suggestions follow it. Correct what is wrong."),
    h("div.fields", {}, found),
    others.length > 0 && h("details", {},
      h("summary", {}, `${others.length} not known`), h("div.fields", {}, others)));
}

function field(draft, context, classes) {
  const found = draft.post.contexts[context], name = (value) => value.replace(/^./, (first) => first.toUpperCase());
  const others = [...new Set([...classes, draft.givenContexts[context]])].filter((value) => value && value !== found);
  const attributes = { name: context, onchange: () => draft.setContext(context, control.value.trim() || null) };
  const control = classes.length
    ? h("select", attributes,
        h("option", { value: "" }, found ? name(found) : "–"), others.map((value) => h("option", { value }, name(value))))
    : h("input", { ...attributes, placeholder: found ?? "–", maxlength: 200 });
  const label = h("label.kept", {}, context.replace("_", "'s ").replace(/\d/, " $&"), control);
  draft.watch(() => {
    const given = draft.givenContexts[context];
    control.value = given && given !== found ? given : "";
    label.classList.toggle("given", Boolean(control.value));
  });
  return label;
}
