"""Take images from the pages that posts link to, and drop the pages that no post links to any more."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.batches import count_tasks, map_with, regroup
from tagmill.events.gathering import by
from tagmill.events.pages import find_links, page_keys
from tagmill.events.saved import SavedPages
from tagmill.events.visiting import SAVED, Visit, analyse_files, image_rows, visit_live, visit_saved
from tagmill.fetching import statuses
from tagmill.fetching.client import Fetcher
from tagmill.jobs import submit
from tagmill.jobs.declared.fetch import is_requested
from tagmill.jobs.events import named_events, posts_by_event
from tagmill.lake.events import PAGE_IMAGES, PAGES
from tagmill.lake.images import IMAGES
from tagmill.lake.inputs import POSTS
from tagmill.lake.records import read_record
from tagmill.lake.results import RUNS
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.vision.analysis import Analysis
from tagmill.vision.siglip import require_vision

PAGES_AT_ONCE = 100  # the driver holds their images, and a killed run loses no more
IMAGES_WORTH_A_TASK = 32


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    saved, fetching = _saved_pages(lake, config), is_requested(lake, config)
    files = saved.by_key() if saved else {}
    known = {row["page"]: row for row in lake.load(PAGES).to_pylist()}
    if not (files or known or fetching):
        return {"saved_pages": 0} if saved else {}
    linked = _linked(lake, [*files, *page_keys(pa.array(known, pa.string())).to_pylist()])
    # A killed run can leave a page's images without its row in `pages`.
    _remove(
        lake, set(lake.load(PAGE_IMAGES, ["page"])["page"].to_pylist()).union(known) - (known.keys() & linked)
    )

    with Fetcher(config.fetch) if fetching else nullcontext() as fetcher:
        side, visits = config.events.min_side, dict[str, Callable[[], Visit]]()
        if fetcher:
            for link in _most_linked(lake, config):
                if link not in known or known[link]["status"] in statuses.UNSETTLED or config.fetch.again:
                    visits[link] = partial(visit_live, link, fetcher, side)
        for link, key in linked.items():
            if saved and key in files:
                visits[link] = partial(visit_saved, link, files[key], saved, fetcher, side)
        if visits:
            _visit(lake, config, [visits[link] for link in sorted(visits)], known)

    with lake.connect() as db:
        pages = db.sql("SELECT status, count(*) FROM pages GROUP BY 1 ORDER BY 2 DESC, 1").fetchall()
        reasons = "SELECT coalesce(reason, 'taken'), count(*) FROM page_images GROUP BY 1 ORDER BY 2 DESC, 1"
        details = {"pages": dict(pages), "images": dict(db.sql(reasons).fetchall())}
    return details | ({"saved_pages": len(set(files.values()))} if saved else {})


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    lines = [
        f"{title}: {', '.join(f'{count:,} {name}' for name, count in details[key].items())}"
        for key, title in (("pages", "Linked pages"), ("images", "Their images"))
        if details.get(key)
    ]
    if "saved_pages" in details and not details.get("pages", {}).get(SAVED):
        lines.append(
            f"No post links to any of the {details['saved_pages']:,} saved pages. "
            "Put a pages.csv with the columns url and file among them."
        )
    return lines


def watch(lake: Lake, config: Settings) -> list[Any]:
    """The saved files. A request to fetch always runs the job."""
    saved = _saved_pages(lake, config)
    return [saved and saved.stamps(), is_requested(lake, config) and str(lake.version(RUNS))]


def _saved_pages(lake: Lake, config: Settings) -> SavedPages | None:
    wanted = config.events.pages and not read_record(lake, "forgetting")
    return SavedPages(config.events.pages, lake.root) if wanted else None


def _linked(lake: Lake, keys: list[str]) -> dict[str, str]:
    """The links to the pages that have these keys, each with its key."""

    def matching(posts: pa.Table, wanted: pa.Array) -> dict[str, str]:
        links = pc.unique(find_links(posts)["page"])
        found = pa.table({"link": links, "key": page_keys(links)}).filter(pc.field("key").isin(wanted))
        return dict(zip(*found.to_pydict().values(), strict=True))

    found = map_with(lake.scan(POSTS, ["text"]), matching, pa.array(keys, pa.string())).collect()
    return {link: key for some in found for link, key in some.items()}


def _most_linked(lake: Lake, config: Settings) -> set[str]:
    """Each event's pages, by how many owners link to them."""
    named, most = named_events(config), config.events.most_pages

    def top(links: pa.Table) -> Iterable[str]:
        owners = links.group_by(["event", "page"]).aggregate([("owner", "count_distinct")])
        taken = Counter[str]()
        for row in owners.sort_by(
            [("owner_count_distinct", "descending"), ("page", "ascending")]
        ).to_pylist():
            taken[row["event"]] += 1
            if taken[row["event"]] <= most and (not named or row["event"] in named):
                yield row["page"]

    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    with posts_by_event(lake, config, parts) as (posts, _):
        links = posts.map(lambda rows: find_links(rows, ["event", "owner"]))
        return set(regroup(links, by("event"), parts).flatMap(top).collect())


def _visit(lake: Lake, config: Settings, visits: list[Callable[[], Visit]], known: dict[str, Any]) -> None:
    """The driver reads and fetches, so each host's limits hold and tasks need not see the saved pages."""
    require_vision()
    analysis, spark = Analysis.of(config.images.model), lake.spark.sparkContext
    for start in range(0, len(visits), PAGES_AT_ONCE):
        with ThreadPoolExecutor(config.fetch.threads) as threads:
            done = list(threads.map(lambda visit: visit(), visits[start : start + PAGES_AT_ONCE]))
        digests = {visit.page: visit.digest(analysis.name) for visit in done}
        new = [visit for visit in done if digests[visit.page] != known.get(visit.page, {}).get("digest")]
        files = sorted({image.data for visit in new for image in visit.images if image.data})
        tasks = max(1, min(spark.defaultParallelism, len(files) // IMAGES_WORTH_A_TASK))
        shares = spark.parallelize([files[task::tasks] for task in range(tasks)], tasks).filter(bool)
        rows = map_with(shares, partial(analyse_files, IMAGES.arrow), analysis).flatMap(iter).collect()
        analysed = {row["content"]: row for row in rows}

        _remove(lake, known.keys() & {visit.page for visit in new})
        images = [row for visit in new for row in image_rows(visit, analysed)]
        pages = [{"page": visit.page, "status": visit.status, "digest": digests[visit.page]} for visit in new]
        lake.append(PAGE_IMAGES, pa.Table.from_pylist(images, PAGE_IMAGES.arrow))
        lake.append(PAGES, pa.Table.from_pylist(pages, PAGES.arrow))


def _remove(lake: Lake, pages: set[str]) -> None:
    if pages:
        gone = pa.array(pages, pa.string())
        for table in (PAGES, PAGE_IMAGES):
            lake.replace(table, lake.scan(table).map(lambda rows: rows.filter(~pc.field("page").isin(gone))))


if __name__ == "__main__":
    submit("events")
