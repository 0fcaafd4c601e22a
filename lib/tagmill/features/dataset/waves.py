"""With `--per-class`, photos are fetched and analysed in waves, the likeliest by their tags first.

A wave adds rows to `candidates`, runs `fetch`, `images` and `labels`, and counts the set that they would
give. Nothing is published and no photo gets a split until the last wave has ended.
"""

import math
import sys
from collections.abc import Callable, Mapping, Sequence

import pyarrow as pa
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from tagmill.features.dataset.classes import fair_nouns
from tagmill.features.dataset.quotas import OwnerRules
from tagmill.features.dataset.rows import choose_photos
from tagmill.features.fetch.spec import CANDIDATES
from tagmill.features.images.spec import IMAGES, WAITING
from tagmill.features.labels.spec import CLASSES
from tagmill.lake.locks import lease
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.spec.job import Job
from tagmill.spec.registry import JOBS
from tagmill.text.fair_classes import VISUAL_SYNONYMS
from tagmill.text.licences import uses_allowed
from tagmill.vision.siglip import has_vision

FIRST_WAVE = 2  # candidates for each place, as the image evidence drops some
MARGIN = 1.5  # on the candidates that a class's yield so far predicts, as later ones are less likely
MOST_CANDIDATES = 20  # for each place; a class that needs more stays short
SMALLEST_WAVE = 16  # for a class: every wave labels the whole lake again
UNTAGGED_WAVE = 500  # the first wave of photos whose tags give no class; each next one is twice as large

_REACHABLE = f"""
    FROM ({WAITING}) WHERE (is_file OR $fetching) AND ($any_licence OR licence IN (FROM licences))
"""
# An owner's photos beyond the cap come last, as they can enter only in place of the owner's others.
_NEXT_WAVE = f"""
    WITH scored AS (
        SELECT post_id, class, max(kept) AS kept, max(score) AS score
        FROM labels JOIN class_of USING (label) WHERE reason NOT IN ('excluded', 'corrected') OR kept
        GROUP BY ALL
    ), waiting AS (
        SELECT post_id, user_id, class, kept, score, hash(post_id) AS key,
               post_id IN (SELECT post_id FROM splits) AS has_split
        FROM ({_REACHABLE}) JOIN scored USING (post_id) SEMI JOIN wanted USING (class)
        QUALIFY row_number() OVER (PARTITION BY class, image ORDER BY score DESC, post_id) = 1
    ), by_class AS (
        SELECT *, row_number() OVER (PARTITION BY user_id, class ORDER BY score DESC, key) AS owner_rank
        FROM waiting
    ), taken AS (
        SELECT user_id, count(*) AS photos FROM candidates JOIN posts USING (post_id) GROUP BY user_id
    ), by_owner AS (
        SELECT by_class.*, coalesce(photos, 0) - 1 + row_number() OVER (
            PARTITION BY by_class.user_id ORDER BY kept DESC, owner_rank, score DESC, key, class
        ) AS earlier
        FROM by_class LEFT JOIN taken ON by_class.user_id = taken.user_id
    )
    SELECT post_id, class AS label FROM by_owner JOIN wanted USING (class)
    QUALIFY photos >= row_number() OVER (
        PARTITION BY class ORDER BY kept DESC, has_split DESC,
        CASE WHEN user_id IS NOT NULL AND $cap > 0 THEN earlier // $cap ELSE 0 END, score DESC, key
    )
    ORDER BY label, post_id
"""


def look_in_waves(lake: Lake, config: Settings, run: Callable[[Settings, Sequence[Job]], None]) -> Settings:
    """Look at photos until the classes are full. Returns the settings under which no others are looked at."""
    if not config.dataset.per_class or config.images.analyse == "never" or not has_vision():
        return config
    config = replace(config, images=replace(config.images, analyse="candidates"))
    jobs = [JOBS[name] for name in ("fetch", "images", "labels") if name != "fetch" or config.fetch.requested]
    run(config, jobs)
    while len(wave := next_wave(lake, config)):
        [(number,)] = lake.connect().sql("SELECT coalesce(max(wave), 0) + 1 FROM candidates").fetchall()
        print(f"Wave {number}: looking at {len(wave['post_id'].unique()):,} photos", file=sys.stderr)
        before = _count_read(lake)
        with lease(lake, [CANDIDATES]):
            lake.append(CANDIDATES, wave.append_column("wave", pa.repeat(number, len(wave))))
        run(config, jobs)
        if _count_read(lake) == before:  # the network or the disk is down, and the next wave would be larger
            break
    return replace(config, fetch=replace(config.fetch, requested=False))


def next_wave(lake: Lake, config: Settings) -> pa.Table:
    """The `post_id` of each photo to look at next, with the `label` that it may show."""
    settings, db = config.dataset, lake.connect()
    licences = [name for (name,) in db.sql("SELECT DISTINCT licence FROM posts").fetchall() if name]
    allowed = [name for name in licences if settings.licences in uses_allowed(name)]
    db.register("licences", pa.table({"licence": pa.array(allowed, pa.string())}))
    reachable = {"fetching": config.fetch.requested, "any_licence": settings.licences == "any"}
    [(waiting,)] = db.execute(f"SELECT count(*) FROM ({_REACHABLE})", reachable).fetchall()
    if not waiting or not (short := _shortfalls(lake, config, class_of := _class_of_label(lake, config))):
        return CANDIDATES.arrow.empty_table()

    asked = dict(db.sql("SELECT label, count(*) FROM candidates GROUP BY label").fetchall())
    sizes = [wave_size(settings.per_class, short[name], asked.get(name, 0)) for name in short]
    _register(db, "wanted", "class", "photos", dict(zip(short, sizes, strict=True)))
    _register(db, "class_of", "label", "class", class_of)
    cap = FIRST_WAVE * OwnerRules.of(lake, settings).cap
    wave = db.sql(_NEXT_WAVE, params=reachable | {"cap": cap}).to_arrow_table()
    if len(wave) or waiting > config.images.most_unasked:
        return wave
    untagged = (
        f"SELECT post_id, NULL::VARCHAR AS label FROM ({_REACHABLE}) ORDER BY hash(post_id) LIMIT $size"
    )
    return db.sql(untagged, params=reachable | {"size": UNTAGGED_WAVE + asked.get(None, 0)}).to_arrow_table()


def wave_size(per_class: int, shortfall: int, asked: int) -> int:
    """How many more candidates a class gets, which has had `asked` and is still short."""
    if not asked:
        return FIRST_WAVE * shortfall
    predicted = shortfall * asked / max(per_class - shortfall, 1)
    size = max(min(math.ceil(MARGIN * predicted), max(2 * asked, FIRST_WAVE * shortfall)), SMALLEST_WAVE)
    return max(min(size, MOST_CANDIDATES * per_class - asked), 0)


def _count_read(lake: Lake) -> int:
    return lake.connect().sql("SELECT count(*) FROM images WHERE error IS NULL").fetchall()[0][0]


def _class_of_label(lake: Lake, config: Settings) -> dict[str, str]:
    """The class that each label counts for."""
    if named := lake.load(CLASSES)["label"].to_pylist():
        return {name: name for name in named}
    nouns = {noun: noun for noun in fair_nouns(lake, config.dataset)}
    return nouns | {label: noun for label, noun in VISUAL_SYNONYMS.items() if noun in nouns}


def _shortfalls(lake: Lake, config: Settings, class_of: Mapping[str, str]) -> dict[str, int]:
    """By class, for those that the photos looked at so far do not fill."""
    short = dict.fromkeys(class_of.values(), config.dataset.per_class)
    if lake.rows(IMAGES):
        with choose_photos(lake, config.dataset) as (_, classes):
            short |= {row["label"]: row["shortfall"] for row in classes}
    return {name: photos for name, photos in short.items() if photos}


def _register(db: DuckDBPyConnection, name: str, key: str, value: str, rows: Mapping[str, object]) -> None:
    db.register(name, pa.table({key: list(rows), value: list(rows.values())}))
