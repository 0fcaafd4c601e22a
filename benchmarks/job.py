"""The whole job, from start to exit, against stock Spark."""

from collections.abc import Iterator

from benchmarks.bench import STOCK_STAGES, Bench
from benchmarks.measure import Measurement, Result
from benchmarks.terms import HITS_ROUNDS, TOPICS

MEMORY_TARGET_GB = 6


def run(bench: Bench) -> Iterator[Result]:
    ours, stock = bench.our_job, bench.run_stock(STOCK_STAGES)
    rows = bench.our_tables.sql("SELECT count(DISTINCT (post_id, tag)) FROM labels WHERE origin = 'owner'")
    uses = len(bench.stock_table("labels"))
    if (judged := rows.fetchall()[0][0]) != uses:
        raise AssertionError(f"tagmill judged {judged:,} uses of tags, and the stock job {uses:,}.")
    within = "within" if ours.peak_bytes < MEMORY_TARGET_GB * 1e9 else "OVER"
    notes = (
        f"Both judged the same {uses:,} uses of tags, with {TOPICS} topics. "
        f"tagmill ({within} its {MEMORY_TARGET_GB} GB): {_costs(ours, bench.our_seconds)}. "
        f"Stock, with {HITS_ROUNDS} rounds of HITS, two passes of LDA and no work on words: "
        f"{_costs(stock, bench.stock_seconds())}. {_planted(bench)}"
    )
    yield from against_stock("whole job", ours, stock, bench.stock_seconds()["topics"], notes)


def against_stock(name: str, ours: Measurement, stock: Measurement, lda: float, notes: str) -> list[Result]:
    """With and without MLlib's LDA, which is most of the peer's time. tagmill fits its topics in both."""
    return [
        Result(name, ours.seconds, "Spark SQL and MLlib", stock.seconds, 10, notes),
        Result(name, ours.seconds, "Spark SQL, with no topics", stock.seconds - lda, 2),
    ]


def _costs(run: Measurement, stages: dict[str, float]) -> str:
    times = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items())
    return f"peak memory {run.peak_bytes / 1e9:.1f} GB; seconds for {times}"


def _planted(bench: Bench) -> str:
    """Speed counts for nothing if the verdicts are wrong."""
    share = "SELECT avg(kept::INT) FROM labels WHERE tag IN (SELECT unnest(?))"
    bait = bench.our_tables.execute(share, [bench.sample.truth.bait]).fetchall()[0][0]
    return f"tagmill dropped {1 - bait:.1%} of the labels that planted bait gave."
