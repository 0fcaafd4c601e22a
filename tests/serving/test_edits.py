from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagmill.features.labels.spec import ADDED_TAGS, LABELS, OVERRIDES
from tagmill.lake.locks import lease
from tagmill.serving.edits import EditedTable
from tagmill.serving.schemas import SuggestQuery
from tagmill.serving.suggestions import suggest_arguments
from tests.corpora import query, run
from tests.serving.lakes import fill, soon


def found(site, words):
    return {post["post_id"]: post["score"] for post in site.get("search", q=words, limit=200)["posts"]}


def kept_posts(site):
    """Of two labels, page by page. Their tabs and the list of labels must give the same counts."""
    listed, kept = {row["label"]: row["posts"] for row in site.get("labels")["labels"]}, {}
    for label in ("dog", "oven"):
        pages = [site.get("review", label=label, limit=20)]
        while pages[-1]["more"]:
            pages.append(site.get("review", label=label, limit=20, after=pages[-1]["next"]))
        kept[label] = {post["post_id"] for page in pages for post in page["posts"]}
        assert listed[label] == pages[0]["counts"]["kept"] == len(kept[label])
    return kept


def test_an_added_tag_is_stored_shown_found_and_can_be_taken_off(site):
    site.edit(
        "added_tags", *({"post_id": "1", "tag": tag} for tag in ["#Zebras", "ａｐｅ", "Paris", "zebras"])
    )
    assert site.get("post", id="1")["added_tags"] == ["zebras", "ape"]  # it had paris
    assert site.stored("SELECT post_id, tag FROM added_tags ORDER BY tag") == [("1", "ape"), ("1", "zebras")]
    assert found(site, "zebra") == {"1": 1}
    site.edit("added_tags", {"post_id": "1", "tag": "zebras", "added": False})
    assert (found(site, "zebra"), site.stored("SELECT tag FROM added_tags")) == ({}, [("ape",)])


def test_sending_an_edit_twice_commits_once(site):
    for _ in range(2):
        site.edit("added_tags", {"post_id": "1", "tag": "sky"})
        site.edit("overrides", {"post_id": "1", "label": "dog", "kept": False})
    assert (site.lake.version(ADDED_TAGS), site.lake.version(OVERRIDES)) == (1, 1)


def test_a_click_shows_at_once_is_kept_by_the_next_run_and_can_be_undone_after_it(site):
    verdict = "SELECT bool_or(kept) FROM labels WHERE post_id = '2' AND label = 'dog'"
    order = [post["post_id"] for post in site.get("review", label="dog", limit=200)["posts"]]
    assert "2" in found(site, "dog")
    site.edit("overrides", {"post_id": "2", "label": "dog", "kept": False})
    site.edit("overrides", {"post_id": "0", "label": "oven", "kept": True})
    site.edit("added_tags", {"post_id": "0", "tag": "ovens"}, {"post_id": "2", "tag": "dogs"})
    before = kept_posts(site)
    posts = site.get("review", label="dog", limit=200)["posts"]
    assert [post["post_id"] for post in posts] == [post for post in order if post != "2"]
    last = site.get("review", label="dog", view="dropped", limit=200)["posts"][-1]
    assert (last["post_id"], last["kept"], last["override"], last["verdict"]) == ("2", True, False, False)
    assert "2" not in found(site, "dog")

    run(site.lake, "labels", topics__count=4)
    assert site.stored(verdict) == [(False,)]
    assert soon(lambda: site.live.view.snapshot.lake.version(LABELS) == site.lake.version(LABELS))
    stored = site.stored("SELECT label, list(DISTINCT post_id) FROM labels WHERE kept GROUP BY label")
    assert before == kept_posts(site) == {label: set(posts) for label, posts in stored if label in before}
    site.edit("overrides", {"post_id": "2", "label": "dog", "kept": None})
    assert (found(site, "dog")["2"], site.get("review", label="dog", view="corrected")["posts"]) == (1, [])
    run(site.lake, "labels", topics__count=4)
    assert site.stored(verdict) == [(True,)]


def test_a_click_replaces_other_spellings_from_a_file(site, tagmill, tmp_path):
    (tmp_path / "fixes.csv").write_text("post_id,label,kept\n3,Dogs,yes\n3,cat,no\n")
    assert tagmill("override", tmp_path / "fixes.csv").status == 0
    assert soon(lambda: site.get("review", label="dog", view="corrected")["posts"])
    site.edit("overrides", {"post_id": "3", "label": "dog", "kept": False})
    assert site.stored("FROM overrides ORDER BY label") == [("3", "cat", False), ("3", "dog", False)]


def test_a_corrected_context_reaches_the_suggester(site):
    for given, season in [("Winter", "winter"), (None, "summer")]:
        site.edit("given_contexts", {"post_id": "5", "context": "season", "class": given})
        assert suggest_arguments(site.live, SuggestQuery(post_id="5"))["contexts"]["season"] == season
        assert site.stored("FROM given_contexts") == [("5", "season", "winter")] * bool(given)


@pytest.mark.parametrize(
    ("table", "good", "bad", "status"),
    [
        ("added_tags", {"tag": "sky"}, {"post_id": "nobody"}, 404),
        ("added_tags", {"tag": "sky"}, {"tag": " # "}, 400),
        ("added_tags", {"tag": "sky"}, {"tag": "a\0b"}, 400),
        ("added_tags", {"tag": "sky"}, {"tag": "a" * 1001}, 400),
        ("overrides", {"label": "dog", "kept": True}, {"post_id": "nobody"}, 404),
        ("overrides", {"label": "dog", "kept": True}, {"kept": "maybe"}, 400),
        ("given_contexts", {"context": "day", "class": "weekend"}, {"post_id": "nobody"}, 404),
        ("given_contexts", {"context": "day", "class": "weekend"}, {"class": "monday"}, 400),
        ("given_contexts", {"context": "day", "class": "weekend"}, {"context": "mood"}, 400),
    ],
)
def test_one_bad_edit_stores_none(shared_site, table, good, bad, status):
    good = {"post_id": "1"} | good
    shared_site.edit(table, good, good | bad, status=status)
    assert query(shared_site.lake, f"FROM {table}") == []


def test_a_post_that_has_just_left_the_lake_takes_no_tag(site, monkeypatch):
    monkeypatch.setattr("tagmill.serving.live.REFRESH_SECONDS", 60)
    assert site.get("post", id="1")
    fill(site.lake, posts=[{"post_id": "2"}])
    site.edit("added_tags", {"post_id": "1", "tag": "sky"}, status=404)


def test_edits_go_on_beside_a_job_and_are_refused_while_their_table_is_held(site, monkeypatch):
    monkeypatch.setattr("tagmill.serving.commits.WAIT_SECONDS", 0.1)
    click = {"post_id": "1", "label": "dog", "kept": True}
    with lease(site.lake, tables=[LABELS, ADDED_TAGS]):
        site.edit("overrides", click)
        assert (
            "Nothing was stored" in site.edit("added_tags", {"post_id": "1", "tag": "a"}, status=503)["error"]
        )
    assert (site.stored("FROM overrides"), site.stored("FROM added_tags")) == ([("1", "dog", True)], [])


def test_two_servers_lose_none_of_each_others_tags(site, serve):
    sites = [site, serve()]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: sites[n % 2].edit("added_tags", {"post_id": "1", "tag": f"t{n}"}), range(12)))
    assert site.stored("SELECT count(*), count(DISTINCT tag) FROM added_tags") == [(12, 12)]


def test_requests_that_wait_share_a_commit_and_a_bad_one_fails_alone(serve, lake):
    fill(lake, posts=[{"post_id": "1"}])
    site = serve()

    def send(number):
        tags = [f"t{number}", "#" if number == 5 else "shared"]
        site.edit(
            "added_tags", *({"post_id": "1", "tag": tag} for tag in tags), status=400 if number == 5 else 200
        )

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(send, range(32)))
    expected = {"shared", *(f"t{number}" for number in range(32) if number != 5)}
    assert sorted(tag for (tag,) in site.stored("SELECT tag FROM added_tags")) == sorted(expected)
    assert site.lake.version(ADDED_TAGS) < 16


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"edits": [{"post_id": "1", "tag": 5}]}, "The field `edits[0].tag` must be text."),
        ({"edits": [{"post_id": "", "tag": "a"}]}, "The field `edits[0].post_id` cannot be empty."),
        ({"edits": [{"post_id": "1"}]}, "The field `edits[0]` lacks the field `tag`."),
        ({"edit": []}, "The request cannot have a field `edit`."),
    ],
)
def test_a_wrong_field_is_named_in_plain_words(shared_site, body, message):
    assert shared_site.post("added_tags", 400, **body) == {"error": message}


def test_random_edits_leave_what_a_dict_would_in_few_files(lake, monkeypatch):
    monkeypatch.setattr("tagmill.serving.edits.ROWS_A_FILE", 8)
    rng, expected, edited = np.random.default_rng(0), {}, EditedTable(OVERRIDES)
    lake.root.mkdir()
    for _ in range(40):
        keys = [(str(post), str(label)) for post, label in rng.integers(8, size=(3, 2))]
        verdicts = {key: [True, False, None][rng.integers(3)] for key in keys}
        rows = {key: dict(zip(OVERRIDES.names, (*key, kept), strict=True)) for key, kept in verdicts.items()}
        changes = {key: None if row["kept"] is None else row for key, row in rows.items()}
        edited.store(lake, changes, lambda row: (row["post_id"], row["label"]))
        edited, expected = edited.as_in(lake), expected | verdicts
    rows = sorted((*key, kept) for key, kept in expected.items() if kept is not None)
    assert query(lake, "FROM overrides ORDER BY ALL") == rows
    assert len(edited.parts) <= len(rows) // 8 + 1
