import io
import socket

import pytest
from msgspec.structs import replace
from PIL import Image

from tests.corpora import query
from tests.serving.lakes import fill, save_photo

TAG = b'{"edits": [{"post_id": "1", "tag": "spam"}]}'
JSON = {"Content-Type": "application/json"}


def test_it_listens_on_loopback_by_default(config):
    assert config.serve.host == "127.0.0.1"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (JSON | {"Origin": "http://other.example"}, 403),
        (JSON | {"Origin": "http://127.0.0.1:1"}, 403),
        (JSON | {"Origin": "null"}, 403),
        (JSON | {"Sec-Fetch-Site": "same-site"}, 403),
        (JSON | {"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        (JSON | {"Host": "127.0.0.1.rebound.example"}, 403),
        (JSON | {"Host": "[broken"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({}, 415),
    ],
)
def test_another_site_cannot_write(shared_site, headers, status):
    assert shared_site.request("POST", "/api/added_tags", body=TAG, headers=headers).status == status
    assert query(shared_site.lake, "FROM added_tags") == []


def test_another_site_can_link_to_a_page_and_read_nothing(shared_site):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    paths = ["/review", "/api/post", "/photo?id=1"]
    assert [shared_site.request("GET", path, headers=link).status for path in paths] == [200, 403, 403]
    assert shared_site.request("GET", "/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status == 403


def test_a_name_works_once_it_is_listed(serve, lake, config):
    fill(lake, posts=[])
    site = serve(replace(config, serve=replace(config.serve, names=["Tags.example"])))
    hosts = ["tags.example:80", "localhost:1", "[::1]:1", "other.example"]
    assert [site.request("GET", "/", headers={"Host": host}).status for host in hosts] == [200, 200, 200, 403]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"[" * 100_000, 400),
        (b'{"tags": ["\xff"]}', 400),
        (b'{"tags": ["\\ud800"]}', 400),
        (b'{"tag": ["sea"]}', 400),
        (b'{"k": 201}', 400),
        (b'{"method": "best"}', 400),
        (b'{"contexts": {"season": "wet"}}', 400),
        (b" " * 2**20 + b"{}", 413),
        (iter([b" " * 2**19] * 2 + [b"{}"]), 413),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_a_reason(shared_site, body, status):
    response = shared_site.request("POST", "/api/suggest", body=body, headers=JSON)
    assert (response.status, list(response.json())) == (status, ["error"])


def test_headers_cannot_go_on_for_ever(shared_site):
    with socket.create_connection(("127.0.0.1", int(shared_site.url.rpartition(":")[2])), 10) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"a" * 100_000)
        assert client.recv(12) in (b"HTTP/1.1 400", b"HTTP/1.1 431")


@pytest.mark.parametrize("path", ["/static/../app.py", "/static/%2e%2e/app.py", "/photo?id=../photo.jpg"])
def test_no_path_leads_to_a_file(shared_site, path):
    assert shared_site.request("GET", path).status == 404


def test_a_photo_is_drawn_anew_without_its_metadata(shared_site):
    with Image.open(shared_site.lake.root.parent / "photo.jpg") as original:
        assert original.getexif()
    for size, expected in [("small", (480, 320)), ("large", (900, 600))]:
        response = shared_site.request("GET", f"/photo?id=1&size={size}")
        with Image.open(io.BytesIO(response.data)) as photo:
            assert (photo.size, dict(photo.getexif())) == (expected, {})
        assert b"private" not in response.data
        assert response.headers["Content-Type"] == "image/jpeg"


def test_only_what_is_a_photo_of_the_lake_is_served(serve, lake, tmp_path):
    (tmp_path / "page.jpg").write_text("<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>")
    photo = save_photo(tmp_path / "photo.jpg")
    images = {"svg": str(tmp_path / "page.jpg"), "folder": str(tmp_path), "uri": f"file://{photo}"}
    images |= {"moved": str(tmp_path / "gone.jpg"), "fetched": "https://photos.example/1.jpg"}
    fill(
        lake,
        posts=[{"post_id": name, "image": image} for name, image in images.items()],
        downloads=[{"url": images["fetched"], "file": "fetched.jpg"}],
        images=[
            {
                "post_id": "moved",
                "image": images["moved"],
                "thumbnail": (tmp_path / "photo.jpg").read_bytes(),
            },
            {"post_id": "withdrawn", "image": photo},
        ],
    )
    save_photo(lake.root / "fetched.jpg")
    site = serve()
    statuses = {name: site.request("GET", f"/photo?id={name}").status for name in [*images, "withdrawn"]}
    assert statuses == {"svg": 404, "folder": 404, "uri": 404, "withdrawn": 404, "moved": 200, "fetched": 200}
