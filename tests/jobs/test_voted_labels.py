import shutil

import pyarrow as pa

from tagmill.features.labels.spec import LABELS, OVERRIDES
from tagmill.features.labels.votes import as_labels, with_relatives
from tests.corpora import query
from tests.scenes import labelled_scenes

# Post 0 has surf, waves, sand and instagood, which suggest the sea; post 4 has no tag.
BALLOTS = [
    "0,Boats|surf|instagood,boats|surf|instagood|waves|sand|sea|car",
    "1,dog,dog|beagle",
    "4,tree,tree|sky",
    "elsewhere,tree,tree|sky",
]


def test_votes_beat_the_tags_and_the_users_word_beats_the_votes(spark, lake, tagmill, tmp_path):
    shutil.copytree(labelled_scenes().root, lake.root)
    others = "FROM labels WHERE post_id NOT IN ('0', '1', '4') ORDER BY ALL"
    before = query(lake, others)
    lake.append(OVERRIDES, pa.table({"post_id": ["0"], "label": ["sand"], "kept": [True]}))
    rows = [f"{voter},{ballot}" for voter in "abc" for ballot in BALLOTS]
    (tmp_path / "votes.csv").write_text("\n".join(["voter_id,post_id,tags,offered", *rows]))
    (tmp_path / "stop").write_text("instagood")
    (tmp_path / "keep").write_text("beagle")
    lists = [f"--set=words.{name}={tmp_path / name}" for name in ("stop", "keep")]
    assert tagmill("votes", tmp_path / "votes.csv", "--set", "crowd.methods=[]", *lists).status == 0

    def verdicts(post, *labels):
        wanted = f"post_id = '{post}' AND label IN {labels}"
        return set(query(lake, f"SELECT label, origin, kept, reason FROM labels WHERE {wanted}"))

    assert verdicts(0, "boat", "wave", "sea", "sand", "instagood") == {
        ("boat", "crowd", True, "crowd vote"),
        ("wave", "crowd", False, "crowd vote"),
        ("wave", "owner", False, "crowd vote"),
        ("sea", "crowd", False, "crowd vote"),
        ("sand", "override", True, "corrected"),
        ("sand", "owner", True, "corrected"),
        ("instagood", "owner", False, "stop list"),
    }
    assert verdicts(1, "beagle") == {("beagle", "owner", True, "keep list")}
    assert verdicts(4, "tree") == {("tree", "crowd", True, "crowd vote")}
    assert query(lake, others) == before


def test_a_vote_for_a_class_gives_its_parents_and_one_against_it_takes_its_children():
    meanings = pa.table({"tag": ["dogs", "animal"], "label": ["Dog", "Animal"], "can_drop": [True, True]})
    labels = with_relatives(meanings, {"Animal": [], "Dog": ["Animal"], "Cat": ["Animal"]})
    votes = [("for", "dogs", 0.9), ("against", "dogs", 0.1), ("none", "animal", 0.2), ("some", "animal", 0.8)]
    scores = pa.Table.from_pylist(
        [{"post_id": post, "tag": tag, "score": score, "kept": score > 0.5} for post, tag, score in votes]
    )
    rows = as_labels(scores, scores.select(["post_id"]), labels, LABELS.arrow).to_pylist()
    assert {(row["post_id"], row["label"], row["kept"]) for row in rows} == {
        ("for", "Dog", True),
        ("for", "Animal", True),
        ("against", "Dog", False),
        ("none", "Animal", False),
        ("none", "Dog", False),
        ("none", "Cat", False),
        ("some", "Animal", True),
    }
