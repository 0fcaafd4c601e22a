"""Google Takeout, photo managers, instaloader when logged in, and HEIC."""

import json
import shutil
from datetime import datetime

import pytest
from PIL import Image

from tagmill.errors import InputError
from tagmill.features.ingest.exports.photo_metadata import read_xmp
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.readers import photos
from tagmill.vision.decoder import decode_photo
from tests.sources.exports.test_photos import add_photos

LONG = "a_very_long_name_that_takeout_has_to_cut_short_"


def add_sidecar(path, **facts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"title": "x", "photoTakenTime": {"timestamp": "1564822800"}} | facts))


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.json"),
        ("a.jpg", "a.jpg.suppl.json"),
        ("a.jpg", "a.jpg..json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a(1).jpg", "a(1).jpg.supplemental-metadata.json"),
        ("a-bearbeitet.jpg", "a.jpg.supplemental-metadata.json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
    ],
)
def test_takeout_finds_each_photos_sidecar(photo, sidecar, read, tmp_path):
    add_photos(tmp_path, f"Coast/{photo}", "Coast/without.jpg")
    add_sidecar(tmp_path / "Coast" / sidecar, description="#crab")
    (tmp_path / "Coast/Metadaten.json").write_text('{"title": "Coast", "description": "#album"}')
    (tmp_path / "print-subscriptions.json").write_text("[]")
    described, other = read(tmp_path).rows
    assert (described.text, described.taken_at) == ("#crab", "1564822800")
    assert (described.image, other.post_id) == (str(tmp_path / "Coast" / photo), "Coast/without")


def test_takeout_in_several_archives_gives_each_photo_once(tagmill, lake, tmp_path):
    first, second = (tmp_path / part / "Takeout/Google Photos" for part in ("1", "2"))
    add_photos(
        first, "Coast/a.jpg", "Coast/a-edited.jpg", "Photos from 2019/a.jpg", "Bin/b.jpg", "Locked/c.jpg"
    )
    for folder in ("Coast", "Photos from 2019"):
        add_sidecar(second / folder / "a.jpg.json", description="#crab")
    add_sidecar(second / "Bin/b.jpg.json", trashed=True)
    add_sidecar(second / "Locked/c.jpg.json", inLockedFolder=True)
    add_sidecar(second / "Coast/film.mp4.json")
    for part in ("1", "2"):
        shutil.make_archive(tmp_path / "download" / f"takeout-00{part}", "zip", tmp_path / part)
    assert tagmill("ingest", tmp_path / "download").status == 0
    [post] = lake.load(POSTS).to_pylist()
    assert (post["post_id"], post["tags"]) == ("1564822800/a.jpg", ["crab"])
    assert lake.load(POST_SUBJECTS)["subject"].to_pylist() == ["Coast"]


def keywords(**lists):
    spaces = {
        "subject": "http://purl.org/dc/elements/1.1/",
        "hierarchicalSubject": "http://ns.adobe.com/lightroom/1.0/",
        "TagsList": "http://www.digikam.org/ns/1.0/",
    }
    items = {name: "".join(f"<r:li>{word}</r:li>" for word in words) for name, words in lists.items()}
    bags = "".join(f'<{name} xmlns="{spaces[name]}"><r:Bag>{items[name]}</r:Bag></{name}>' for name in items)
    rdf = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    return set(
        read_xmp(f'<r:RDF xmlns:r="{rdf}"><r:Description>{bags}</r:Description></r:RDF>'.encode()).tags
    )


def test_darktables_own_tags_go_but_the_owners_of_the_same_name_stay():
    paths = ["darktable|format|raf", "darktable|changed", "changed"]
    assert keywords(subject=["darktable", "format", "raf", "changed"], hierarchicalSubject=paths) == {
        "changed"
    }
    assert keywords(subject=["darktable|exported", "wren"]) == {"wren"}


def test_digikams_paths_give_their_last_level():
    paths = ["places/forest", "bands/AC/DC", "_Digikam_Internal_Tags_/Color Label None"]
    assert keywords(subject=["AC/DC"], TagsList=paths) == {"forest", "AC/DC"}


MEDIA = {"comment_count": 3, "location": {"pk": 9, "lat": 51.5, "lng": -0.25}, "user": {"is_private": True}}


@pytest.mark.parametrize(
    "node",
    [{"caption": "#fog", "comments": 3, "iphone_struct": MEDIA}, {"caption": {"text": "#fog"}} | MEDIA],
    ids=["from a profile", "from a shortcode"],
)
def test_instaloader_when_logged_in(node, read, tmp_path):
    saved = {"node": {"id": "1", "owner": {"id": "7"}} | node, "instaloader": {"node_type": "Post"}}
    (tmp_path / "2024-01-02_03-04-05_UTC.json").write_text(json.dumps(saved))
    [post] = read(tmp_path).rows
    assert (post.text, post.comments, post.private) == ("#fog", 3, True)
    assert (post.latitude, post.longitude) == (51.5, -0.25)


def test_heic_is_read_with_the_extra(read, tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2024:01:02 03:04:05"
    pillow_heif.from_pillow(Image.new("RGB", (64, 48), "red")).save(tmp_path / "a.heic", exif=exif.tobytes())
    assert read(tmp_path).posts["a"].taken_at == datetime(2024, 1, 2, 3, 4, 5)
    picture = decode_photo((tmp_path / "a.heic").read_bytes(), 48)
    assert picture.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)


def test_without_the_extra_heic_is_not_taken_for_a_damaged_photo(read, tmp_path, monkeypatch):
    monkeypatch.setattr(photos, "has_extra", lambda extra: False)
    monkeypatch.setattr(photos, "_formats", lambda: ["JPEG"])
    (tmp_path / "a.heic").write_bytes(data := b"\0\0\0\x18ftypheic" + bytes(20))
    with pytest.raises(InputError, match=r"a.heic is in HEIC format, which needs the \[heic\] extra"):
        read(tmp_path)
    with pytest.raises(InputError, match=r"\[heic\] extra"):
        decode_photo(data, 48)


@pytest.mark.parametrize("content", ['{"photoTakenTime": ', "[" * 100_000], ids=["cut short", "too deep"])
def test_a_damaged_takeout_sidecar_costs_only_its_photo(content, read, tmp_path):
    add_photos(tmp_path, "Coast/a.jpg", "Coast/b.jpg")
    (tmp_path / "Coast/a.jpg.supplemental-metadata.json").write_text(content)
    add_sidecar(tmp_path / "Coast/b.jpg.supplemental-metadata.json", description="#crab")
    damaged, whole = read(tmp_path).rows
    assert damaged.reason.startswith("the file cannot be read")
    assert whole.text == "#crab"
