import numpy as np
import pyarrow as pa
import pytest

from tagmill.algorithms.judgements import (
    compare_clouds,
    evaluate_aspects,
    evaluate_clouds,
    evaluate_relevance,
)
from tagmill.features.crowd.clouds import cloud_tasks, paired_cloud_tasks
from tagmill.features.crowd.descriptiveness import evaluate_descriptiveness
from tagmill.features.crowd.evaluation import Ranked
from tagmill.features.crowd.questions import complete_ranking
from tagmill.features.crowd.ratings import evaluate_ratings
from tagmill.spec.registry import TABLES


def measures(photo, score, is_right, golds):
    score = np.array(score)
    ranked = Ranked(np.array(photo), score, score > 0.11, np.array(is_right, bool), np.array(golds))
    return {name: pytest.approx(value, abs=5e-4) for name, (value, _, _) in ranked.intervals().items()}


def test_the_thesiss_example_has_hits_at_ranks_two_three_and_five():
    found = measures([0] * 5, [0.4, 0.3, 0.15, 0.1, 0.05], [0, 1, 1, 0, 1], [4])
    assert (found["mean AP"], found["mean gold reciprocal rank"]) == (0.589, 0.344)
    assert (found["precision"], found["recall"], found["F"]) == (2 / 3, 2 / 4, 4 / 7)
    assert (found["precision@4"], found["accuracy"]) == (2 / 4, 0)
    assert found["PR area"] == (1 / 2 + 2 / 3 + 3 / 5) / 4


def test_f_comes_from_the_two_means_and_tied_leaders_share_the_point():
    found = measures([0, 0, 1], [0.5, 0.5, 1], [0, 1, 1], [1, 2])
    assert (found["precision"], found["recall"], found["F"], found["accuracy"]) == (0.75,) * 4
    assert found["PR area"] == 0.25 * 1 + 0.5 * 0.75


def test_pooled_measures_sum_the_counts_over_photos_before_they_divide():
    # One photo keeps four tags, with its only gold tag last. The other keeps one of its three gold tags.
    found = measures([0, 0, 0, 0, 1], [0.4, 0.3, 0.2, 0.15, 1], [0, 0, 0, 1, 1], [1, 3])
    assert (found["precision"], found["recall"]) == ((1 / 4 + 1) / 2, (1 + 1 / 3) / 2)
    assert (found["pooled precision"], found["pooled recall"], found["pooled F"]) == (2 / 5, 2 / 4, 4 / 9)
    assert (found["pooled precision@3"], found["pooled recall@3"]) == (1 / 4, 1 / 4)


def test_descriptiveness_sums_before_it_divides(lake):
    offered = {"p": ["dog", "love", "car", "sea"], "q": ["sun", "love", "sky", "cat"]}
    ticks = [("p", "a", ["dog", "car"]), ("q", "a", ["sun", "sky"]), *(("p", v, ["dog"]) for v in "bcd")]
    tables = {
        "posts": [{"post_id": "p", "tags": ["dog", "love", "x"]}, {"post_id": "q", "tags": offered["q"][:3]}],
        "ballots": [{"post_id": p, "voter_id": v, "ticked": t, "offered": offered[p]} for p, v, t in ticks],
        "stophashtags": [{"tag": "love", "is_stop": True, "published_stop": False}],
    }
    for name, rows in tables.items():
        lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))
    db = lake.connect()
    first = evaluate_descriptiveness(db, "person")[0]
    assert list(first.values()) == ["a", 2, 3 / 5, 3 / 4, 2 / 3, 5 / 8, "table"]
    assert list(evaluate_descriptiveness(db, "photo")[0].values())[:4] == ["p", 4, 4 / 8, 4 / 5]
    assert list(evaluate_descriptiveness(db, "tag")[0].values()) == ["love", 5, 0, 0, True]
    means = {(row["of"], row["measure"]): row["value"] for row in evaluate_descriptiveness(db)}
    assert means["per person", "recall"] == pytest.approx((3 / 5 + 3 / 2) / 4)
    assert (means["stophashtags", "F"], means["published stophashtags", "F"]) == (1, 0)


@pytest.mark.parametrize(
    ("chosen", "stopped"),
    [
        ({"love": 2, "mood": 3, "dog": 9, "sea": 10}, ["love", "mood"]),
        ({"love": 0, "mood": 1, "dog": 1, "sea": 1}, ["love"]),
        ({"dog": 9, "sea": 9}, []),
    ],
)
def test_the_peoples_stop_list_ends_at_otsus_threshold(lake, chosen, stopped):
    ticks = [[tag for tag, times in chosen.items() if voter < times] for voter in range(10)]
    tables = {
        "posts": [{"post_id": "p", "tags": list(chosen)}],
        "ballots": [
            {"post_id": "p", "voter_id": str(voter), "ticked": own} for voter, own in enumerate(ticks)
        ],
    }
    for name, rows in tables.items():
        lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))
    assert [
        row["tag"] for row in evaluate_descriptiveness(lake.connect(), "tag") if row["is_stop"]
    ] == stopped


def test_a_guess_counts_in_any_form_of_the_subject():
    guesses = [["dogs"], ["cat"], None, ["hot dog"]]
    answers = pa.table(
        {
            "voter_id": list("abca"),
            "subject": ["dog"] * 3 + ["Hotdog"],
            "topic_id": ["0"] * 4,
            "guess": guesses,
        }
    )
    rows = evaluate_clouds(answers, lambda text: [text.rstrip("s")])
    assert [(row["subject"], row["guessed"]) for row in rows] == [("Hotdog", 1), ("dog", 1 / 3), (None, 0.5)]


def test_a_cloud_is_recognised_when_its_subject_is_among_at_most_four_ticks():
    offered = ["car", "cat", "dog", "hot dog", "sea"]
    guesses = [["dog"], ["car", "cat", "dog", "sea"], ["hot dog"], offered, []]
    facts = {"subject": "dog", "topic_id": "0", "offered": offered}
    answers = [facts | {"voter_id": str(voter), "guess": own} for voter, own in enumerate(guesses)]
    assert evaluate_clouds(pa.Table.from_pylist(answers), str.split)[0]["guessed"] == 2 / 5


def test_a_cloud_offers_its_own_subject_among_thirty(lake):
    rows = [{"subject": f"s{number}", "topic_id": 0, "word": "bone", "weight": 1.0} for number in range(40)]
    rows.append({"topic_id": 0, "word": "bone", "weight": 1.0})  # of the corpus-wide model
    lake.replace(TABLES["topics"], pa.Table.from_pylist(rows, TABLES["topics"].arrow))
    tasks = cloud_tasks(lake.connect(), 40, "")
    assert [(task["subject"] in task["offered"], len(set(task["offered"]))) for task in tasks] == [
        (True, 30)
    ] * 40


def test_two_clouds_of_a_subject_count_its_relevant_and_its_irrelevant_posts(lake):
    tags = [["dog", "bones", "love", *["park"] * (number < 2)] for number in range(5)]
    tags += [["dog", "mustard", "doglover"]] * 5
    names = {"bones": "bone"} | {tag: tag for tag in ("dog", "love", "park", "mustard", "doglover")}
    tables = {
        "posts": [{"post_id": str(number), "tags": own} for number, own in enumerate(tags)],
        "post_subjects": [{"post_id": str(n), "subject": s} for n in range(10) for s in ("dog", "sea")],
        "vocabulary": [{"tag": tag, "labels": [label]} for tag, label in names.items()],
        "stophashtags": [{"tag": "love", "is_stop": True}],
        "labels": [{"post_id": str(n), "tag": "dog", "label": "dog", "kept": n < 5} for n in range(10)],
    }
    for name, rows in tables.items():
        lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))

    def clouds(gold):
        tasks = paired_cloud_tasks(lake.connect(), gold, 10, "")
        assert [(task["subject"], task["offered"]) for task in tasks] == [("dog", ["dog", "sea"])] * 2
        return {task["made_from"]: task["words"] for task in tasks}

    assert clouds(None) == {"relevant": ["bone", "park"], "irrelevant": ["mustard"]}
    gold = {"post_id": list("0123456789"), "tag": ["dog"] * 10, "correct": [False] * 5 + [True] * 5}
    assert clouds(pa.table(gold)) == {"relevant": ["mustard"], "irrelevant": ["bone", "park"]}


def test_relevant_and_irrelevant_clouds_are_compared_by_a_paired_t_test_over_subjects():
    hits = {"dog": (4, 1), "sea": (3, 1), "car": (2, 1), "unpaired": (4,)}
    answers = [
        {"subject": subject, "made_from": posts, "topic_id": None, "voter_id": str(voter)}
        | {"guess": [subject if voter < right else "cat"]}
        for subject, pair in hits.items()
        for posts, right in zip(("relevant", "irrelevant"), pair, strict=False)
        for voter in range(4)
    ]
    *subjects, means = compare_clouds(pa.Table.from_pylist(answers), str.split)
    assert {row["subject"]: row["difference"] for row in subjects} == {"car": 0.25, "dog": 0.75, "sea": 0.5}
    assert (means["relevant"], means["irrelevant"], means["difference"]) == (0.75, 0.25, 0.5)
    # t = 0.5 / (0.25 / √3) = √12, and with two degrees of freedom p = 1 - t / √(2 + t²).
    assert means["p"] == pytest.approx(1 - (12 / 14) ** 0.5)


def test_ratings_are_averaged_over_voters_then_over_a_days_top_and_then_over_days():
    tops = {("ours", "mon"): "abcz", ("ours", "tue"): "d", ("random", "mon"): "ae"}
    rows = [{"method": m, "group": g, "post_id": post} for (m, g), top in tops.items() for post in top]
    sharpness = [("a", "u", 0), ("a", "u", 5), ("a", "v", 3), ("b", "u", 2), ("c", "u", 0), ("d", "u", 5)]
    sharpness += [("e", "u", 1), ("z", "u", 5)]
    likeness = [("a", "b", "u", 1), ("b", "a", "v", 2), ("c", "a", "u", 0.5), ("a", "e", "u", 4)]
    empty = dict.fromkeys(("other_id", "sharpness", "interest", "likeness"))
    answers = [empty | {"post_id": p, "voter_id": v, "sharpness": r} for p, v, r in sharpness]
    answers += [
        empty | {"post_id": p, "other_id": o, "voter_id": v, "likeness": r} for p, o, v, r in likeness
    ]
    found = evaluate_ratings(
        pa.Table.from_pylist(answers), complete_ranking(pa.Table.from_pylist(rows), ""), 3
    )
    assert {(row["measure"], row["method"]): (row["value"], row["gain"], row["rated"]) for row in found} == {
        ("sharpness", "ours"): (((4 + 2 + 0) / 3 + 5) / 2, 2 - 2.5, 1),
        ("sharpness", "random"): (2.5, None, 1),
        ("likeness", "ours"): (1, 1 - 4, 2 / 3),
        ("likeness", "random"): (4, None, 1),
    }


def test_tags_belong_together_when_two_of_three_say_so():
    answers = pa.table(
        {
            "post_id": ["p"] * 3,
            "voter_id": list("abc"),
            "offered": [["dog", "pup", "sea"]] * 3,
            "one": [["dog", "pup"], ["sea"], ["dog", "sea"]],
            "two": [None, ["dog", "pup"], ["pup"]],
        }
    )
    rows = evaluate_aspects(answers, ["one", "two"])
    assert [row["tags"] for row in rows] == [["dog", "pup"], ["sea"]]
    assert rows[0]["agreement"] == pytest.approx((1 + 1 / 3 + 1 / 3) / 3)


def test_relevance_goes_by_most_voters_and_an_unjudged_photo_is_not_relevant():
    answers = pa.table(
        {
            "group": ["g"] * 4,
            "post_id": list("ppqq"),
            "voter_id": list("abab"),
            "relevant": [True, False, True, True],
        }
    )
    ranking = complete_ranking(pa.table({"post_id": list("qrp"), "rank": [20, 30, 10]}), "g")
    found = {row["measure"]: row["value"] for row in evaluate_relevance(answers, ranking)}
    assert found == pytest.approx({"P@1": 0, "P@5": 0.2, "S@5": 1, "MRR": 0.5, "judged@5": 2 / 3})
