"""The recommender from end to end, on real Spark: the job, the commands and the Python call."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from tagmill.errors import InputError
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.lake.array_files import NEWEST, POINTER
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.recommend import METHODS
from tagmill.recommend.index_files import read_build
from tagmill.recommend.suggester import Suggester
from tests.corpora import query, run, store_posts

THEMES = [
    ["dog", "puppy", "leash", "bone", "park"],
    ["sea", "beach", "sand", "wave", "shell"],
    ["car", "road", "wheel", "engine", "garage"],
]
SEASONS = {"snow": 1, "sun": 7}
QUICK = ["--set", "recommender.queries=0"]


def store_themed_posts(lake, files=1):
    """60 owners, with a signature each. A photo's embedding shows its theme, and its tags show the month."""
    rng, posts, images = np.random.default_rng(0), [], []
    for number in range(600):
        theme, weather, owner = rng.integers(3), rng.choice(list(SEASONS)), f"owner{number % 60}"
        tags = [*rng.choice(THEMES[theme], 3, replace=False), weather, f"by{owner}", f"t{rng.integers(40)}"]
        taken = datetime(2000 + number // 60, SEASONS[weather], 1)
        posts.append(
            {"post_id": str(number), "user_id": owner, "tags": [*tags, "instagood"], "taken_at": taken}
        )
        embedding = np.eye(4)[theme] + rng.normal(0, 0.1, 4)
        images.append(
            {"post_id": str(number), "embedding": embedding, "contexts": {"faces": str(number % 2)}}
        )
    for part in range(files):
        lake.append(POSTS, pa.Table.from_pylist(posts[part::files], POSTS.arrow))
    lake.append(IMAGES, pa.Table.from_pylist(images[:500], IMAGES.arrow))


@pytest.fixture(scope="module")
def built(tmp_path_factory, config):
    lake = Lake(tmp_path_factory.mktemp("recommender") / "lake", config.spark)
    store_themed_posts(lake)
    run(lake, "recommender", recommender__queries=1_000)
    return lake


def tags_of(suggester, tags, **options):
    return [one.tag for one in suggester.suggest(tags, **options)]


def test_the_default_heeds_the_tags_the_owner_the_contexts_and_the_photo(built):
    suggester = Suggester.open(built.root)
    assert tags_of(suggester, ["#Dog", "bone"], k=1) == ["instagood"]
    found = tags_of(suggester, ["#Dog", "bone"], k=5, descriptive=True)
    assert set(found) == {"puppy", "leash", "park", "snow", "sun"}
    assert "byowner7" in tags_of(suggester, ["dog"], k=2, user_id="owner7")
    for weather, month in SEASONS.items():
        contexts = suggester.contexts_of({"taken_at": datetime(2020, month, 5), "user_id": None})
        assert tags_of(suggester, ["dog"], k=1, contexts=contexts, descriptive=True) == [weather]
    seen = tags_of(suggester, ["sun", "snow"], k=5, embedding=[0, 1, 0, 0], descriptive=True)
    assert set(seen) == set(THEMES[1])
    with pytest.raises(InputError, match="must be 4 numbers"):
        suggester.suggest([], embedding=[1, 0])


def test_significant_tags_equal_plain_sql(built):
    expected = """
        WITH uses AS (SELECT month(taken_at) = 1 AS is_in, user_id, unnest(tags) AS tag FROM posts)
        SELECT tag, count_if(is_in),
               count_if(is_in) / (SELECT count_if(month(taken_at) = 1) FROM posts) - count(*) / 600 AS ahead
        FROM uses GROUP BY tag HAVING count(DISTINCT user_id) > 1 AND ahead > 0 ORDER BY ahead DESC, tag
    """
    found = query(
        built, "SELECT tag, posts, significance FROM significant_tags WHERE class = 'winter' ORDER BY rank"
    )
    assert found[0][0] == "snow"
    assert found == [(tag, posts, pytest.approx(ahead)) for tag, posts, ahead in query(built, expected)]
    sizes = query(built, "SELECT context, classes, posts FROM context_weights ORDER BY 1")
    assert sizes == [("day", 2, 600), ("faces", 2, 500), ("season", 2, 600)]


def test_suggestions_do_not_depend_on_partitions_or_threads(built, lake, many_tasks):
    store_themed_posts(lake, files=3)
    run(lake, "recommender", recommender__queries=1_000)
    asked = [
        {
            "tags": tags,
            "user_id": f"owner{number}",
            "contexts": {"season": "winter"},
            "method": method,
            "embedding": [1, 0, 0, 0],
        }
        for number, tags in enumerate([[], ["dog"], ["sea", "t3", "sun"]])
        for method in METHODS
    ]
    whole, parted = Suggester.open(built.root), Suggester.open(lake.root)
    assert len(list(lake.root.glob("recommender/*/matrices-*"))) > 1
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda one: parted.suggest(**one), asked)) == [
            whole.suggest(**one) for one in asked
        ]


def test_one_suggestion_needs_no_slow_import(built):
    script = "import sys; from tagmill.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "suggest", "dog", "--user", "owner3", "--lake", built.root]
    *table, modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "byowner3" in "".join(table)
    assert not {"pyarrow", "pandas", "scipy", "numba", "lightgbm", "pyspark", "duckdb"} & set(modules.split())


def test_suggest_answers_queries_from_its_input(built):
    lines = '{"tags": ["dog"], "user_id": "owner3", "k": 2, "post_id": 5}\n\n'
    lines += '{"tags": "#sea #sand", "prefix": "wa"}\n'
    command = [sys.executable, "-m", "tagmill", "suggest", "--lake", built.root, "--queries", "-"]
    first, second = subprocess.run(
        command, input=lines, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert set(json.loads(first)["suggestions"]) == {"byowner3", "instagood"}
    assert json.loads(second) == {"suggestions": ["wave"]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dog", "line 2: JSON is malformed"),
        ('{"tags": [1]}', "line 2: Expected `str`"),
        ('{"k": 0}', "line 2: Ask for 1 to 1,000"),
        ('{"taken_at": "May"}', "line 2: taken_at is not a time"),
        ('{"contexts": {"mood": "glad"}}', "line 2: There is no context mood"),
    ],
)
def test_a_bad_query_is_refused_by_its_line(built, tagmill, tmp_path, line, message):
    (tmp_path / "queries.jsonl").write_text(
        f'{{"taken_at": "2020-01-05", "descriptive": true, "k": 1}}\n{line}\n'
    )
    printed = tagmill("suggest", "--lake", built.root, "--queries", tmp_path / "queries.jsonl")
    assert (printed.status, printed.out) == (2, '{"suggestions": ["snow"]}\n')
    assert message in printed.err


def test_a_rebuild_takes_in_added_tags_and_leaves_no_trace_of_a_forgotten_owner(lake, tagmill):
    store_posts(lake, [("ann", ["dog", "secretname"]), ("bob", ["dog", "park"]), ("cy", []), ("di", ["dog"])])
    assert "tagmill recommender" in tagmill("suggest", "dog").err
    run(lake, "recommender")
    suggester = Suggester.open(lake.root)
    assert (tags_of(suggester, ["dog"]), tags_of(suggester, ["dog"], user_id="ann")) == ([], ["secretname"])
    assert not suggester.refresh()

    added = [{"post_id": post, "tag": tag} for post, tag in [("2", "park"), ("1", "park"), ("9", "gone")]]
    lake.append(ADDED_TAGS, pa.Table.from_pylist(added, ADDED_TAGS.arrow))
    assert tagmill("forget", "--user", "ann").status == 0
    assert tags_of(suggester, ["dog"], user_id="ann") == ["secretname"]  # the old build is still open
    assert suggester.refresh()
    assert suggester.suggest(["dog"], user_id="ann", method="pop") == [("park", pytest.approx(2 / 3))]
    assert not suggester.knows("ann")
    assert len(list(lake.root.glob("recommender/build-*"))) == 1
    assert not any(b"secretname" in file.read_bytes() for file in lake.root.glob("recommender/*/*"))


def test_an_index_of_nothing_suggests_nothing_and_a_spoiled_one_is_refused(lake, tagmill):
    store_posts(lake, [("ann", [])])
    run(lake, "recommender")
    suggester = Suggester.open(lake.root)
    assert not any(
        suggester.suggest(["dog"], user_id="ann", method=method, diverse=True) for method in METHODS
    )

    (file,) = lake.root.glob("recommender/*/counts-*")
    file.unlink()
    assert "is damaged" in tagmill("suggest").err
    pointer = lake.root / "recommender/current.json"
    pointer.write_text(json.dumps(json.loads(pointer.read_text()) | {"format": 99}))
    assert "Upgrade tagmill" in tagmill("suggest").err


def test_contexts_come_from_a_table_and_replace_earlier_ones(lake, tagmill, tmp_path):
    store_posts(lake, [(owner, ["dog", tag]) for owner, tag in zip("aaabc", "xxxyy", strict=True)])
    old = [
        {"post_id": "3", "context": context, "class": name}
        for context, name in [("account", "paid"), ("faces", "1")]
    ]
    lake.append(GIVEN_CONTEXTS, pa.Table.from_pylist(old, GIVEN_CONTEXTS.arrow))
    run(lake, "vocabulary")
    (tmp_path / "owners.csv").write_text(
        "user_id,account,contacts\na,pro,5\nb,free,50\nc,free,500\nd,free,1\n"
    )
    assert tagmill("recommender", "--contexts", tmp_path / "owners.csv").status == 0
    assert query(
        lake, "SELECT list(class ORDER BY context) FROM given_contexts GROUP BY post_id ORDER BY post_id"
    ) == [
        *[(["paid", "low"],)] * 3,
        (["free", "1", "medium"],),
        (["free", "high"],),
    ]
    assert query(lake, "SELECT tag FROM significant_tags WHERE class = 'free'") == [("y",)]


def test_evaluate_scores_every_method_and_leaves_the_lake_as_it_was(built, tagmill):
    before = set(built.root.glob("recommender/*")) | set(built.root.glob("*"))
    rows = tagmill(
        "evaluate", "recommender", "--lake", built.root, "--protocol", "time", "--format", "json", *QUICK
    ).rows
    at_five = {row["method"]: row for row in rows if row["measure"] == "P@5"}
    assert at_five.keys() >= {*METHODS, "default without history", "nlc with only season"}
    assert at_five["default"]["value"] > at_five["default without history"]["value"] > at_five["pop"]["value"]
    assert at_five["default"]["p"] < 0.01 and at_five["default"]["posts"] == 60
    assert set(built.root.glob("recommender/*")) | set(built.root.glob("*")) == before


def test_the_exported_collection_gives_a_reference_scorer_our_figures(built, tagmill, tmp_path):
    measures = pytest.importorskip("ir_measures")
    folder, evaluate = (
        tmp_path / "fair",
        ["evaluate", "recommender", "--lake", built.root, "--given", "1", *QUICK],
    )
    assert "--any-licence" in tagmill(*evaluate, "--export", folder).err
    rows = tagmill(*evaluate, "--export", folder, "--any-licence", "--format", "json").rows
    train, queries = (
        [json.loads(line) for line in (folder / name).open()] for name in ("train.jsonl", "queries.jsonl")
    )
    assert not {post["user_id"] for post in train} & {post["user_id"] for post in queries}
    uses = [tag for post in train for tag in post["tags"]]
    assert "dog" in uses and not {"instagood", "byowner1"} & set(uses)

    popular = {
        tag: float(-rank)
        for rank, tag in enumerate(sorted(set(uses), key=lambda tag: (-uses.count(tag), tag)))
    }
    answers = {
        str(one["query_id"]): {t: s for t, s in popular.items() if t not in one["tags"]} for one in queries
    }
    theirs = measures.calc_aggregate(
        [measures.P @ 5], measures.read_trec_qrels(str(folder / "qrels-all.txt")), answers
    )
    (ours,) = (row["value"] for row in rows if (row["method"], row["measure"]) == ("pop", "P@5"))
    assert ours == pytest.approx(theirs[measures.P @ 5])
    assert "not an empty folder" in tagmill(*evaluate, "--export", folder).err


@pytest.mark.parametrize("owners", [["ann"], [None], ["ann", "bob", "cy"]], ids=["one", "none", "three"])
def test_a_library_gets_suggestions_with_no_options(lake, owners):
    rng = np.random.default_rng(0)
    themes = [[f"{theme}{number}" for number in range(5)] for theme in "abcdefghijklmnopqrst"]
    tags = [rng.choice(themes[rng.integers(len(themes))], 4, replace=False).tolist() for _ in range(400)]
    store_posts(lake, [(owners[number % len(owners)], some) for number, some in enumerate(tags)])
    run(lake, "recommender")
    suggester = Suggester.open(lake.root)
    for first, *others in themes:
        for options in ({}, {"user_id": owners[0]}, {"method": "tfidf"}):
            assert set(tags_of(suggester, [first], k=4, **options)) == set(others)


def test_a_sensitive_tag_is_withheld_by_a_new_index_and_by_one_stored_without_the_list(lake):
    posts = [{"post_id": user, "user_id": user, "tags": ["boy", "selfie", "instagay"]} for user in "abc"]
    lake.append(POSTS, pa.Table.from_pylist(posts, POSTS.arrow))
    run(lake, "recommender", recommender__queries=0)
    assert tags_of(Suggester.open(lake.root), ["boy"]) == ["selfie"]
    pointer = lake.root / "recommender/current.json"
    manifest = json.loads(pointer.read_text())
    assert len(manifest.pop("sensitive")) == 1
    pointer.write_text(json.dumps(manifest))
    assert tags_of(Suggester.open(lake.root), ["boy"]) == ["selfie"]
    assert tags_of(Suggester.open(lake.root), ["boy"], prefix="in") == ["instagay"]


def test_an_index_goes_live_with_publish_and_a_withdrawal_reaches_one_that_waits(lake, tagmill, tmp_path):
    def night(rows):
        (tmp_path / "day.csv").write_text(f"post_id,user_id,tags,is_private\n{rows}")
        assert tagmill("ingest", tmp_path / "day.csv", "--no-publish").status == 0

    def suggested(pointer=POINTER):
        index = read_build(lake.root, pointer)[1]
        found = {tag: index.find(tag) for tag in ("bone", "park")}
        return [tag for tag, number in found.items() if number is not None and index.counts.is_shared[number]]

    night("".join(f"{user}1,{user},#dog #bone,\n" for user in "abc"))
    assert tagmill("recommender", "--no-publish", *QUICK).status == 0
    assert "waits for `tagmill publish`" in tagmill("suggest", "dog").err
    assert tagmill("publish", "recommender").status == 0
    assert suggested() == ["bone"]

    night("".join(f"{user}2,{user},#dog #park,\n" for user in "abc"))
    assert tagmill("recommender", "--no-publish", *QUICK).status == 0
    assert (suggested(), suggested(NEWEST)) == (["bone"], ["bone", "park"])
    night("a1,a,#dog #bone,true\n")
    assert (suggested(), suggested(NEWEST)) == ([], ["park"])

    assert tagmill("recommender", *QUICK).status == 0
    assert "park" in tags_of(Suggester.open(lake.root), ["dog"])
    assert len(list(lake.root.glob("recommender/build-*"))) == 1
