"""A web page, and which of its images are candidates for a summary."""

from __future__ import annotations

import hashlib
import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from tagmill.decoding import sections_as_comments
from tagmill.features.events.links import with_scheme
from tagmill.vision.decoder import BrokenPhoto, open_photo

BODY_IMAGES = 5
MOST_TRIED = 20  # of a body's images, which often starts with a dozen icons
PAGE_BYTES = 30 << 20  # a page that is saved as one file holds its images
LOGO_NAME = re.compile("logo|facebook|twitter|google", re.IGNORECASE)  # McParlane's rule for file names
# The usual sizes of display adverts.
BANNERS = {
    *((200, 200), (250, 250), (300, 250), (336, 280), (580, 400), (240, 400), (250, 360)),
    *((120, 600), (160, 600), (300, 600), (300, 1050), (234, 60), (320, 50), (320, 100), (468, 60)),
    *((728, 90), (750, 100), (750, 200), (750, 300), (930, 180), (970, 90), (970, 250), (980, 120)),
}

_SOURCES = ("data-src", "data-original", "data-lazy-src", "src")  # lazy pages put a blank in `src`
_SAVED_FROM = re.compile(r"(?:saved from url=\(\d+\)|^\s*url: )(https?://\S+)", re.MULTILINE)


class PageImage(NamedTuple):
    """An image of a page."""

    address: str
    data: bytes  # empty where there is a reason
    reason: str | None


class Page(HTMLParser):
    """What a page says of its own address, and its images as it spells them."""

    def __init__(self, html: bytes) -> None:
        super().__init__()
        self.addresses: list[str] = []
        self.base = ""
        self.cover: str | None = None
        self.body: list[str] = []
        wide = html.startswith((b"\xff\xfe", b"\xfe\xff"))
        self.feed(sections_as_comments(html[:PAGE_BYTES].decode("utf-16" if wide else "utf-8", "replace")))

    def handle_comment(self, data: str) -> None:
        self.addresses += _SAVED_FROM.findall(data)  # browsers leave it there

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value.strip() for name, value in attrs if value and value.strip()}
        meta = (given.get("property") or given.get("name") or given.get("rel") or "").lower()
        target = given.get("content") or given.get("href")
        if tag == "img":
            sources = [given[name] for name in _SOURCES if name in given]
            sources += given.get("srcset", "").split()[:1]
            # A browser that saves a page points `src` at its own copy.
            self.body += [source for source in sources if "_files/" in source][:1] or sources[:1]
        elif target and (tag, meta) in (("meta", "og:image"), ("meta", "og:image:url")):
            self.cover = self.cover or target
        elif target and (tag, meta) in (("meta", "og:url"), ("link", "canonical")):
            self.addresses.append(target)
        elif target and tag == "base":
            self.base = self.base or target

    def take_images(
        self, address: str, get: Callable[[str, str], bytes], min_side: int
    ) -> Iterator[PageImage]:
        """og:image and the first five images of the body that pass, and those rejected before them.

        `get` takes an image's source and its whole address, and returns its bytes or none.
        """
        seen, passed = set(), 0
        for source in [*filter(None, [self.cover]), *self.body[:MOST_TRIED]]:
            if passed < BODY_IMAGES and (whole := self._address_of(source, address)) and whole not in seen:
                seen.add(whole)
                if LOGO_NAME.search(file_name(whole)):
                    yield PageImage(whole, b"", "logo")
                    continue
                data = _embedded(source) if source.startswith("data:") else get(source, whole)
                reason = _rejection(data, min_side)
                passed += not reason and source != self.cover
                yield PageImage(whole, b"" if reason else data, reason)

    def _address_of(self, source: str, page: str) -> str | None:
        if source.startswith("data:"):
            return f"data:{hashlib.sha256(source.encode()).hexdigest()[:16]}"
        try:
            whole = urljoin(urljoin(with_scheme(page), self.base), source)
            return whole if urlsplit(whole).scheme in ("http", "https") else None
        except ValueError:
            return None


def file_name(address: str) -> str:
    return unquote(urlsplit(address).path).rpartition("/")[2]


def _embedded(source: str) -> bytes:
    try:
        return b64decode(unquote(source.partition(";base64,")[2]))
    except ValueError:
        return b""


def _rejection(data: bytes, min_side: int) -> str | None:
    if not data:
        return "missing"
    try:
        with open_photo(data) as file:
            size = file.size
    except BrokenPhoto:
        return "unreadable"
    return "advert" if size in BANNERS else "small" if min(size) < min_side else None
