// People's verdicts as they stand with this tab's edits, for the review grid and a post's labels.
// A row is what the server says of a post and label: the job's `kept`, `score` and `reason`, and an `override`.

import { h, text } from "./dom.js";
import { edit, editsFromNow } from "./edits.js";

export class Verdicts {
  /** Make it before the rows are read. */
  edits = editsFromNow();

  override({ post_id, label, override }) {
    const last = this.edits("overrides").findLast((row) => row.post_id === post_id && row.label === label);
    return last ? last.kept : override;
  }

  isKept(row) {
    return this.override(row) ?? row.kept ?? false;
  }

  /** The reason for the verdict and, where it is the job's, its score. */
  describe(row) {
    const override = this.override(row);
    if (override !== null) return text(override ? "yes, you say" : "no, you say");
    return [text(row.reason ?? "no verdict"), row.score !== null && h("span.score", {}, row.score.toFixed(2))];
  }

  /** `kept` is true, false, or null for no verdict. */
  say(row, kept) {
    const { post_id, label } = row, before = this.override(row);
    if (kept === before) return;
    const words = kept === null ? "has no verdict of yours on" : kept ? "shows" : "does not show";
    edit("overrides", [{ post_id, label, kept }], [{ post_id, label, kept: before, was: kept }], `Post ${post_id} ${words} ${label}`);
  }

  /** Agree with the job on these rows, wherever nobody has given a verdict by the time that it is stored. */
  confirm(rows, description) {
    const edits = rows.map((row) => ({ post_id: row.post_id, label: row.label, kept: this.isKept(row), was: null }));
    edit("overrides", edits, edits.map((row) => ({ ...row, kept: null, was: row.kept })), description);
  }
}
