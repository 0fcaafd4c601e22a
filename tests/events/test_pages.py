from base64 import b64encode

import pyarrow as pa
import pytest

from tagmill.errors import InputError
from tagmill.features.events.links import find_links, page_keys
from tagmill.features.events.page_images import visit_saved
from tagmill.features.events.pages import Page
from tagmill.features.events.saved_pages import SavedPages
from tests.pictures import saved, scene

PHOTO = saved(scene(0))


def test_links_end_before_the_punctuation_round_them():
    texts = [
        "see (https://a.example/x), https://a.example/x.",
        None,
        "none",
        "at:http://w.example/Sandy_(2012)!",
    ]
    links = find_links(pa.table({"text": texts, "id": range(4)}), ["id"]).to_pydict()
    assert links == {"id": [0, 3], "page": ["https://a.example/x", "http://w.example/Sandy_(2012)"]}


def test_spellings_of_one_page_share_a_key():
    same = ["https://www.A.example/x/", "http://a.example/x?utm_source=t#top", "a.example/x/index.html"]
    other = ["a.example/x?id=2", "a.example/x?utm_source=t&id=2"]
    assert page_keys(pa.array(same + other)).to_pylist() == ["a.example/x"] * 3 + ["a.example/x?id=2"] * 2


def test_a_page_gives_its_cover_and_five_images_by_mcparlanes_rules():
    files = {
        "ad": saved(scene(1, (300, 250))),
        "thin": saved(scene(1, (900, 199))),
        "text": b"no",
        "gone": b"",
    }
    sources = ["/img/Site-LOGO.png", *files, "cover", "file:///photo.jpg", "http://[", *"123456"]
    html = '<meta content="cover" property="og:image"><base href="/logos/">'
    html += "".join(f'<img src="blank.gif" data-src="{source}">' for source in sources)
    taken = list(
        Page(html.encode()).take_images("https://a.example/x", lambda name, _: files.get(name, PHOTO), 200)
    )
    assert [image.reason for image in taken] == [None, "logo", "advert", "small", "unreadable", "missing"] + [
        None
    ] * 5
    assert (taken[0].address, taken[-1].address) == (
        "https://a.example/logos/cover",
        "https://a.example/logos/5",
    )


EMBEDDED = f"data:image/jpeg;base64,{b64encode(PHOTO).decode()}"
LAYOUTS = {
    "a browser's": {
        "A b.htm": '<!-- saved from url=(0019)https://a.example/x --><img src="./A%20b_files/p.jpg">',
        "A b_files/p.jpg": PHOTO,
    },
    "a browser's, with only a cover": {
        "s.html": '<link rel="canonical" href="https://a.example/x">'
        '<meta name="og:image" content="//c.example/p.jpg">',
        "s_files/p.jpg": PHOTO,
    },
    "wget's": {"a.example/x": '<!DOCTYPE html><img src="/img/p.jpg">', "a.example/img/p.jpg": PHOTO},
    "one file": {"s.html": f'<!--\n url: https://a.example/x \n--><img src="{EMBEDDED}">'.encode("utf-16")},
    "an index": {
        "pages.csv": "URL;File\nhttp://a.example/x;in\\s.html",
        "in/s.html": '<img src="p.jpg">',
        "in/p.jpg": PHOTO,
    },
}


def save_pages(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return SavedPages(str(folder), folder / "lake")


def images_of(pages):
    return visit_saved("https://a.example/x", pages.by_key()["a.example/x"], pages, None, 200).images


@pytest.mark.parametrize("layout", LAYOUTS)
def test_saved_pages_are_found_however_they_were_saved(tmp_path, layout):
    assert [image.data for image in images_of(save_pages(tmp_path, LAYOUTS[layout]))] == [PHOTO]


def test_a_saved_page_cannot_reach_outside_its_folder(tmp_path):
    (private := tmp_path / "private.jpg").write_bytes(PHOTO)
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/link.jpg").symlink_to(private)
    html = "".join(
        f'<img src="{source}">' for source in ("../../private.jpg", private, "/link.jpg", "a%00.jpg")
    )
    images = images_of(save_pages(tmp_path / "pages", {"a.example/x.html": html}))
    assert [image.reason for image in images] == ["missing"] * 4


def test_an_index_that_names_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"pages\.csv, row 2: there is no file gone\.html"):
        save_pages(tmp_path, {"pages.csv": "url,file\nhttp://a.example/x,gone.html"}).by_key()


def test_images_after_a_malformed_marked_section_are_found():
    assert Page(b'<img src="a.jpg"><![foo[ x ]]><img src="b.jpg">').body == ["a.jpg", "b.jpg"]
