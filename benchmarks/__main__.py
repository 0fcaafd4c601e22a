"""Time tagmill beside its peers on a generated corpus, and save the results as a Markdown table."""

import argparse
import importlib
import platform
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

import psutil

from benchmarks.bench import Bench
from benchmarks.measure import CORES, ROOT, Result

# In running order: the next three reuse the first's runs.
NAMES = ["job", "floor", "cooccurrence", "hits", "lda", "shapes", "ingest", "votes", "scale"]
NAMES += ["real_tags", "skipping"]
NAMES += ["images", "copies", "training", "recommending", "serving", "events", "moments", "popularity"]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--posts", type=int, default=1_000_000, help="the corpus's size (%(default)s)")
    parser.add_argument("--work", type=Path, default=ROOT / "benchmarks/work", help="for corpora and results")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    names = [name for name in NAMES if name in (arguments.names or NAMES)]
    bench = Bench(arguments.work.absolute(), arguments.posts)
    bench.work.mkdir(parents=True, exist_ok=True)
    saved = bench.work / f"results-{'-'.join(names) if arguments.names else 'all'}.md"
    lines, failed = [], []

    def say(line: str) -> None:
        print(line, flush=True)
        lines.append(line)
        saved.write_text("\n".join([*lines, ""]))

    machine = f"{CORES} {platform.machine()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"
    say(f"{bench.posts:,} generated posts; {machine}; one run each, with tagmill's caches filled.\n")
    say("| benchmark | tagmill | peer | peer's time | speed-up | target | notes |")
    say("| --- | ---: | --- | ---: | ---: | --- | --- |")
    for name in names:
        try:
            for result in _results(name, bench):
                say(_row(result))
        except Exception:  # one failure must not cost the others their half hour
            traceback.print_exc()
            failed.append(name)
            say(f"| {name} | failed | | | | | |")
    print(f"\nSaved as {saved}", file=sys.stderr)
    return 1 if failed else 0


def _results(name: str, bench: Bench) -> Iterable[Result]:
    benchmark = importlib.import_module(f"benchmarks.{name}")
    return benchmark.run(bench.work, bench.posts) if name == "ingest" else benchmark.run(bench)


def _row(result: Result) -> str:
    verdict = f"{result.target:.2g}x, {'met' if result.met else 'MISSED'}"
    times = f"{result.seconds:.1f} s | {result.peer} | {result.peer_seconds:.1f} s"
    return f"| {result.name} | {times} | {result.speedup:.2f}x | {verdict} | {result.notes} |"


if __name__ == "__main__":
    sys.exit(main())
