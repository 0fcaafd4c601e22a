"""What the report says of the crowd, by the default method."""

from duckdb import DuckDBPyConnection

from tagmill.lake.queries import Row, query_rows
from tagmill.report.queries import BARS

BANDS = 10
_VOTERS = "FROM voters WHERE method = 'default'"


def section(db: DuckDBPyConnection) -> Row:
    """How many there are, how their reliability spreads, and the busiest of the likely spammers."""
    (totals,) = query_rows(
        db,
        f"""
        SELECT count(*) AS voters, sum(ballots) AS ballots, count_if(spammer) AS spammers,
               coalesce(sum(ballots) FILTER (spammer), 0) AS spam {_VOTERS}
        """,
    )
    if not totals["voters"]:
        return {}
    band = f"least(floor(reliability * {BANDS}), {BANDS - 1})::INT"
    counts = dict(db.sql(f"SELECT {band}, count(*) {_VOTERS} GROUP BY 1").fetchall())
    return totals | {
        "bands": [
            {"name": f"{low / BANDS:.1f} to {(low + 1) / BANDS:.1f}", "amount": counts.get(low, 0)}
            for low in reversed(range(BANDS))
        ],
        "busiest": query_rows(
            db,
            f"""
            SELECT voter_id || coalesce(' (' || nullif(source, 'table') || ')', '') AS name,
                ballots AS amount, reliability AS score {_VOTERS} AND spammer
            ORDER BY amount DESC, name LIMIT {BARS}
            """,
        ),
    }
