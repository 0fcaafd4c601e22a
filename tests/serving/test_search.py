"""Search on lakes that are filled by hand. A text's vector here is the sum of an axis for each word."""

import base64
import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tagmill.errors import InputError
from tagmill.lake.publications import published
from tagmill.serving.search import search_posts
from tagmill.serving.search.photo_index import PhotoIndex
from tagmill.serving.snapshot import Snapshot
from tagmill.serving.view import View
from tagmill.vision.siglip import has_vision
from tests.serving.browsing import browser, visit  # noqa: F401
from tests.serving.lakes import fill

AXES = ["dog", "cat", "sailboat", "grass"]


def vector(text):
    sums = np.array([axis in text for axis in AXES], np.float32) + 0.01
    return sums / np.linalg.norm(sums)


def label(post, name, score=0.9, reason="describes the photo"):
    kept = reason == "describes the photo"
    return {"post_id": post, "label": name, "origin": "owner", "score": score, "kept": kept, "reason": reason}


@pytest.fixture
def find(lake, config):
    def find(words="", **options):
        shown = published(lake)
        return search_posts(View(Snapshot(shown, config)).with_edits_of(shown), words, **options)

    return find


def ids(found):
    return [post["post_id"] for post in found.posts]


def fill_labels(lake, labels, **tables):
    posts = {row["post_id"] for row in labels + tables.get("images", [])}
    fill(lake, posts=[{"post_id": post, "tags": []} for post in sorted(posts)], labels=labels, **tables)


@pytest.fixture
def tagged(lake):
    posts = {
        "both": ["dog", "cat"],
        "beach": ["dog", "beach"],
        "cat": ["cat"],
        "snack": ["hot dog"],
        "pony": ["horse", "white"],
        "crow": ["bird", "black"],
        "thrush": ["blackbird"],
    }
    labels = [label(post, name) for post, names in posts.items() for name in names]
    labels += [label("town", "whitehorse", 0, "place"), label("city", "newyork", 0, "place")]
    labels += [label("wrong", "dog", 0.3, "another sense"), label("maybe", "dog", 0.1, "not sure enough")]
    fill_labels(lake, labels)


def test_words_phrases_stop_words_and_exclusions(tagged, find):
    expected = {
        "Dogs": ["beach", "both"],
        "a dog on the beach": ["beach"],
        "dog -cat": ["beach"],
        "-cats, dog": ["beach"],
        "hot dog": ["snack"],
        'dog -"hot dog"': ["beach", "both"],
        "white horse": ["pony"],
        "#whitehorse": ["town"],
        "New York": ["city"],
        "black bird": ["crow", "thrush"],
        "zebra": [],
        "perro -gato": ["beach"],
        "un perro en la playa": ["beach"],
    }
    assert {words: ids(find(words)) for words in expected} == expected


def test_the_count_is_of_all_matches_and_some_words_do_only_where_no_post_has_all(tagged, find):
    assert (find("dog", count=1).total, find("dog cat").is_partial) == (2, False)
    found = find("horse zebra")
    assert (found.posts, found.is_partial) == ([{"post_id": "pony", "score": 0.45}], True)


@pytest.mark.parametrize("words", ["", "the", "-cat", '"" -', "on the"])
def test_a_query_without_a_word_is_refused(tagged, find, words):
    with pytest.raises(InputError, match="no word to search for"):
        find(words)


def test_the_command_takes_a_word_with_a_minus_for_no_option(tagged, tagmill):
    printed = tagmill("search", "dog", "-kitten", "-horse", "-cat", "-hot dog", "-k5", "--format", "json")
    assert [row["post_id"] for row in printed.rows] == ["beach"]
    assert "1 of 1 posts. Read as: dog, not kitten, not horse, not cat, not hot dog." in printed.err


@pytest.mark.parametrize(("method", "score"), [("default", 0.9), ("topics", 0.5)])
def test_a_word_finds_its_class_and_a_refused_label_finds_nothing(lake, find, method, score):
    fill_labels(
        lake,
        [label("a", "Pets"), label("b", "Pets", 0, "stop list"), label("c", "Pets")],
        overrides=[{"post_id": "c", "label": "Pets", "kept": False}],
        classes=[{"label": "Pets", "aliases": ["dog"], "exclusions": []}],
        vocabulary=[{"tag": "dogs", "tag_id": 0, "owners": 1, "labels": ["dog"]}],
        tag_labels=[{"tag": "dogs", "label": "Pets"}],
        topics=[{"subject": "dog", "topic_id": 0, "word": "dog", "weight": 1.0}],
        word_vectors=[{"word": "dog", "vector": [1.0, 0.0]}, {"word": "puppy", "vector": [0.6, 0.8]}],
    )
    assert find("dogs", method=method).posts == [{"post_id": "a", "score": score}]


def picture(seed, mirrored=False):
    noise = Image.fromarray(np.random.default_rng(seed).integers(256, size=(24, 32, 3), dtype=np.uint8))
    photo = noise.resize((192, 144), Image.Resampling.BICUBIC)
    (photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else photo).save(
        file := io.BytesIO(), "JPEG"
    )
    return file.getvalue()


@pytest.fixture
def embedded(lake, monkeypatch):
    if not has_vision():
        pytest.skip("needs the vision extra")
    model = SimpleNamespace(
        scale=12.0,
        bias=-12.0,
        embed_texts=lambda texts: np.stack(list(map(vector, texts))),
        embed_photos=lambda photos: np.stack([vector("dog")] * len(photos)),
    )
    monkeypatch.setattr("tagmill.serving.search.by_photos.load_siglip", {"the lake's": model}.get)
    monkeypatch.setattr("tagmill.vision.analysis.load_siglip", {"the lake's": model}.get)
    classifier = SimpleNamespace(may_show_people=lambda embeddings: [False] * len(embeddings))
    monkeypatch.setattr("tagmill.vision.analysis.ZeroShotClassifier.of", lambda _: classifier)
    shown = {
        "tagged": "dog grass",
        "untagged": "dog",
        "refused": "dog",
        "both": "dog cat",
        "boat": "sailboat",
    }
    images = [
        {"post_id": post, "embedding": vector(text), "duplicate_group": post, "thumbnail": picture(seed)}
        for seed, (post, text) in enumerate(shown.items())
    ]
    images.append(images[0] | {"post_id": "crop", "embedding": vector("grass")})
    images = [row | {"model": "the lake's", "kind": "photo", "image": "gone.jpg"} for row in images]
    images += [{"post_id": "broken"}, images[1] | {"post_id": "blank", "kind": "placeholder"}]
    overrides = [{"post_id": "refused", "label": "dog", "kept": False}]
    fill_labels(lake, [label("tagged", "dog"), label("no photo", "dog")], images=images, overrides=overrides)


def test_photos_are_found_by_any_text_and_a_verdict_outranks_them(embedded, find):
    assert ids(find("sailboat")) == ["boat"]
    assert ids(find("perro")) == ids(find("dog"))
    assert ids(find("dog")) == ["tagged", "untagged", "no photo", "both"]
    assert ids(find("dog -cat")) == ["tagged", "untagged", "no photo"]
    assert ids(find("dog", method="tags")) == ["no photo", "tagged"]
    assert ids(find("dog", method="photos")) == ["refused", "untagged", "both", "tagged"]


def test_a_photo_finds_its_copies_and_then_similar_ones(embedded, find):
    found = find(like="tagged").posts
    assert [(post["post_id"], post["copy"]) for post in found] == [
        *[("crop", True), ("refused", False), ("untagged", False)]
    ]
    assert ids(find("cat", like="untagged")) == ["both"]
    by_file = find(photo=picture(0, mirrored=True)).posts
    assert [post["post_id"] for post in by_file if post["copy"]] == ["tagged", "crop"]
    with pytest.raises(InputError, match="has no embedded photo"):
        find(like="broken")


def test_a_photo_that_turns_private_is_not_found(embedded, serve, tagmill, tmp_path):
    site = serve()
    assert site.get("search", q="sailboat")["total"] == 1
    (tmp_path / "private.csv").write_text("post_id,private\nboat,yes\n")
    assert tagmill("ingest", tmp_path / "private.csv").status == 0
    site.live.refresh()
    assert site.get("search", q="sailboat")["total"] == 0


def test_the_page_counts_ends_and_searches_by_a_photo(embedded, serve, visit, tmp_path):  # noqa: F811
    site = serve()
    assert "cannot be read" in site.post("search", 400, photo=base64.b64encode(b"no photo").decode())["error"]
    page = visit(site, "/search", q="dog -cat")
    expect(page.locator("#found")).to_contain_text("3 posts")
    expect(page.locator("#end")).to_be_visible()
    page.get_by_role("link", name="Similar").first.click()
    expect(page.locator("#found")).to_contain_text("post tagged")
    expect(page.locator(".card", has_text="Copy")).to_have_count(1)
    (tmp_path / "mine.jpg").write_bytes(picture(0))
    page.locator("#example").set_input_files(tmp_path / "mine.jpg")
    expect(page.locator(".card", has_text="Copy")).to_have_count(2)


def test_without_embeddings_a_search_by_a_photo_says_what_to_do(tagged, find):
    with pytest.raises(InputError, match="`tagmill images`"):
        find(like="cat")


def test_the_scan_gives_the_cosines_of_floats(lake, monkeypatch):
    monkeypatch.setattr("tagmill.serving.search.photo_index.ROWS_A_THREAD", 7)
    vectors = np.random.default_rng(0).normal(size=(50, 770)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    fill(lake, images=[{"post_id": str(row), "embedding": one} for row, one in enumerate(vectors)])
    cosines = PhotoIndex.of(published(lake), 770).cosines(vectors[:3])
    assert cosines == pytest.approx(vectors[:3] @ vectors.T, abs=0.002)
