"""A new photo: what its pixels suggest, which stores nothing, and saving it as a post."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from importlib.resources import files

import numpy as np
import pyarrow as pa

from tagmill.errors import InputError
from tagmill.features.images.spec import IMAGES
from tagmill.features.ingest.spec import PRIVACY_MARKS
from tagmill.features.ingest.upsert.marks import hash_ids, hash_owner_ids
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.publications import publish, published
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGOTTEN, HIDDEN_ROWS, POSTS
from tagmill.locations import is_local, write_whole
from tagmill.serving import commits
from tagmill.serving.editors import EDITORS, checked
from tagmill.serving.errors import HttpError
from tagmill.serving.live import LiveLake
from tagmill.serving.photos import draw
from tagmill.serving.review import list_labels
from tagmill.serving.schemas import NewPost, TagEdit, Upload
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.serving.suggestions import classes_of
from tagmill.text.builtin_lists import listed
from tagmill.text.entries import VISIBLE
from tagmill.text.hashtags import normalise
from tagmill.vision.analysis import Analysis
from tagmill.vision.contexts import classify
from tagmill.vision.decoder import BrokenPhoto, decode_photo, open_photo
from tagmill.vision.siglip import has_vision, load_siglip

# McParlane's tags for a photo with a face, and the further ones for several.
ONE_FACE, SEVERAL_FACES = ("person", "man", "woman", "girl", "boy"), ("people", "group")
SEEN, LAKE_LABELS = 8, 256  # tags that the model suggests, and the lake's labels that it chooses among
SCORE_RANGE = 4  # in logits: a word that fits the photo less than the best by this much is left out

# Among the archives' photos, which move with the lake and are deleted with their posts.
_FOLDER = "_archives/uploads-0000000000000000"


def describe(live: LiveLake, upload: Upload) -> Row:
    snapshot = live.view.snapshot
    _check(upload.photo)
    settings = snapshot.config.images
    analysis = Analysis.of(settings.model if has_vision() else "", settings.face_model)
    measured = pa.Table.from_pylist(list(analysis.analyse([({}, upload.photo)])), IMAGES.arrow)
    [photo] = classify(measured.drop_columns(["kind", "contexts"]), analysis.classifier).to_pylist()
    return {
        "preview": draw(upload.photo, "large"),
        "contexts": classes_of(photo, live.index.suggester),
        "embedding": photo["embedding"],
        "faces": photo["faces"],
        "face_tags": face_tags(photo["faces"] or 0),
        "seen_tags": _seen_tags(snapshot, photo["embedding"]) if photo["embedding"] else [],
    }


def face_tags(faces: int) -> list[str]:
    if not faces:
        return []
    return [*ONE_FACE, *SEVERAL_FACES] if faces > 1 else list(ONE_FACE)


def save(live: LiveLake, post: NewPost) -> Row:
    """The id comes from the file, so saving it again only adds the tags that are new."""
    suffix, key = _check(post.photo), hashlib.sha256(post.photo).hexdigest()[:16]
    tags = list(dict.fromkeys(checked(normalise(tag), "tag") for tag in post.tags))
    row: Row = {"post_id": f"upload-{key}", "user_id": post.user_id, "tags": tags}
    lake = live.lake
    with commits.holding(live, POSTS):
        snapshot = live.refresh().snapshot
        if is_new := not snapshot.select("SELECT 1 FROM posts WHERE post_id = ?", row["post_id"]):
            _require_admitted(lake, row)
            root = lake.root.resolve() if is_local(lake.root) else lake.root
            write_whole(file := root / _FOLDER / f"{key}.{suffix}", post.photo)
            row |= {"image": str(file), "uploaded_at": datetime.now(UTC)}
            lake.append(POSTS, pa.Table.from_pylist([row], POSTS.arrow))
            publish(lake, [POSTS])
    if is_new:
        live.refresh()
    elif tags:
        [outcome] = commits.commit(
            live, EDITORS["added_tags"], [[TagEdit(row["post_id"], tag) for tag in tags]]
        )
        if isinstance(outcome, Exception):
            raise outcome
    return {"post_id": row["post_id"]}


def _check(photo: bytes) -> str:
    """Refuse what cannot be read. Returns the name of its format."""
    try:
        decode_photo(photo, 1)
        with open_photo(photo) as file:
            return str(file.format).lower()
    except BrokenPhoto as error:
        raise InputError(f"This file cannot be read as a photo: {error}.") from None


def _require_admitted(lake: Lake, row: Row) -> None:
    if lake.fingerprint(POSTS) != published(lake).fingerprint(POSTS):
        raise HttpError(
            503, "Nothing was stored, as an ingest waits to be published. Try again after `tagmill publish`."
        )
    post = pa.Table.from_pylist([row], POSTS.arrow)
    marks = lake.load(PRIVACY_MARKS, ["id_hash"])["id_hash"].to_numpy()
    if (
        Forgotten.from_table(lake.load(FORGOTTEN)).covers(post)[0]
        or hash_ids(post)[0] in marks
        or row["post_id"] in lake.load(HIDDEN_ROWS, ["post_id"])["post_id"].to_pylist()
    ):
        raise InputError("This photo or its owner was removed from the lake, and must stay out.")
    # An upload has no site and no `updated_at`, so every mark of its owner holds against it.
    if row["user_id"] and hash_owner_ids(post["user_id"])[0] in marks:
        raise InputError(f"The account of {row['user_id']} is marked private, so its photos must stay out.")


def _seen_tags(snapshot: Snapshot, embedding: list[float]) -> list[str]:
    words, vectors = _candidates(snapshot)
    logits = vectors @ embedding
    best = np.argsort(-logits, kind="stable")[:SEEN]
    return [words[word].replace(" ", "") for word in best if logits[word] > logits.max() - SCORE_RANGE]


@cached_per_snapshot(1)
def _candidates(snapshot: Snapshot) -> tuple[list[str], np.ndarray]:
    """Everyday words and the lake's commonest visible labels, with their vectors times the scale."""
    things = (files("tagmill.serving") / "things.txt").read_text("utf-8").splitlines()
    words = {*listed("seen"), *", ".join(things).split(", ")}
    with suppress(HttpError):  # it has no labels yet
        labels = pa.array([row["label"] for row in list_labels(snapshot)[:LAKE_LABELS]], pa.string())
        reader = snapshot.naming.reader
        is_visible = reader.read(labels)["visibility"].fill_null(0).to_numpy() >= VISIBLE
        words.update(labels.filter(pa.array(is_visible & ~reader.are_sensitive(labels))).to_pylist())
    model, in_order = load_siglip(snapshot.config.images.model), sorted(words)
    return in_order, model.scale * model.embed_texts([f"a photo of {word}." for word in in_order])
