from concurrent.futures import ThreadPoolExecutor
from math import log

import psutil
import pytest

from tagmill.features.labels.spec import LABELS
from tagmill.lake.publications import publish
from tagmill.recommend import METHODS
from tagmill.recommend.suggester import Suggester
from tests.corpora import run, store_posts
from tests.scenes import scene_posts
from tests.serving.lakes import HOSTILE, HOSTILE_ID, fill, save_photo, soon


def tags_of(answer):
    return [suggestion["tag"] for suggestion in answer["suggestions"]]


@pytest.mark.parametrize("options", [{}, {"k": 2, "prefix": "s"}, {"method": "pop"}, {"diverse": True}])
def test_suggestions_are_those_of_the_python_call(shared_site, options):
    expected = Suggester.open(shared_site.lake.root).suggest(["surf"], **options)
    answer = shared_site.post("suggest", tags=["surf"], **options)
    assert expected
    assert answer["suggestions"] == [{"tag": one.tag, "score": pytest.approx(one.score)} for one in expected]


def test_each_of_many_clients_gets_its_own_answer(shared_site):
    words = ["surf", "bone", "oven", "tire", "sand", "kennel"] * 10
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda word: tags_of(shared_site.post("suggest", prefix=word)), words)
        assert list(answers) == [[word] for word in words]


def test_a_worker_that_dies_is_replaced(site):
    answer = site.post("suggest", tags=["surf"])
    (worker,) = [child for child in psutil.Process().children() if str(site.lake.root) in child.cmdline()]
    worker.kill()
    assert soon(lambda: site.request("POST", "/api/suggest", json={"tags": ["surf"]}).json() == answer)


def test_a_newer_index_is_picked_up(site):
    assert tags_of(site.post("suggest", prefix="yak")) == []
    fill(site.lake, posts=[{"post_id": str(n), "tags": ["yak", "hill", f"t{n % 5}"]} for n in range(40)])
    run(site.lake, "recommender")
    assert soon(lambda: tags_of(site.post("suggest", prefix="yak")) == ["yak"])


def test_a_post_that_turns_private_leaves_the_pages_and_the_suggestions(serve, lake, tagmill, tmp_path):
    photo, header = save_photo(tmp_path / "photo.jpg"), "post_id,user_id,tags,image,private\n"
    others = ["bob,dog park sea", "cy,dog park sea", "di,sea clinic", "ann,sea park"]
    public = "".join(f"{number},{post},,no\n" for number, post in enumerate(others, 2))
    (tmp_path / "a.csv").write_text(f"{header}1,ann,dog clinic secretname,{photo},no\n{public}")
    (tmp_path / "b.csv").write_text(f"{header}1,ann,,,yes\n")
    assert tagmill("ingest", tmp_path / "a.csv").status == 0
    run(lake, "labels", "recommender", topics__count=2)
    site = serve()

    def suggested(**query):
        return {tag for one in METHODS for tag in tags_of(site.post("suggest", method=one, **query))}

    def seen():
        grids = (
            site.get("search", q="dog"),
            site.get("review", label="dog"),
            site.get("review", label="dog", view="dropped"),
        )
        return {
            "post": site.request("GET", "/api/post?id=1").status == 200,
            "photo": site.request("GET", "/photo?id=1").status == 200,
            "grids": any(card["post_id"] == "1" for grid in grids for card in grid["posts"]),
            "event": site.get("event", name="dog")["posts"] == 3,
            "history": "secretname" in suggested(tags=["dog"], user_id="ann"),
            "a tag that it made shared": "clinic" in suggested(tags=["dog"]),
            "its other tags": tags_of(site.post("suggest", tags=["secretname"], method="tfidf"))[0] != "sea",
        }

    assert all(seen().values()), seen()
    assert tagmill("ingest", tmp_path / "b.csv").status == 0
    assert soon(lambda: not any(seen().values())), seen()
    assert suggested(tags=["sea"], user_id="di") == {"dog", "park", "clinic"}


def test_a_post_brings_its_tags_owner_and_contexts(shared_site):
    post = shared_site.get("post", id="5")
    assert post["contexts"].items() >= {"time": "morning", "season": "summer", "country": "germany"}.items()
    spelled_out = {name: post[name] for name in ("tags", "user_id", "contexts")}
    assert shared_site.post("suggest", post_id="5") == shared_site.post("suggest", **spelled_out)


def test_a_post_is_shown_without_its_coordinates_or_its_path(shared_site):
    for path in ("/api/post?id=5", "/api/search?q=sea", "/api/review?label=sea", "/api/event?name=sea"):
        body = shared_site.request("GET", path).data
        assert b'"post_id"' in body
        assert not any(secret in body for secret in (b"51.05,", b"latitude", b"photo.jpg"))


def test_any_id_can_be_asked_for(shared_site):
    assert shared_site.get("post", id=HOSTILE_ID)["text"] == HOSTILE
    assert "not in the lake" in shared_site.get("post", 404, id="' OR 1=1 --")["error"]


def test_random_posts_have_photos_and_do_not_repeat(shared_site):
    posts = [shared_site.get("post") for _ in range(25)]
    assert len({post["post_id"] for post in posts if post["has_photo"]}) == 25


def test_search_pages_through_what_the_command_prints(shared_site, tagmill):
    printed = tagmill("search", "Waves", "-k", 60, "--lake", shared_site.lake.root, "--format", "json").rows
    pages = [shared_site.get("search", q="Waves", limit=30, offset=offset) for offset in (0, 30)]
    found = [(post["post_id"], post["score"]) for page in pages for post in page["posts"]]
    assert found == [(row["post_id"], row["score"]) for row in printed]
    assert (len(found), pages[0]["labels"], pages[1]["more"]) == (60, ["wave"], True)


def test_review_has_each_post_once_and_the_least_sure_first(shared_site):
    best = "SELECT post_id, max(score) FROM labels WHERE label = 'oven' AND kept GROUP BY 1 ORDER BY 2, 1"
    expected = shared_site.stored(best)
    answer = shared_site.get("review", label="Ovens", limit=200)
    assert [(post["post_id"], post["score"]) for post in answer["posts"]] == expected
    assert (answer["label"], answer["counts"]["kept"], answer["more"]) == ("oven", len(expected), False)
    assert {"label": "oven", "posts": len(expected)} in shared_site.get("labels")["labels"]


def test_classes_are_listed_even_where_nothing_shows_them(serve, lake):
    kept = {"post_id": "1", "kept": True, "origin": "owner"}
    fill(
        lake,
        classes=[{"label": "Yak"}, {"label": "Dog"}],
        labels=[kept | {"label": n} for n in ("Dog", "sky")],
    )
    assert serve().get("labels")["labels"] == [{"label": "Dog", "posts": 1}, {"label": "Yak", "posts": 0}]


def test_bait_is_not_among_the_common_tags_or_an_events_usual_ones(serve, lake):
    vocabulary = [
        {"tag": "fair", "words": ["fair"], "visibility": 0.7},
        {"tag": "hotairballoon", "words": ["hot", "air", "balloon"], "visibility": 0.9},
        {"tag": "nikon", "words": ["nikon"], "kind": "camera or app"},
        {"tag": "followme", "words": ["follow", "me"], "kind": "bait"},
        {"tag": "livethedream", "words": ["live", "the", "dream"]},
        {"tag": "wow", "words": ["wow"], "visibility": 0.1},
    ]
    posts = [{"post_id": post, "tags": [row["tag"] for row in vocabulary]} for post in "ab"]
    fill(lake, posts=posts, vocabulary=vocabulary, stophashtags=[{"tag": "wow", "is_stop": True}])
    site = serve()
    assert site.get("events")["tags"] == ["fair", "hotairballoon"]
    event = site.get("event", name="fair")
    assert event["tags"] == ["hotairballoon"]
    assert event["related"][0]["bait"] == ["followme", "livethedream", "nikon", "wow"]


def test_an_event_offers_a_sensitive_tag_only_to_someone_who_begins_it(serve, lake):
    fill(lake, posts=[{"post_id": post, "tags": ["fair", "instagay", "tent"]} for post in "ab"])
    site = serve()
    assert site.get("event", name="fair")["tags"] == ["tent"]
    assert site.get("event", name="fair", new="true")["related"][0]["tags"] == ["fair", "tent"]
    assert tags_of(site.post("suggest", event="fair", tags=["tent"])) == []
    assert tags_of(site.post("suggest", event="fair", prefix="In")) == ["instagay"]


def test_the_command_withholds_an_events_sensitive_tags_too(lake, tagmill):
    row = {"event": "fair", "method": "default", "score": 1}
    fill(lake, event_tags=[row | {"tag": "lesbian", "rank": 1}, row | {"tag": "tent", "rank": 2}])

    def offered(*options):
        return [
            row["tag"] for row in tagmill("suggest", "--event", "fair", "--format", "json", *options).rows
        ]

    assert (offered(), offered("--prefix", "le")) == (["tent"], ["lesbian"])


def test_an_event_has_the_default_tags_and_its_posts_in_a_ring(serve, lake):
    fill(
        lake,
        posts=[
            {"post_id": "a", "tags": ["fair", "pie", "tent"]},
            {"post_id": "b", "tags": ["goat"]},
            {"post_id": "c", "tags": ["fair", "pie"]},
            {"post_id": "d", "tags": ["pie", "tent"]},
        ],
        post_subjects=[{"post_id": "b", "subject": "Fair"}],
        event_tags=[
            {"event": "fair", "method": method, "tag": tag, "rank": rank, "score": 1 / rank}
            for method, tag, rank in [("default", "two", 2), ("tfidf", "no", 1), ("default", "one", 1)]
        ],
    )
    site = serve()
    event = site.get("event", name="#Fair")
    assert (event["tags"], event["posts"], event["post_id"], event["next"]) == (["one", "two"], 3, "a", "b")
    assert [post["post_id"] for post in event["related"]] == ["c", "b"]
    assert site.get("event", name="fair", id="c")["next"] == "a"
    assert site.get("events")["events"] == [{"name": "fair", "tags": ["one", "two"], "title": None}]
    assert site.get("event", name="tent")["tags"] == ["pie"]
    site.get("event", 404, name="fair", id="d")
    site.get("event", 404, name="nothing")


def test_related_photos_go_by_views_and_added_tags_count(serve, lake):
    views = {"a": 5, "b": None, "c": 90, "d": 7}
    posts = [{"post_id": post, "tags": ["fair"], "views": count} for post, count in views.items()]
    fill(
        lake, posts=[*posts, {"post_id": "e", "views": 50}], events=[{"event": "fair", "title": "Pies won."}]
    )
    site = serve()
    site.edit("added_tags", {"post_id": "e", "tag": "fair"}, {"post_id": "d", "tag": "pie"})
    event = site.get("event", name="fair", new="true")
    assert (event["title"], event["posts"], event["post_id"]) == ("Pies won.", 5, None)
    assert [post["post_id"] for post in event["related"]] == ["c", "e", "d", "a", "b"]
    assert event["related"][2]["tags"] == ["fair", "pie"]
    assert site.get("event", name="pie")["post_id"] == "d"


def test_an_event_suggests_from_its_text_for_the_typed_tags(serve, lake):
    uses = {"ash": [0, 1], "airport": [1], "lava": [2, 3]}
    shared = {"event": "etna", "event_messages": 4, "article_uses": 0, "score": 1}
    index = [shared | {"term": term, "messages": messages} for term, messages in uses.items()]
    fill(lake, event_index=index, event_texts=[{"event": "etna", "kind": "message", "text": "Ash"}])
    site = serve()
    answer = site.post("suggest", event="#Etna", tags=["Ash"], method="tfidf")
    assert answer["suggestions"] == [{"tag": "airport", "score": pytest.approx(log(4) / 2)}]
    assert tags_of(site.post("suggest", event="etna", tags=["ash"], prefix="L")) == ["lava"]
    assert "no method wlc" in site.post("suggest", 400, event="etna", method="wlc")["error"]
    site.post("suggest", 404, event="fuji")


def test_a_lake_with_only_posts_says_what_to_run_and_then_picks_it_up(serve, lake, spark):
    store_posts(lake, scene_posts())
    run(lake, "vocabulary")
    site = serve()
    assert "`tagmill recommender`" in site.post("suggest", 409, tags=["surf"])["error"]
    assert "`tagmill run`" in site.get("search", 409, q="sea")["error"]
    run(lake, "recommender")
    assert soon(lambda: site.get("lake")["recommender"])
    assert "sea" in tags_of(site.post("suggest", tags=["surf"]))


def test_only_published_versions_are_shown(site):
    site.lake.replace(LABELS, LABELS.arrow.empty_table())
    site.edit("added_tags", {"post_id": "1", "tag": "sky"})  # which makes the server look
    assert site.get("review", label="sea")["posts"]
    fill(site.lake, labels=[])
    assert soon(lambda: not site.get("review", label="sea")["posts"])


def test_the_pages_outlive_another_engines_compaction_and_vacuum(site, serve):
    site.lake.append(LABELS, site.lake.load(LABELS).slice(0, 1))
    publish(site.lake, [LABELS])
    expected, site = serve().get("review", label="sea"), serve()
    site.lake.delta(LABELS).optimize.compact()
    assert site.lake.delta(LABELS).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert site.get("review", label="sea") == expected


def test_sorted_copies_give_the_same_answers_and_leave_no_file(site, serve, monkeypatch, tmp_path):
    def answers(site):
        posts = [site.get(path, id="5") for path in ("post", "explain")]
        return [site.get("search", q="sea"), site.get("review", label="sea"), *posts]

    expected = answers(site)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    monkeypatch.setattr("tagmill.serving.sorted_copies.POSTS_WORTH_SORTING", 1)
    site = serve()
    assert soon(lambda: not site.get("lake")["sorting"])
    assert site.live.view.snapshot.select("FROM sorted.labels LIMIT 1")
    assert answers(site) == expected
    assert not [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()]


def test_the_command_refuses_a_missing_lake_and_a_port_in_use(tagmill, shared_site):
    assert "no lake at" in tagmill("serve", "--port", 0).err
    printed = tagmill("serve", "--lake", shared_site.lake.root, "--port", shared_site.url.rpartition(":")[2])
    assert (printed.status, "already in use" in printed.err) == (2, True)
