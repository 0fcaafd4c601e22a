"""How the `labels` job stores its labeller, and how `override` gives it new rules."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from tagmill.features.labels.classes import Naming
from tagmill.features.labels.corrections import Corrections
from tagmill.features.labels.evidence import Lists
from tagmill.features.labels.labeller import Labeller
from tagmill.features.labels.pixels.fit import find_image_model
from tagmill.features.labels.pixels.scores import PixelLabeller
from tagmill.features.labels.spec import CLASSES, JOB, LABELLER_FOLDER, RULES
from tagmill.features.labels.stored.build import Build
from tagmill.features.labels.stored.manifest import (
    FORMAT_VERSION,
    Manifest,
    Rule,
    read_manifests,
    write_manifest,
)
from tagmill.features.labels.stored.owners import write_owner_uses
from tagmill.features.tags.spec import POST_TAG_IDS, VOCABULARY
from tagmill.lake.array_files import NEWEST, new_build
from tagmill.lake.leases import short_lock
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.pipeline.fingerprints import job_settings
from tagmill.settings import Settings
from tagmill.settings.texts import TEXT_SETTINGS


def store_labeller(lake: Lake, config: Settings, labeller: Labeller, naming: Naming, lists: Lists) -> None:
    """As the newest build, which goes live when `labels` is published. It names no post and no owner."""
    folder = new_build(lake.root / LABELLER_FOLDER)
    uses, owners = (column.to_numpy() for column in lake.load(VOCABULARY, ["posts", "owners"]).columns)
    uncorrected = replace(labeller, corrections=Corrections({}))
    Build.of(uncorrected, naming, lists, int(owners.max(initial=0))).write(folder)
    posts = lake.scan(POST_TAG_IDS, ["user_id", "tag_ids", "owner_uses"])
    shards = write_owner_uses(folder, posts, lake.rows(POST_TAG_IDS))
    uses_photos = isinstance(labeller, PixelLabeller)
    with short_lock(lake, "published"):
        manifest = Manifest(
            format=FORMAT_VERSION,
            build=folder.name,
            fitted_at=datetime.now(UTC),
            posts=lake.rows(POSTS),
            single_share=float((uses == 1).sum() / max(uses.sum(), 1)),
            recipe=recipe_digest(lake, config),
            image_model=find_image_model(lake) if uses_photos else "",
            owner_shards=shards,
            rules=_load_rules(lake),
        )
        write_manifest(lake.root, manifest, NEWEST)


def store_rules(lake: Lake) -> None:
    """Give the labeller the lake's rules, which need no fit."""
    with short_lock(lake, "published"):
        rules = _load_rules(lake)
        for pointer, manifest in read_manifests(lake.root):
            if rules != manifest.rules:
                write_manifest(lake.root, msgspec.structs.replace(manifest, rules=rules), pointer)


def recipe_digest(lake: Lake, config: Settings) -> str:
    """Of what the user has chosen for the fit. A list counts by its text, wherever its file is."""
    settings = job_settings(config, JOB)
    settings |= {
        name: sorted(config.texts.get(name, {}).values()) for name in TEXT_SETTINGS if name in settings
    }
    return hashlib.sha256(json.dumps([settings, lake.load(CLASSES).to_pylist()]).encode()).hexdigest()


def _load_rules(lake: Lake) -> list[Rule]:
    return [Rule(**row) for row in lake.load(RULES).to_pylist()]
