import gzip

import pytest

from tagmill.errors import InputError
from tagmill.features.events.nlp.files import read_article, read_messages


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.txt", "São, sea\n\n  big wave\n"),
        ("m.txt", "São, sea\r\nbig wave".encode("utf-16")),
        ("m.txt.gz", gzip.compress("\ufeffSão, sea\rbig wave".encode())),
        ("m.csv", "Tweet ID;Tweet Text\n1;São, sea\n2;\n3;big wave\n"),
        ("m.jsonl", '{"full_text": "São, sea"}\n{"full_text": "big wave"}'),
    ],
)
def test_messages_as_people_save_them(saved, name, content):
    assert read_messages(saved(name, content), 10)[0]["text"].to_pylist() == ["São, sea", "big wave"]


def test_many_messages_give_a_sample_from_the_whole_file(saved):
    rows, count = read_messages(saved("m.txt", "\n".join(map(str, range(1000)))), 100)
    assert (len(rows), count) == (100, 1000)
    assert 400 < sum(map(int, rows["text"].to_pylist())) / 100 < 600


@pytest.mark.parametrize(
    "content",
    [
        "A storm\nhit & left.[1]\n\nIt rained.",
        "A storm hit & left.\r\nIt rained.\r\n",
        "<html><nav><p>Menu</p></nav><p>A <b>storm</b><br>hit &amp; left.<sup>[1]</sup><style>p{}</style>"
        "<p>It rained.</p><li>Notes</li>",
    ],
)
def test_an_article_gives_its_paragraphs(saved, content):
    assert read_article(saved("a", content)) == "A storm hit & left.\nIt rained."


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (read_article, "a.pdf", "%PDF-1.7", "not plain text"),
        (read_article, "a.txt", " \n", "no paragraph"),
        (read_article, "a.txt", "x" * 11_000_000, "may have 10 MB"),
        (lambda path: read_messages(path, 9), "m.csv", "id,said\n1,hi\n", "no column holds text"),
        (lambda path: read_messages(path, 9), "m.txt", "", "no messages"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_cause(saved, read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(saved(name, content))


def test_an_article_in_windows_1252(saved):
    assert read_article(saved("a.txt", "A café’s roof.".encode("cp1252"))) == "A café’s roof."


@pytest.mark.parametrize("section", ["<![foo[ x ]]>", "<![ endif]>", "<!--[if IE]>old<![endif]-->"])
def test_a_malformed_marked_section_is_a_comment_as_in_a_browser(saved, section):
    assert read_article(saved("a.html", f"<p>A storm.{section}<p>It rained.")) == "A storm.\nIt rained."
