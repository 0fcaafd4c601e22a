"""Read files of posts into the lake. Repeating it changes nothing, and newer data wins.

features/ingest/__init__.py describes the steps from a file to a row of `posts`.
"""

from typing import Any

from tagmill.cli import submit
from tagmill.features.ingest.plan import plan_frame, plan_reading
from tagmill.features.ingest.quality import find_refusal
from tagmill.features.ingest.spec import KEPT_IDS, PRIVACY_MARKS
from tagmill.features.ingest.staged_input import stage_input
from tagmill.features.ingest.takedowns import absent_posts, describe_nearest, refuse_other_prefix
from tagmill.features.ingest.understanding import Details
from tagmill.features.ingest.upsert import upsert
from tagmill.features.ingest.upsert.former_ids import with_former_ids
from tagmill.features.ingest.upsert.made_ids import EarlierIds, with_final_ids
from tagmill.features.ingest.upsert.marks import list_hashes
from tagmill.features.ingest.upsert.privacy import compare_marks, noting_withdrawn
from tagmill.features.ingest.upsert.stored import stored_rows
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.ingest_options import values_used
from tagmill.lake.maintenance import clear_archives
from tagmill.lake.publications import publish
from tagmill.lake.staging import staging_folder
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGOTTEN, POSTS
from tagmill.pipeline.removal.withdrawal import restore, withdraw
from tagmill.settings import Settings

NOTES = {
    "rejected": "Unreadable rows: {:,}; see the rejected_rows table",
    "unread_values": "Values left empty, as they cannot be read: {:,}; their posts are kept",
    "withdrawn": "Posts removed, as they are now private: {:,}; results that showed them are gone too",
    "marked_private": "Rows left out, as their posts were marked private or taken down: {:,}",
    "outdated": "Posts not changed, as the lake has newer data: {:,}",
    "ignored_files": "Files of no known format, passed over: {:,}",
    "not_found": "Posts in the takedown list that are not in the lake: {:,}; they will stay out",
}
_OTHER_ORDER = {"dmy": "mdy", "mdy": "dmy"}


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    """Upsert posts by id. An input that is refused writes nothing but its privacy marks."""
    settings, forgotten = config.ingest, Forgotten.from_table(lake.load(FORGOTTEN))
    try:
        plan = plan_frame(config.frame, settings) if config.frame else plan_reading(settings, lake.root)
        with staging_folder(lake.root, "ingest") as folder:
            incoming, spark = stage_input(lake, plan, settings, forgotten, folder)
            older_marks = list_hashes(stored_rows(lake, PRIVACY_MARKS), "hashes_source", spark)
            other_order = _OTHER_ORDER.get(settings.date_order)
            is_misread = other_order and other_order in values_used(lake, "ingest.date_order")
            misread = stored_rows(lake, POSTS) if is_misread else None
            earlier = EarlierIds(stored_rows(lake, KEPT_IDS), forgotten, older_marks, misread)
            incoming = with_final_ids(incoming, settings.id_prefix, earlier, folder, spark)
            incoming = with_former_ids(lake, incoming, earlier, folder, spark)

            refusal = find_refusal(incoming, plan, config)
            privacy = compare_marks(lake, incoming, older_marks, bool(refusal), spark)
            if privacy.new_marks is not None:
                lake.replace(PRIVACY_MARKS, privacy.new_marks)
                publish(lake, [PRIVACY_MARKS])  # from now on, their loss is noticed
            withdraw(lake, privacy.withdrawn + privacy.newly_marked)
            absent = absent_posts(lake, privacy.missed, forgotten)
            with noting_withdrawn(len(privacy.withdrawn)):
                if refusal:
                    raise refusal
                refuse_other_prefix(lake, absent, settings.id_prefix)
            counts = upsert(lake, incoming, privacy, settings, forgotten, spark)
    finally:
        clear_archives(lake)
    restore(lake)

    details = {name: counts[name] for name in ("added", "updated", "unchanged", "rejected")}
    details["left_out"] = counts["private"] + counts["forgotten"] + counts["excluded"]
    notes = {name: counts[name] for name in ("repeated", "outdated", "marked_private")}
    notes |= {
        "withdrawn": len(privacy.withdrawn),
        "unread_values": incoming.counts["unread_values"],
        "ignored_files": len(plan.ignored),
        "not_found": len(absent),
    }
    summary = Details(details | {name: count for name, count in notes.items() if count})
    summary.understanding, summary.near_ids = incoming.understanding, describe_nearest(lake, absent)
    return summary


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    names = [name for name in ("updated", "unchanged", "repeated", "left_out") if details.get(name)]
    counts = ", ".join(f"{details[name]:,} {name.replace('_', ' ')}" for name in ["added", *names])
    return [
        f"Posts: {counts}",
        *(note.format(details[name]) for name, note in NOTES.items() if details.get(name)),
        *([*details.near_ids, *details.understanding.lines()] if isinstance(details, Details) else ()),
    ]


if __name__ == "__main__":
    submit(__file__)
