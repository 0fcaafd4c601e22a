"""Every command that needs no photos, through each interface, on a small, a real and a large input.

Usage: python -m benchmarks.commands WORK [--real FILE] [--posts N] [--seed N]
"""

import argparse
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import tagmill
from benchmarks.bench import Bench, run_peer
from benchmarks.client import ask, serve_command, serving
from benchmarks.floor import SMALL_POSTS
from benchmarks.measure import ROOT, TAGMILL, measure
from tagmill.features.demo.sample import write_sample
from tagmill.spec.registry import MAIN_JOB

REPEATS = 3  # of what is quick; the median counts
_NIGHT_IN_PYTHON = (
    "import sys, pandas, tagmill; tagmill.run(pandas.read_parquet(sys.argv[1]), sys.argv[2], refit=False)"
)
Times = Iterator[tuple[str, float]]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for corpora and lakes")
    parser.add_argument("--real", type=Path, help="a file of real posts")
    parser.add_argument(
        "--posts", type=int, nargs="*", default=[SMALL_POSTS, 1_000_000], help="sizes to generate"
    )
    parser.add_argument("--seed", type=int, default=2, help="of the generated posts")
    arguments = parser.parse_args()
    bench = Bench(arguments.work.absolute(), 0)
    bench.work.mkdir(parents=True, exist_ok=True)
    bench.warm_up()

    corpora = {arguments.real.parent.name: arguments.real.absolute()} if arguments.real else {}
    for posts in arguments.posts:
        corpora[f"{posts:,} generated"] = bench.work / f"{posts}.parquet"
        write_sample(bench.work / f"{posts}.parquet", posts, arguments.seed)
    rows: dict[str, list[str]] = {}
    for corpus in corpora.values():
        for name, seconds in _time_all(bench, corpus):
            print(f"{corpus.name}: {name} {seconds:.3f}", file=sys.stderr)
            rows.setdefault(name, []).append(f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}")
    for name, cells in {"seconds": corpora, "---": ["---:"] * len(corpora), **rows}.items():
        print(f"| {name} | {' | '.join(cells)} |")


def _time_all(bench: Bench, corpus: Path) -> Times:
    yield "baseline: Spark starts and runs a query", run_peer("floor").seconds
    yield (
        "baseline: Python starts and asks DuckDB",
        _quick(sys.executable, "-c", "import duckdb; duckdb.sql('SELECT 1')"),
    )
    submitted = [ROOT / "spark-submit.sh", "run", corpus, "--lake", bench.empty("lake")]
    yield "`run`, by spark-submit", measure(submitted).seconds
    yield "every table of `run`, by `Transforms`", run_peer("tagmill_transforms", corpus).seconds
    lake = bench.empty("lake")
    for job in MAIN_JOB:
        if not job.on_request:
            yield f"`{job.name}`", _once(lake, job.name, *[corpus] * job.takes_files)
    yield "`run`, with nothing new", _once(lake, "run")
    yield "`run`", _once(lake := bench.empty("lake"), "run", corpus)
    yield "`recommender`", _once(lake, "recommender")
    yield "`popularity`", _once(lake, "popularity")
    yield from _time_nights(lake)
    yield from _time_questions(lake)


def _time_nights(lake: Path) -> Times:
    """Each night brings one in a hundred of the lake's posts again, under new ids."""
    posts = tagmill.open_lake(lake).sql("FROM posts WHERE hash(post_id) % 100 = 0")
    nights = [lake.with_name(f"night{number}.parquet") for number in range(3)]
    for night in nights:
        posts.select(f"'{night.stem}-' || post_id AS post_id, user_id, tags").write_parquet(str(night))
    yield "`run --no-refit`, with 1% new posts", _once(lake, "run", nights[0], "--no-refit")
    submitted = [ROOT / "spark-submit.sh", "run", nights[1], "--no-refit", "--lake", lake]
    yield "the same, by spark-submit", measure(submitted).seconds
    in_python = [sys.executable, "-c", _NIGHT_IN_PYTHON, nights[2], lake]
    yield "the same, by `tagmill.run` on a pandas frame", measure(in_python).seconds


def _time_questions(lake: Path) -> Times:
    """They ask about the label that is kept most, which costs most. The last commands change the lake."""
    snapshot = tagmill.open_lake(lake)
    most = (
        "SELECT tag, max(post_id) FROM labels WHERE kept AND tag = label GROUP BY tag ORDER BY -count(*), tag"
    )
    [(tag, post)] = snapshot.sql(most).limit(1).fetchall()
    query = "SELECT label, count(*) FROM labels WHERE kept GROUP BY label ORDER BY 2 DESC LIMIT 10"
    (classes := lake.with_name("classes.txt")).write_text(tag)
    for name, words in {
        "`--help`": ["--help"],
        "`sql`, the commonest labels": ["sql", query],
        "`explain TAG`": ["explain", tag],
        "`explain --post`": ["explain", "--post", post],
        "`search`": ["search", tag],
        "`suggest`": ["suggest", tag],
        "`split`": ["split", "dogsofinstagram"],
        "`label`": ["label", tag],
        "`classes`": ["classes", classes],
        "`history`": ["history"],
    }.items():
        yield name, _quick(TAGMILL, *words, "--lake", lake)
    yield "`sql`, in Python", _call(lambda: snapshot.sql(query).fetchall())
    labeller = snapshot.labeller()
    yield "`label`, in Python", _call(lambda: labeller.label([tag]))
    with serving(serve_command(lake)) as (port, _):
        while ask(port, "lake")["sorting"]:
            time.sleep(0.5)
        yield "`suggest`, over HTTP", _call(lambda: ask(port, "suggest", json={"tags": [tag]}))
        yield "`label`, over HTTP", _call(lambda: ask(port, "label", json={"tags": [tag]}))
        yield "`search`, over HTTP", _call(lambda: ask(port, "search", fields={"q": tag}))

    corrections = lake.with_name("corrections.csv")
    corrections.write_text(f"post_id,label,kept\n{post},{tag},false\n")
    for name, words in {
        "`audit`, drawing its sample": ["audit"],
        "`doctor`": ["doctor"],
        "`tasks`": ["tasks"],
        "`evaluate topics`": ["evaluate", "topics"],
        "`override`": ["override", corrections],
        "`changes`": ["changes", "--since", "previous"],
        "`publish --check`": ["publish", "--check"],
        "`vacuum`": ["vacuum"],
        "`forget`, which runs every job again": ["forget", "--post", post],
    }.items():
        yield name, _once(lake, *words)


def _once(lake: Path, *words: str | Path) -> float:
    return measure([TAGMILL, *words, "--lake", lake]).seconds


def _quick(*command: str | Path) -> float:
    return median(measure(command).seconds for _ in range(REPEATS))


def _call(function: Callable[[], object]) -> float:
    return median(timeit.repeat(function, number=1, repeat=REPEATS))


if __name__ == "__main__":
    main()
