"""The photos that nobody has looked at yet: whether `images` leaves them, and what they would cost."""

import pyarrow as pa

from tagmill.features.fetch.spec import CANDIDATES
from tagmill.features.images.spec import DRAFTS, IMAGES, NOT_ANALYSED, NOT_FETCHED, WAITING
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.spark.batches import Batches

USUAL_RATE = 15  # photos a second on two cores
PHOTOS_FOR_A_RATE = 500  # in a smaller run, most of the time goes to loading the model

_MEASURED_RATE = f"""
    SELECT photos / seconds FROM (
        SELECT regexp_extract(details, '"analysed": (\\d+)', 1).nullif('')::BIGINT AS photos, *
        FROM runs WHERE job = 'images'
    ) WHERE photos >= {PHOTOS_FOR_A_RATE} ORDER BY started_at DESC LIMIT 1
"""


def count_waiting(lake: Lake) -> tuple[int, int]:
    """The files, and the URLs that are yet to be fetched."""
    query = f"SELECT count(*) FILTER (is_file), count(*) FILTER (NOT is_file) FROM ({WAITING})"
    return lake.connect().sql(query).fetchall()[0]


def leaves_waiting(lake: Lake, config: Settings) -> bool:
    """Whether the job keeps to the candidates and the photos that it has looked at before."""
    if config.images.analyse == "always":
        return False
    return count_waiting(lake)[0] > _most_unasked(config)


def _most_unasked(config: Settings) -> int:
    return 0 if config.images.analyse == "candidates" else config.images.most_unasked


def has_begun(lake: Lake) -> bool:
    """Whether any photo has been looked at, or chosen for it."""
    return lake.exists(IMAGES) or lake.rows(CANDIDATES) > 0 or any((lake.root / DRAFTS).glob("*"))


def scan_chosen(lake: Lake) -> Batches:
    """The `post_id` of each photo that does not wait."""

    def looked_at(images: pa.Table) -> pa.Table:
        errors = images["error"].fill_null("").to_pylist()
        is_done = [error != NOT_ANALYSED and not error.startswith(NOT_FETCHED) for error in errors]
        return images.select(["post_id"]).filter(pa.array(is_done, pa.bool_()))

    return lake.scan(IMAGES, ["post_id", "error"]).map(looked_at).union(lake.scan(CANDIDATES, ["post_id"]))


def describe_waiting(lake: Lake, config: Settings) -> list[str]:
    """What it costs to look at the photos that a command has left."""
    if config.images.analyse not in ("auto", "candidates"):
        return []
    files, urls = count_waiting(lake)
    if files + urls <= _most_unasked(config):
        return []
    measured = lake.connect().sql(_MEASURED_RATE).fetchall()
    rate = measured[0][0] if measured else USUAL_RATE
    pace = f"{rate:.3g} a second" + (", as this lake last did" if measured else "")
    fetch, downloads = (" --fetch", f", after {urls:,} downloads") if urls else ("", "")
    lines = [
        f"Not looked at: {files + urls:,} photos, whose labels come from their tags alone.",
        f"  `tagmill images{fetch}` looks at them all: about {_duration((files + urls) / rate)} "
        f"at {pace}{downloads}.",
    ]
    if config.images.analyse == "auto" or (urls and not config.fetch.requested):
        lines.append(f"  `tagmill dataset --per-class N{fetch}` looks only at those that it needs.")
    return lines


def _duration(seconds: float) -> str:
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 5_400 else f"{seconds / 3_600:,.0f} hours"
