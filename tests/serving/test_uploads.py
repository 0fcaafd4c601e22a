"""A new photo, through the API and on its page."""

import json
import shutil
from base64 import b64encode

import pyarrow as pa
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.serving.schemas import PHOTO_BYTES
from tagmill.serving.uploads import face_tags
from tagmill.vision.siglip import has_vision
from tests.corpora import query
from tests.pictures import portraits
from tests.serving.browsing import browser, visit  # noqa: F401
from tests.serving.lakes import HOSTILE, fill, save_photo


@pytest.fixture
def photo(tmp_path):
    save_photo(tmp_path / "new.jpg")
    return tmp_path / "new.jpg"


@pytest.fixture
def no_model(config):
    return replace(config, images=replace(config.images, model=""))


def encoded(data):
    return b64encode(data).decode()


def files_of(lake):
    return {file for file in lake.root.rglob("*") if file.is_file()}


def test_the_tags_for_faces_are_mcparlanes():
    one = ["person", "man", "woman", "girl", "boy"]
    assert [face_tags(faces) for faces in (0, 1, 2)] == [[], one, [*one, "people", "group"]]


def test_a_photo_is_stored_only_when_saved_and_leaves_with_forget(
    serve, lake, no_model, photo, tagmill, tmp_path
):
    fill(lake, posts=[{"post_id": "a", "tags": ["fair"]}])
    site, sent = serve(no_model), encoded(photo.read_bytes())
    before = files_of(lake)
    seen = site.post("upload", photo=sent)
    assert (seen["contexts"]["orientation"], seen["seen_tags"], files_of(lake)) == ("landscape", [], before)

    post = site.post("posts", photo=sent, tags=["#Fair", "pie", "fair"], user_id="ann")["post_id"]
    assert site.post("posts", photo=sent, tags=["fair", "tent"])["post_id"] == post
    shown = site.get("post", id=post)
    assert (shown["user_id"], shown["tags"], shown["added_tags"]) == ("ann", ["fair", "pie"], ["tent"])
    assert site.get("event", name="fair")["posts"] == 2
    assert site.request("GET", f"/photo?id={post}").status == 200

    moved = Lake(shutil.copytree(lake.root, tmp_path / "moved"), no_model.spark)
    [(file,)] = query(moved, "SELECT image FROM posts WHERE image NOT NULL")
    assert file.startswith(str(moved.root)) and (moved.root / file).read_bytes() == photo.read_bytes()

    assert tagmill("forget", "--user", "ann").status == 0
    assert not list(lake.root.rglob("*.jpeg"))
    assert "must stay out" in site.post("posts", 400, photo=sent)["error"]


def test_a_photo_of_a_private_account_is_refused(serve, lake, no_model, photo, tagmill, tmp_path):
    users = [{"id": "7", "username": "ann", "protected": True}, {"id": "8", "username": "bob"}]
    tweets = [{"id": f"10{user['id']}", "author_id": user["id"], "text": "#fair"} for user in users]
    (tmp_path / "tweets.json").write_text(json.dumps({"data": tweets, "includes": {"users": users}}))
    assert tagmill("ingest", tmp_path / "tweets.json").status == 0
    site, sent = serve(no_model), encoded(photo.read_bytes())
    assert site.stored("SELECT user_id FROM posts") == [("8",)]
    assert "marked private" in site.post("posts", 400, photo=sent, user_id="7")["error"]
    assert not list(lake.root.rglob("*.jpeg"))
    site.post("posts", photo=sent, user_id="8")


def test_what_cannot_be_saved_is_refused_with_its_cause(serve, lake, no_model, photo):
    fill(lake, posts=[{"post_id": "a"}])
    site, whole = serve(no_model), photo.read_bytes()
    for route in ("upload", "posts"):
        for data in (b"", b"<svg/>", whole[: len(whole) // 2]):
            assert "cannot be read as a photo" in site.post(route, 400, photo=encoded(data))["error"]
    for route in ("upload", "posts", "search", "label", "annotate"):
        assert "20 MiB" in site.post(route, 413, photo=encoded(bytes(PHOTO_BYTES + 1)))["error"]
    assert "control characters" in site.post("posts", 400, photo=encoded(whole), tags=["a\0"])["error"]
    lake.append(POSTS, pa.Table.from_pylist([{"post_id": "unpublished"}], POSTS.arrow))
    assert "waits to be published" in site.post("posts", 503, photo=encoded(whole))["error"]
    assert site.stored("SELECT post_id FROM posts") == [("a",)]
    assert not (lake.root / "_archives").exists()


@pytest.mark.skipif(not has_vision(), reason="needs the [vision] extra")
def test_a_new_photo_is_tagged_from_every_source(site, visit, tmp_path):  # noqa: F811
    portraits(2).save(tmp_path / "two.png")
    page = visit(site, "/events", name="sea")
    page.get_by_role("link", name="Tag a new photo").click()
    page.set_input_files("#file", tmp_path / "two.png")
    expect(page.locator("#faces h2")).to_have_text("It has 2 faces", timeout=300_000)
    assert page.evaluate("document.querySelector('.stage img').decode().then(() => true)")
    assert {"portrait", "person"} & set(page.locator("#seen .chip").all_text_contents())
    assert {"waves", "surf"} & set(page.locator("#going-with .chip").all_text_contents())
    lent = page.locator("#related .chip").first
    for source, word in [("faces", "group"), ("event-tags", "regatta"), ("message", "yacht")]:
        page.locator(f"#{source}").get_by_text(word).click()
    lent.click()
    page.fill("#owner", "ann")
    page.fill("#tag", "navy")
    tags = ["group", "regatta", "yacht", lent.text_content()]
    expect(page.locator("#tags button")).to_have_text(tags)
    uploads = "SELECT user_id, tags FROM posts WHERE post_id LIKE 'upload-%'"
    assert site.stored(uploads) == []

    page.click("#save")
    expect(page.locator("#post-id")).to_be_visible()
    assert site.stored(uploads) == [("ann", ["sea", *tags, "navy"])]


def test_the_page_names_a_wrong_file_and_starts_an_empty_lake(serve, lake, no_model, visit, photo):  # noqa: F811
    fill(lake, posts=[])
    site = serve(no_model)
    page = visit(site, "/upload", event=HOSTILE)
    expect(page.locator("main")).to_contain_text("Up to 20 MiB")
    for content, cause in [(bytes(PHOTO_BYTES + 1), "too large"), (b"notes", "cannot be read as a photo")]:
        photo.with_name("wrong.jpg").write_bytes(content)
        page.set_input_files("#file", photo.with_name("wrong.jpg"))
        expect(page.locator("#upload-status")).to_contain_text(cause)
        expect(page.locator("#save")).to_be_disabled()
    page.set_input_files("#file", photo)
    expect(page.locator("main")).to_contain_text(f"knows nothing of #{HOSTILE}")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("#save")
    expect(page.locator("#tags a")).to_have_text([HOSTILE])
