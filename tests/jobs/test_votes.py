import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from benchmarks.crowds import multiple_choice
from tagmill.features.crowd import storage
from tagmill.features.crowd.baselines import voter_hubs
from tagmill.features.crowd.spec import BALLOTS, VOTE_SCORES, VOTES
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tests.corpora import query

# Two-stage HITS is the one method that needs a JVM for a few votes.
QUICK = ("--set", 'crowd.methods=["majority", "hits-plain", "folkrank", "trust"]')


@pytest.fixture
def file(tmp_path):
    def write(name, *rows):
        (tmp_path / name).write_text("\n".join(["post_id,voter_id,tag", *rows, ""]))
        return tmp_path / name

    return write


def ticks(lake):
    return [" ".join(row) for row in query(lake, "SELECT post_id, voter_id, tag FROM votes ORDER BY ALL")]


def test_new_files_add_to_the_votes_and_a_repeated_one_changes_nothing(tagmill, lake, file):
    first, second = file("1.csv", "p,a,dog", "p,b,"), file("2.csv", "p,a,sea", "q,a,cat")
    assert "Votes: 1 added; 1 on 2 ballots" in tagmill("votes", first, *QUICK).out
    assert "Votes: 2 added; 3 on 3 ballots" in tagmill("votes", second).out
    versions = [lake.version(table) for table in (BALLOTS, VOTES, VOTE_SCORES)]
    assert tagmill("votes", first).status == 0
    assert [lake.version(table) for table in (BALLOTS, VOTES, VOTE_SCORES)] == versions
    assert ticks(lake) == ["p a dog", "p a sea", "q a cat"]
    assert query(lake, "SELECT count(*), count(DISTINCT method) FROM vote_scores") == [(15, 5)]


def test_one_id_from_two_sources_is_two_voters_and_the_newest_ballot_wins(tagmill, lake, tmp_path):
    def vote(row, *options):
        (tmp_path / "votes.csv").write_text(f"post_id,voter_id,tag,voted_at\n{row}\n")
        assert tagmill("votes", tmp_path / "votes.csv", *QUICK, *options).status == 0

    vote("p,7,dog,2024-03-02")
    vote("p,7,sea,2024-03-01", "--source", "night shift")
    vote("p,7,cat,2024-03-03")
    vote("p,7,fox,2024-03-01")
    stored = query(lake, "SELECT voter_id, source, tag FROM votes ORDER BY ALL")
    assert stored == [("7", "night shift", "sea"), ("7", "table", "cat")]
    voters = "SELECT voter_id, source, ballots FROM voters WHERE method = 'default' ORDER BY ALL"
    assert query(lake, voters) == [("7", "night shift", 1), ("7", "table", 1)]


def test_the_graphs_are_built_from_cleaned_votes_and_scored_against_cleaned_gold(tagmill, lake, tmp_path):
    rows = ["p,a,dogs|dog,Waves", "p,b,dog|ox,", "q,a,cats|sofa,", "q,b,cats|sofa,"]
    (tmp_path / "v.csv").write_text("\n".join(["post_id,voter_id,tags,own_words", *rows]))
    (tmp_path / "gold.csv").write_text("post_id,tag\np,dogs\np,waves\n")
    assert tagmill("votes", tmp_path / "v.csv", *QUICK).status == 0

    def scores(method):
        wanted = f"method = '{method}' AND post_id = 'p'"
        return dict(query(lake, f"SELECT tag, score FROM vote_scores WHERE {wanted}"))

    golden = (5**0.5 - 1) / 2  # of the edges a-dog, a-wave and b-dog
    assert scores("hits-plain") == pytest.approx({"dog": golden, "wave": 1 - golden})
    assert scores("majority") == {"dog": 1, "dogs": 0.5, "ox": 0.5}
    measured = tagmill("evaluate", "votes", "--gold", tmp_path / "gold.csv", "--format", "json").rows
    assert {row["method"]: row["value"] for row in measured if row["measure"] == "F"}["hits-plain"] == 1
    assert tagmill("crowd", "--set", "crowd.clean=never").status == 0
    assert scores("hits-plain").keys() == {"dog", "dogs", "ox", "wave"}


def test_one_bad_file_stores_nothing(tagmill, lake, file):
    printed = tagmill("votes", file("good.csv", "p,a,dog"), file("bad.csv", "p,,dog"))
    assert (printed.status, lake.exists(VOTES)) == (2, False)
    assert "bad.csv, row 2: voter_id is empty" in printed.err


@pytest.mark.parametrize("rows", [[], ["p,a,"]])
def test_files_without_a_tick_score_nothing(tagmill, lake, file, rows):
    assert tagmill("votes", file("v.csv", *rows)).status == 0
    assert (lake.rows(BALLOTS), lake.rows(VOTE_SCORES)) == (len(rows), 0)


def test_spark_tasks_fed_in_halves_give_the_same_tables(tagmill, lake, spark, config, tmp_path, monkeypatch):
    generated = multiple_choice(100, 10, 4)[0]
    for name, rows in {"all": generated, "odd": generated[1::2], "even": generated[::2]}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    quick = (*QUICK, "--set", "crowd.passes=3")
    tagmill("votes", tmp_path / "all.csv", *quick)
    other = Lake(tmp_path / "other", config.spark)
    tagmill("votes", tmp_path / "odd.csv", "--lake", other.root, *quick)
    monkeypatch.setattr(storage, "BALLOTS_A_PARTITION", 300)
    monkeypatch.setattr(storage, "SPARK_BALLOTS", 0)
    assert tagmill("votes", tmp_path / "even.csv", "--lake", other.root).status == 0
    assert len(other.files(BALLOTS)) > 1
    for table in ("ballots", "votes", "vote_scores", "voters"):
        assert query(other, f"FROM {table} ORDER BY ALL") == query(lake, f"FROM {table} ORDER BY ALL")


def test_the_global_stage_equals_networkx_and_a_lesser_piece_gets_exactly_nothing(spark):
    ticks = np.zeros((8, 6))
    ticks[:6, :4], ticks[6:, 4:] = np.random.default_rng(0).integers(0, 9, (6, 4)), [[3, 1], [0, 2]]
    graph = nx.DiGraph()
    graph.add_weighted_edges_from((voter, f"tag {tag}", n) for (voter, tag), n in np.ndenumerate(ticks))
    hubs, expected = voter_hubs(spark.sparkContext, csr_array(ticks)), nx.hits(graph, tol=1e-12)[0]
    assert hubs == pytest.approx([expected[voter] for voter in range(8)], abs=1e-9)
    assert hubs[6:].tolist() == [0, 0]


def test_the_votes_of_a_forgotten_voter_post_or_owner_go_and_stay_out(tagmill, lake, spark, file):
    path = file("v.csv", "p,a,dog", "p,gone,cat", "q,a,sea", "owned,a,car")
    tagmill("votes", path, *QUICK)
    lake.replace(POSTS, pa.Table.from_pylist([{"post_id": "owned", "user_id": "owner"}], POSTS.arrow))
    assert tagmill("forget", "--user", "gone", "--user", "owner", "--post", "q").status == 0
    assert query(lake, "SELECT DISTINCT post_id, tag FROM vote_scores") == [("p", "dog")]
    assert query(lake, "SELECT DISTINCT voter_id FROM voters") == [("a",)]
    assert tagmill("votes", path).status == 0
    assert ticks(lake) == ["p a dog"]
