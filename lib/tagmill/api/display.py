"""How a notebook shows an open lake: how much was kept, the commonest labels, and why the rest went."""

from collections.abc import Sequence
from html import escape

from tagmill.features.labels.spec import LABELS
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spec.registry import SHOWN_TABLES

SHOWN = 10
_KEPT = f"""
    SELECT label, count(DISTINCT post_id) AS posts FROM labels WHERE kept
    GROUP BY label ORDER BY posts DESC, label LIMIT {SHOWN}
"""
_DROPPED = f"""
    WITH tags AS (
        SELECT reason, tag, count(*) AS uses FROM labels WHERE NOT kept AND tag IS NOT NULL GROUP BY ALL
    )
    SELECT reason, sum(uses) AS uses, array_to_string(min_by(tag, (-uses, tag), 4), ', ')
    FROM tags GROUP BY reason ORDER BY uses DESC, reason LIMIT {SHOWN}
"""


def lake_as_html(lake: Lake) -> str:
    parts = [f"<p><b>{escape(str(lake.root))}</b>: {lake.rows(POSTS):,} posts</p>"]
    if lake.rows(LABELS):
        with lake.connect() as db:
            parts.append(_table(["kept label", "posts"], db.sql(_KEPT).fetchall()))
            parts.append(_table(["dropped as", "rows", "commonest tags"], db.sql(_DROPPED).fetchall()))
    tables = [f"{name} ({rows:,})" for name, table in SHOWN_TABLES.items() if (rows := lake.rows(table))]
    parts.append(f"<p>Tables: {', '.join(tables)}</p>")
    # The class keeps Jupyter from reading the dollar signs in tags as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def line(element: str, values: Sequence[object]) -> str:
        texts = (f"{value:,}" if isinstance(value, int) else escape(str(value)) for value in values)
        return "<tr>" + "".join(f"<{element}>{text}</{element}>" for text in texts) + "</tr>"

    body = line("th", names) + "".join(line("td", row) for row in rows)
    return f'<table style="display: inline-table; vertical-align: top; margin-right: 2em">{body}</table>'
