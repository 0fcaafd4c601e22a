"""A person's corrections and rules, applied to the rows of `labels`. Applying them again changes nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.spec import CORRECTED, IMPLIED, NO_CLASS, RULE, SHOWN, SUGGESTED, WITHDRAWN
from tagmill.lake.queries import Row

Verdicts = dict[tuple[str, str], bool]


@dataclass(frozen=True)
class Implications:
    broader: dict[str, set[str]] = field(default_factory=dict)  # the labels and classes that each implies
    words: dict[str, set[str]] = field(default_factory=dict)  # of each class: `via` names one of these

    @staticmethod
    def of(catalogue: Catalogue, naming: Naming) -> Implications:
        broader: dict[str, set[str]] = {}
        pairs = (
            catalogue.names.take(ids).to_pylist() for ids in (catalogue.implies.rows, catalogue.implies.ids)
        )
        for label, implied in zip(*pairs, strict=True):
            broader.setdefault(label, set()).add(implied)
        words = {wanted.label: forms for wanted, forms in zip(naming.classes, naming.members, strict=True)}
        for label, forms in words.items():
            broader[label] = {implied for form in forms for implied in broader.get(form, ())}
        for wanted in naming.classes:
            broader[wanted.label].update(wanted.parents)
        return Implications(broader, words)

    def implies(self, label: str, other: str) -> bool:
        return other in self.broader.get(label, ())

    def names(self, label: str, via: str) -> bool:
        return via == label or via in self.words.get(label, ())


@dataclass(frozen=True)
class Corrections:
    verdicts: Verdicts  # by post and label
    rules: Verdicts = field(default_factory=dict)  # by tag and label
    implications: Implications = field(default_factory=Implications)

    @staticmethod
    def of(overrides: pa.Table, rules: pa.Table, naming: Naming, catalogue: Catalogue) -> Corrections:
        by_post, by_tag = _latest(overrides, "post_id", naming), _latest(rules, "tag", naming)
        if all(by_post.values()) and all(by_tag.values()):
            return Corrections(by_post, by_tag)
        return Corrections(by_post, by_tag, Implications.of(catalogue, naming))

    def rows(self, schema: pa.Schema) -> pa.Table:
        """A row of `labels` for each correction, whether or not a tag gives the same label."""
        rows = [
            {"post_id": post, "label": label, "origin": "override", "reason": CORRECTED}
            | {"kept": kept, "score": float(kept)}
            for (post, label), kept in sorted(self.verdicts.items())
        ]
        return pa.Table.from_pylist(rows, schema)

    def apply(self, labels: pa.Table) -> pa.Table:
        """The rows of whole posts as corrected, less those that `rows` replaces. Corrections beat rules."""
        if not self.verdicts and not len(_rows_with(labels["tag"], {tag for tag, _ in self.rules})):
            return labels
        labels = labels.filter(pc.not_equal(labels["origin"], "override"))
        labels, _ = _settle(self._with_ruled_labels(labels), "tag", self.rules, RULE)
        labels, is_corrected = _settle(labels, "post_id", self.verdicts, CORRECTED)
        return self._withdraw(labels.filter(~is_corrected | labels["tag"].is_valid().to_numpy()))

    def _with_ruled_labels(self, labels: pa.Table) -> pa.Table:
        """A rule can give a tag a label that its words do not."""
        given = defaultdict(list)
        for (tag, label), kept in self.rules.items():
            if kept:
                given[tag].append(label)
        near = labels.select(["post_id", "tag", "label"]).take(_rows_with(labels["tag"], given))
        present = {tuple(row.values()) for row in near.to_pylist()}
        missing = {(post, tag, label) for post, tag, _ in present for label in given[tag]} - present
        rows = [dict(zip(near.column_names, row, strict=True), origin="owner") for row in sorted(missing)]
        return pa.concat_tables([labels, pa.Table.from_pylist(rows, labels.schema)])

    def _withdraw(self, labels: pa.Table) -> pa.Table:
        """Drop the inferred labels that followed from a denied one, and from no label that stands."""
        denying = _rows_with(labels["tag"], {tag for (tag, _), kept in self.rules.items() if not kept})
        posts = set(labels["post_id"].take(denying).to_pylist())
        posts |= {post for (post, _), kept in self.verdicts.items() if not kept}
        near = _rows_with(labels["post_id"], posts)
        columns = labels.select(["post_id", "tag", "label", "kept", "reason", "via"])
        by_post, said = defaultdict(list), defaultdict[str, dict[str, bool]](dict)
        for place, row in zip(near.tolist(), columns.take(near).to_pylist(), strict=True):
            by_post[row["post_id"]].append(row | {"place": place})
        for (post, label), kept in self.verdicts.items():
            said[post][label] = kept

        is_withdrawn, has_new_source = np.zeros((2, len(labels)), bool)
        sources = {}
        for post, rows in by_post.items():
            for row, source in self._without_source(rows, said[post]):
                (has_new_source if source else is_withdrawn)[row["place"]] = True
                if source:
                    sources[row["place"]] = source
        new = pa.array([sources[place] for place in sorted(sources)], pa.string())
        via = pc.replace_with_mask(labels["via"].combine_chunks(), has_new_source, new)
        labels = set_where(labels, has_new_source, via=via)
        labels = set_where(
            labels, has_new_source & np.asarray(pc.equal(labels["reason"], SUGGESTED)), reason=IMPLIED
        )
        return set_where(labels, is_withdrawn, score=0.0, kept=False, reason=WITHDRAWN)

    def _without_source(
        self, rows: Sequence[Row], said: Mapping[str, bool]
    ) -> Iterator[tuple[Row, str | None]]:
        """One post's inferred rows whose `via` is denied, each with another label that implies it, if any."""
        implies, names = self.implications.implies, self.implications.names
        tagged = [row for row in rows if row["tag"] is not None]
        denied = {row["label"] for row in tagged if row["reason"] == RULE and not row["kept"]}
        denied -= {row["label"] for row in tagged if row["kept"]}
        denied |= {label for label, kept in said.items() if not kept}

        def is_source(row: Row, label: str) -> bool:
            if not self.rules.get((row["tag"], label), True):
                return False
            if row["reason"] == NO_CLASS:  # beagle gives the class Dog, and falls with it
                return not any(implies(row["label"], each) and implies(each, label) for each in denied)
            return bool(row["kept"])

        def has_lost_source(row: Row) -> bool:
            via, label = row["via"], row["label"]
            givers = [each for each in tagged if names(each["label"], via)]
            was_accepted = any(each["kept"] or each["reason"] == NO_CLASS for each in givers)
            is_barred = was_accepted and not any(is_source(each, label) for each in givers)
            return is_barred or any(names(each, via) for each in denied)

        lost = [
            row
            for row in rows
            if row["via"] and row["reason"] not in (SHOWN, WITHDRAWN) and has_lost_source(row)
        ]
        for row in lost:
            standing = [each["label"] for each in rows if each not in lost and is_source(each, row["label"])]
            standing += [label for label, kept in said.items() if kept]
            yield row, min((label for label in standing if implies(label, row["label"])), default=None)


def set_where(labels: pa.Table, is_set: np.ndarray, **values: Any) -> pa.Table:
    """The table with these columns changed on some rows, to one value or to an array's."""
    for name, value in values.items():
        column = pc.if_else(is_set, value, labels[name])
        labels = labels.set_column(labels.column_names.index(name), name, column)
    return labels


def merge_latest(earlier: pa.Table, later: pa.Table) -> pa.Table:
    """The latest row for each value of the first two columns, a post or tag and a label; oldest first."""
    rows, (subject, label) = [*earlier.to_pylist(), *later.to_pylist()], earlier.column_names[:2]
    last = {(row[subject], row[label]): place for place, row in enumerate(rows)}
    return pa.Table.from_pylist([rows[place] for place in sorted(last.values())], earlier.schema)


def _latest(rows: pa.Table, subject: str, naming: Naming) -> Verdicts:
    """The later row wins. A confirmed class confirms its parents, and a denied one denies its children."""
    labels = {typed: naming.label_for(typed) for typed in set(rows["label"].to_pylist())}
    follows = defaultdict(list)
    for wanted in naming.classes:
        for parent in wanted.parents:
            follows[wanted.label, True].append(parent)
            follows[parent, False].append(wanted.label)
    return {
        (row[subject], label): row["kept"]
        for row in rows.to_pylist()
        for label in (labels[row["label"]], *follows[labels[row["label"]], row["kept"]])
    }


def _rows_with(column: pa.ChunkedArray, values: Collection[str]) -> np.ndarray:
    if not values:
        return np.empty(0, int)
    return np.flatnonzero(pc.is_in(column, pa.array(list(values), pa.string())))


def _settle(labels: pa.Table, subject: str, verdicts: Verdicts, reason: str) -> tuple[pa.Table, np.ndarray]:
    """The rows with the verdicts on their `subject` and label, and which of them have one."""
    near = _rows_with(labels[subject], {key for key, _ in verdicts})
    pairs = zip(*(labels[name].take(near).to_pylist() for name in (subject, "label")), strict=True)
    verdict = np.full(len(labels), np.nan)
    verdict[near] = [verdicts.get(pair, np.nan) for pair in pairs]
    is_settled = ~np.isnan(verdict)
    if is_settled.any():
        labels = set_where(labels, is_settled, score=verdict, kept=verdict == 1, reason=reason)
    return labels, is_settled
