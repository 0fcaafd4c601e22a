"""Tags in other languages, from posts to labels."""

from tests.corpora import query, run, store_posts

POSTS = [
    "pain fromage boulangerie",
    "pain injury hospital",
    "chat chaton",
    "chat message phone",
    "bebek anne oyuncak",
    "bebek itik sawah",
    "lesbiana bandera",
    "ゲイ 黒人 うつ病",
    "perro playa siguemeytesigo",
    "강아지스타그램 맞팔 서울",
]


def test_each_post_gets_english_labels_in_the_sense_of_its_language(lake, tagmill):
    store_posts(lake, [(f"owner{n}", post.split()) for n, post in enumerate(POSTS)])
    run(lake, "labels")
    kept = """SELECT tags[1], tags[2], list(label ORDER BY label) FROM labels JOIN posts USING (post_id)
        WHERE kept AND origin = 'owner' GROUP BY ALL"""
    labels = {(first, second): found for first, second, found in query(lake, kept)}
    assert labels["pain", "fromage"] == ["bakery", "bread", "cheese"]
    assert "bread" not in labels["pain", "injury"]
    assert labels["chat", "chaton"] == ["cat", "kitten"]
    assert "cat" not in labels["chat", "message"]
    assert labels["bebek", "anne"] == ["baby", "mother", "toy"]
    assert "baby" not in labels["bebek", "itik"]
    assert (labels["lesbiana", "bandera"], labels["ゲイ", "黒人"]) == (["flag"], ["person"])
    assert labels["perro", "playa"] == ["beach", "dog"]
    assert labels["강아지스타그램", "맞팔"] == ["dog"]
    assert ("perro",) in query(lake, "SELECT tag FROM labels WHERE label = 'dog'")
    assert ("animal",) in query(lake, "SELECT label FROM labels WHERE kept AND origin <> 'owner'")
    assert "from es: “dog”" in tagmill("explain", "perro", "--format", "csv").out
