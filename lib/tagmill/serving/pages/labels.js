// A post's labels: each verdict with its reason and its evidence, and buttons that correct it.

import { get } from "./api.js";
import { address, fill, h, text, withCode } from "./dom.js";
import { whenSaved } from "./edits.js";
import { Verdicts } from "./verdicts.js";

export function labelPanel({ post_id }, left) {
  const section = h("section", { id: "labels" }, h("h2", {}, "Labels"));
  let listed, painters = [];

  async function read() {
    const verdicts = new Verdicts();
    return { verdicts, ...(await get("explain", { id: post_id })) };
  }

  function draw({ verdicts, labels, dataset, note }) {
    // An added tag can give a new label. A verdict only repaints its row, which keeps its place and the focus.
    const names = JSON.stringify(labels.map(({ label, reason }) => [label, reason]));
    if (names === listed) return;
    [listed, painters] = [names, []];
    const list = (rows) => rows.map((row) => {
      const [element, paint] = labelRow({ ...row, post_id }, verdicts);
      painters.push(paint);
      return element;
    });
    const isMinor = (row) => row.override === null && (row.state === "untagged" || row.reason === "not a class");
    const minor = labels.filter(isMinor);
    fill(section,
      h("h2", {}, "Labels", labels.length > 0 && h("small", {}, " open one for its evidence")),
      !labels.length && h("p.note", {}, withCode(note ?? "The post has no tags, and so no labels.")),
      list(labels.filter((row) => !isMinor(row))),
      minor.length > 0 && h("details.minor", {}, h("summary", {}, `${minor.length} more: too unlikely, or not among the classes`), list(minor)),
      dataset && h("p.note.dataset", {}, text(`Training set: ${[dataset.reason, dataset.evidence].filter(Boolean).join(". ")}`)));
  }

  read().then(draw);
  whenSaved(section, read, draw, left);
  addEventListener("edited", () => painters.forEach((paint) => paint()), { signal: left });
  return section;
}

function labelRow(row, verdicts) {
  const choice = (kept, name) => h(`button.${name.toLowerCase()}`, {
    "aria-label": `${name}: ${row.label}`, onclick: () => verdicts.say(row, verdicts.override(row) === kept ? null : kept),
  }, name);
  const yes = choice(true, "Yes"), no = choice(false, "No"), why = h("span.why");
  const evidence = ({ tag, origin, score, reason, evidence }) => h("p", {},
    h("b", {}, text(tag === null ? origin : `#${tag}`)), text(` ${score?.toFixed(2) ?? ""}, ${reason}${evidence && `: ${evidence}`}`));
  const element = h("div.label", { "data-label": row.label },
    h("details", {},
      h("summary", {}, h("b", {}, text(row.label)), why),
      row.meaning && h("p", {}, row.meaning), row.rows.map(evidence),
      h("p", {}, h("a", { href: address("/review", { label: row.label }) }, "Review this label"))),
    yes, no);

  function paint() {
    const override = verdicts.override(row);
    element.dataset.kept = verdicts.isKept(row);
    [yes.ariaPressed, no.ariaPressed] = [override === true, override === false];
    fill(why, verdicts.describe(row));
  }
  paint();
  return [element, paint];
}
