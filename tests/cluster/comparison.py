"""Whether two lakes show the same tables."""

import pytest

from tagmill.lake.publications import published


def differences(ours, theirs, tables, renamed=None, tolerance=1e-9, left_out=()):
    """By table, the first row that differs. `renamed` maps how texts start in `ours` to `theirs`."""

    def plain(value):
        if isinstance(value, str):
            for start, other in (renamed or {}).items():
                value = other + value.removeprefix(start) if value.startswith(start) else value
        return value

    def near(value):
        if isinstance(value, list | tuple):
            return [*map(near, value)]
        return pytest.approx(value, abs=tolerance, nan_ok=True) if isinstance(value, float) else value

    def rows(db, table):
        names = [name for name in table.names if f"{table.name}.{name}" not in left_out]
        found = db.table(table.name).select(", ".join(f'"{name}"' for name in names)).fetchall()
        # By the exact columns, since a float's last digits must not decide the order.
        exact = [
            at
            for at, name in enumerate(names)
            if not any(kind in str(table.arrow.field(name).type) for kind in ("float", "double"))
        ]
        return sorted(([*map(plain, row)] for row in found), key=lambda row: repr([row[at] for at in exact]))

    found = {}
    with published(ours).connect() as left, published(theirs).connect() as right:
        for table in tables:
            one, other = rows(left, table), rows(right, table)
            if len(one) != len(other):
                found[table.name] = f"{len(one)} rows, not {len(other)}"
            elif pair := next(
                (pair for pair in zip(one, other, strict=True) if pair[0] != near(pair[1])), None
            ):
                found[table.name] = repr(pair)[:1_000]
    return found
