"""Download the photos that are only URLs, and drop those that no post has any more."""

from typing import Any

import pyarrow as pa

from tagmill.cli import submit
from tagmill.features.fetch.crawler import crawl
from tagmill.features.fetch.downloads import pending, reconcile, web_urls
from tagmill.features.fetch.spec import CANDIDATES, DOWNLOADS, is_requested
from tagmill.features.fetch.store import PhotoStore
from tagmill.fetching import statuses
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.settings import Settings
from tagmill.spark.batches import Batches, cached, count_tasks
from tagmill.spark.joins import semi_join
from tagmill.spark.scheduling import without_speculation

ADVICE = {
    statuses.REFUSED: "name its network in fetch.allow if you trust it",
    statuses.OPTED_OUT: "the site's X-Robots-Tag header forbids this use",
    statuses.TOO_LARGE: "raise fetch.max_mb, then run `tagmill fetch --again`",
}


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    if requested := is_requested(lake, config):
        # Before any file is stored: `forget` runs only the jobs whose tables exist.
        lake.append(DOWNLOADS, DOWNLOADS.arrow.empty_table())
    if not lake.exists(DOWNLOADS):
        return {}
    store, cores = PhotoStore(lake.root), lake.spark.sparkContext.defaultParallelism
    parts = count_tasks(lake.rows(POSTS), cores)
    schema = pa.schema(field.remove_metadata() for field in DOWNLOADS.arrow)

    # A speculative copy of a task would ask its hosts twice or, if it came late, delete new photos as unused.
    with (
        without_speculation(lake.spark.sparkContext),
        cached(lake.scan(POSTS, ["image"]).map(web_urls)) as urls,
    ):

        def commit() -> None:
            with cached(reconcile(urls, lake.scan(DOWNLOADS), parts, store, schema)) as downloads:
                if downloads.map(len).sum() != lake.rows(DOWNLOADS) or store.journal_files():
                    lake.replace(DOWNLOADS, downloads)
            store.clear_journal()

        commit()  # records what a killed run had fetched
        if not requested:
            return {}
        before = _count(lake).get(statuses.FETCHED, 0)
        asked = _candidates_urls(lake, parts) if config.images.analyse == "candidates" else urls
        wanted = pending(asked, lake.scan(DOWNLOADS, ["url", "status"]), parts, config.fetch.again)
        crawl(wanted, max(parts, cores), store, config.fetch)
        if store.journal_files():
            commit()
    return {"statuses": _count(lake), "fetched_before": before}


def _candidates_urls(lake: Lake, parts: int) -> Batches:
    posts = lake.scan(POSTS, ["post_id", "image"])
    return semi_join(posts, lake.scan(CANDIDATES, ["post_id"]), parts).map(web_urls)


def combine(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    return earlier | later | {name: earlier[name] for name in earlier.keys() & {"fetched_before"}}


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    if not details:
        return []
    counts, before = dict(details["statuses"]), details["fetched_before"]
    if not counts:
        return ["Downloads: no post's photo is an http or https URL"]
    fetched = counts.pop(statuses.FETCHED, 0)
    lines = [f"Downloads: {fetched - before:,} fetched" + (f", {before:,} there already" if before else "")]
    for status, count in counts.items():
        advice = ADVICE.get(status, "the next fetch tries again" if status in statuses.UNSETTLED else "")
        lines.append(f"  {status:<26}{count:>11,}  {advice}".rstrip())
    return lines


def _count(lake: Lake) -> dict[str, int]:
    query = "SELECT status, count(*) AS urls FROM downloads GROUP BY status ORDER BY urls DESC, status"
    return dict(lake.connect().sql(query).fetchall())


if __name__ == "__main__":
    submit(__file__)
