import csv
import io
import shutil
import struct
import threading
from collections import Counter
from datetime import datetime

import pytest
from PIL import Image

from tagmill.readers.photos import opened
from tests.sources.exports.reading import CASES

KEYWORDS = CASES / "embedded_keywords/input"
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
 exif:DateTimeOriginal="2019-07-04T14:30:00+01:00" exif:GPSLatitude="38,45.0N" exif:GPSLongitude="9,7,30W">
<dc:subject><rdf:Bag><rdf:li>Tram</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def add_photos(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(root / name)


def test_folders_are_subjects_and_keep_equal_names_apart(read, tmp_path):
    add_photos(tmp_path, "1.jpg", "cat/1.jpg", "cat/1.png", "train/dog/1.JPG")
    subjects = {post.post_id: post.subject for post in read(tmp_path).rows}
    assert subjects == {"1": None, "cat/1": "cat", "cat/1.png": "cat", "train/dog/1": "dog"}


def test_a_photo_of_the_same_name_from_another_folder_overwrites_nothing(tagmill, tmp_path):
    add_photos(tmp_path, "may/IMG_1.jpg", "june/IMG_1.jpg")
    assert tagmill("ingest", tmp_path / "may").status == 0
    second = tagmill("ingest", tmp_path / "june")
    assert second.status == 2 and "--id-prefix" in second.err


def test_photos_with_a_table_of_posts_are_its_images(read, tmp_path):
    add_photos(tmp_path, "set/images/1.jpg", "holiday/2.jpg")
    (tmp_path / "set/posts.csv").write_text("image,tags\nimages/1.jpg,cat")
    (tmp_path / "holiday/index.csv").write_text("image,width\n2.jpg,4")
    assert list(read(tmp_path).posts) == ["holiday/2"]


def test_south_and_west_are_negative(read):
    post = read(KEYWORDS / "xmp_only.jpg").posts["xmp_only"]
    assert (post.latitude, post.longitude) == pytest.approx((-33.9, -70.6))


def test_a_sidecar_adds_tags_and_corrects_time_and_place(read, tmp_path):
    shutil.copy(KEYWORDS / "xmp_only.jpg", tmp_path / "a.jpg")
    (tmp_path / "a.xmp").write_text(XMP)
    [post] = read(tmp_path).rows
    assert post.tags[:2] == ["Tram", "Otter"]
    assert (post.taken_at, post.latitude, post.longitude) == (datetime(2019, 7, 4, 14, 30), 38.75, -9.125)


@pytest.mark.parametrize("sidecar", [XMP[:200], '<!DOCTYPE x [<!ENTITY a "aaaa">]><x>&a;</x>'])
def test_a_photo_outlives_its_damaged_sidecar(sidecar, read, tmp_path):
    shutil.copy(KEYWORDS / "IMG_0003.JPG", tmp_path)
    (tmp_path / "IMG_0003.JPG.xmp").write_text(sidecar)
    post, rejected = read(tmp_path).rows
    assert post.tags == ["Łąka", "poppy"]
    assert rejected.reason.startswith("the photo is kept, but its sidecar is damaged")


def test_keywords_are_found_in_webp(read, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.webp", xmp=XMP.encode())
    assert read(tmp_path).posts["a"].tags == ["Tram"]


def test_a_page_saved_as_a_photo_is_rejected(read, tmp_path):
    (tmp_path / "a.jpg").write_text("<html>Not found</html>")
    [row] = read(tmp_path).rows
    assert row.reason == "the file cannot be read: it is not a photo, or its start is damaged"


def test_a_panorama_of_800_megapixels_is_read_and_pillows_guard_restored(read, tmp_path):
    photo, guard = (KEYWORDS / "IMG_0003.JPG").read_bytes(), Image.MAX_IMAGE_PIXELS
    size = photo.index(b"\xff\xc0") + 5
    (tmp_path / "a.jpg").write_bytes(photo[:size] + struct.pack(">HH", 20_000, 40_000) + photo[size + 4 :])
    assert (read(tmp_path).posts["a"].tags, Image.MAX_IMAGE_PIXELS) == (["Łąka", "poppy"], guard)


@pytest.mark.parametrize("name", ["exif", "trips"])
def test_real_cameras_give_the_time_and_place_in_their_index(name, read, real_data):
    found = read(real_data / name)
    index = list(csv.DictReader((real_data / name / "index.csv").read_text().splitlines()))
    assert (len(found.posts), found.rejected) == (len(index), [])
    for photo in index:
        post = found.posts[photo["image"].rpartition(".")[0]]
        assert (f"{post.taken_at:%Y:%m:%d %H:%M:%S}" if post.taken_at else "") == photo["taken"]
        place = (float(photo["lat"]), float(photo["lon"])) if photo["lat"] else (None, None)
        assert (post.latitude, post.longitude) == pytest.approx(place, abs=1e-6)


def test_real_class_folders_become_subjects(read, real_data):
    subjects = Counter(post.subject for post in read(real_data / "flowers").posts.values())
    assert subjects == dict.fromkeys(["daisy", "dandelion", "roses", "sunflowers", "tulips"], 300)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_iptc_keywords_that_do_not_state_their_encoding(encoding, read, tmp_path):
    add_photos(tmp_path, "a.jpg")
    keyword = "café".encode(encoding)
    record = b"\x1c\x02\x19" + struct.pack(">H", len(keyword)) + keyword
    block = b"Photoshop 3.0\0" + b"8BIM\x04\x04\0\0" + struct.pack(">I", len(record)) + record
    jpeg = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(
        jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:]
    )
    assert read(tmp_path).posts["a"].tags == ["café"]


def test_threads_that_open_photos_leave_pillows_limit_as_it_was(monkeypatch):
    """The second starts while the first is reading a header, and ends after it."""
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000_000)
    photo, second_is_reading = (KEYWORDS / "IMG_0003.JPG").read_bytes(), threading.Event()

    class Second(io.BytesIO):
        def read(self, *size):
            second_is_reading.set()
            first.join()
            return super().read(*size)

    class First(io.BytesIO):
        def read(self, *size):
            if second.ident is None:
                second.start()
                second_is_reading.wait(0.2)
            return super().read(*size)

    def open_and_close(file):
        with opened(file):
            pass

    first, second = (threading.Thread(target=open_and_close, args=[kind(photo)]) for kind in (First, Second))
    first.start()
    first.join()
    second.join()
    assert Image.MAX_IMAGE_PIXELS == 10_000_000
