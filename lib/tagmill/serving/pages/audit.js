// The audit: one photo and one question at a time, beside the precision that the answers measure.

import { get, post as ask } from "./api.js";
import { address, fill, h, isTyping, number, picture, reload, some, text, withCode } from "./dom.js";
import { edit, editsFromNow, undo, whenSaved } from "./edits.js";

const USUAL_SIZE = 300, QUESTIONS_AHEAD = 20, PHOTOS_AHEAD = 3, MOST_ASKED = 200;
const keyOf = ({ post_id, label }) => JSON.stringify([post_id, label]);

export async function auditPage(query, lake, left) {
  const edits = editsFromNow(), questions = new Map(), skipped = new Set(), pictures = new Map();
  const read = () => get("audit", { limit: Math.min(QUESTIONS_AHEAD + skipped.size, MOST_ASKED) });
  const panel = h("section.question"), results = h("section", { id: "precision" });
  const button = (name, key, onclick) => h("button", { onclick, "aria-keyshortcuts": key }, name, " ", h("kbd", {}, key));
  const heading = h("div"), stage = h("div.stage");
  const buttons = h("div.answers", {}, button("No", "N", () => answer(false)), button("Skip", "S", skip), button("Yes", "Y", () => answer(true)));
  let audit, current;

  function take(answer) {
    audit = answer;
    for (const question of audit.questions) questions.set(keyOf(question), question);
    fill(results, precisionChart(audit));
    next();
  }

  function next() {
    const answers = new Map(edits("audit").map((row) => [keyOf(row), row.kept]));
    const open = [...questions].filter(([key]) => answers.get(key) == null && !skipped.has(key))
      .map(([, question]) => question).sort((one, other) => one.order.localeCompare(other.order));
    const [first] = open, isSame = first && current && keyOf(first) === keyOf(current);
    for (const question of open.slice(0, 1 + PHOTOS_AHEAD))
      if (!pictures.has(question.post_id)) pictures.set(question.post_id, picture(question, "large"));
    if (current && !isSame) pictures.delete(current.post_id);
    current = first;
    if (!first) return fill(panel, ending(audit, skipped.size, lake));
    if (isSame) return;
    fill(heading,
      h("h2", {}, first.has_photo ? "Does the photo show " : "Is the post about ", h("strong", {}, text(first.label)), "?"),
      h("p.note", {}, text(first.description ?? `Post ${first.post_id}`)));
    fill(stage, pictures.get(first.post_id) ?? picture(first, "large"));
    if (!panel.contains(stage)) fill(panel, heading, stage, buttons);
  }

  function answer(kept) {
    if (!current || stage.querySelector("img")?.complete === false) return; // nobody has seen it yet
    const row = { post_id: current.post_id, label: current.label };
    edit("audit", [{ ...row, kept }], [{ ...row, kept: null }], `${kept ? "Yes" : "No"} to ${row.label} on post ${row.post_id}`);
  }

  async function skip() {
    if (!current) return;
    skipped.add(keyOf(current));
    next();
    take(await read());
  }

  const actions = {
    y: () => answer(true), arrowright: () => answer(true), n: () => answer(false), arrowleft: () => answer(false), s: skip, backspace: undo,
  };
  addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || isTyping(event) || event.target.closest("dialog")) return;
    event.preventDefault();
    if (!event.repeat) action();
  }, { signal: left });

  take(await read());
  addEventListener("edited", next, { signal: left });
  whenSaved(panel, read, take, left);
  return h("div.audit", {}, panel, results);
}

/** What stands in the question's place when there is none: before the first draw, and after the last answer. */
function ending({ drawn, answered }, skipped, lake) {
  if (drawn - answered > skipped) return h("p.note", {}, "Saving your answers…");
  const size = h("input", { id: "size", type: "number", min: 1, max: 10_000, value: USUAL_SIZE, required: true });
  const draw = h("button.main", { "data-start": true }, drawn ? "Draw more" : "Start");
  async function start(event) {
    event.preventDefault();
    draw.disabled = true;
    await ask("audit_sample", { size: size.valueAsNumber }).finally(() => (draw.disabled = false));
    reload();
  }
  const about = drawn
    ? "`tagmill run` now calibrates the scores by your answers. More answers narrow the interval."
    : `Answer yes or no for labels that are drawn at random. That measures how often a kept label is right.${
      lake.photos ? "" : " This lake has no photos, so you would judge by the posts' text."}`;
  return [
    h("h2", {}, drawn ? `${some(answered, "verdict")} given` : "Audit the labels"),
    h("p.note", {}, withCode(about)),
    skipped > 0 && h("p", {}, h("button", { onclick: reload }, `Ask the ${number(skipped)} skipped again`)),
    h("form.bar", { onsubmit: start }, h("label", { for: "size" }, "Questions"), size, draw),
  ];
}

function precisionChart({ drawn, answered, precision }) {
  const [all, ...classes] = precision, interval = (row) => `${row.low.toFixed(2)} to ${row.high.toFixed(2)}`;
  const line = (row) => h("tr", {},
    h("th", { scope: "row" }, h("a", { href: address("/review", { label: row.label }) }, text(row.label))),
    h("td", { title: row.verdicts ? interval(row) : null }, intervalBar(row)), h("td", {}, row.precision?.toFixed(2) ?? "–"));
  return [
    h("h2", {}, "Precision"),
    all?.verdicts
      ? [h("p.estimate", {}, h("strong", {}, all.precision.toFixed(2)), ` 95% interval ${interval(all)}`), intervalBar(all)]
      : h("p.estimate", {}, "Unmeasured, until a kept label has a verdict."),
    drawn > 0 && [
      h("p.note", { id: "progress" }, `${number(answered)} of ${number(drawn)} answered. You may stop at any time.`),
      h("progress", { max: drawn, value: answered, "aria-labelledby": "progress" })],
    classes.length > 0 && h("table.intervals", {}, h("tbody", {}, classes.map(line))),
  ];
}

function intervalBar({ low, high, precision }) {
  const bar = h("div.interval", { "aria-hidden": "true" });
  for (const [name, value] of Object.entries({ low, high, precision })) if (value !== null) bar.style.setProperty(`--${name}`, value);
  return bar;
}
