"""Photo files: their endings, opening one without decoding it, and its EXIF."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO, Any

from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import GPS, IFD, Base

from tagmill.artifacts import has_extra
from tagmill.errors import InputError, cause
from tagmill.readers.records import RawPost, place

PHOTO = r"\.(?:jpe?g|png|webp|gif|tiff?|bmp|hei[cf]|avif)"
HEIC_START = rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)"
MAX_PIXELS = 1_000_000_000
_limit_lock = threading.Lock()  # Pillow's limit on pixels is global, and threads open photos
# Pillow warns of odd metadata and of large photos, and reads on. `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.", append=True)  # a program's own filters come first
_CLOCK = re.compile(
    r"(\d{4})[-:](\d\d)[-:](\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d))?(?:\.\d+)?(?:Z|[-+][\d:]+)?)?"
)


def read_exif(image: Image.Image) -> RawPost:
    """The camera's time and place, and the tags that Windows adds."""
    exif = Image.Image.getexif(image)  # PNG's own method decodes every pixel first
    gps = exif.get_ifd(IFD.GPSInfo)
    latitude, longitude = place(
        _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef)),
        _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef)),
    )
    keywords = bytes(exif.get(Base.XPKeywords) or b"").decode("utf-16-le", "ignore").rstrip("\0")
    return RawPost(
        tags=[tag.strip() for tag in keywords.split(";") if tag.strip()],
        taken_at=clock(exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal) or exif.get(Base.DateTimeOriginal)),
        latitude=latitude,
        longitude=longitude,
    )


def clock(value: Any) -> datetime | None:
    """A time, or None for the blanks and the rubbish that cameras write when their clock is not set."""
    if found := _CLOCK.fullmatch(str(value or "").strip("\0").strip()):
        year, month, day, hour, minute, second = map(int, found.groups("0"))
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None


def signed_degrees(parts: list[float], hemisphere: str) -> float:
    """Degrees, minutes and seconds as one number, negative to the south and the west."""
    degrees = sum(part / 60**power for power, part in enumerate(parts[:3]))
    return -abs(degrees) if hemisphere.upper().startswith(("S", "W")) else degrees


def _degrees(parts: Any, hemisphere: Any) -> float | None:
    return (
        signed_degrees([float(part) for part in parts], str(hemisphere)) if isinstance(parts, tuple) else None
    )


@contextmanager
def opened(file: Path | IO[bytes]) -> Iterator[Image.Image]:
    try:
        image = _read_header(file)
    except UnidentifiedImageError:
        if not has_extra("heic") and _is_heic(file):
            photo = file if isinstance(file, Path) else "A photo"
            raise InputError(
                f"{photo} is in HEIC format, which needs the [heic] extra. "
                "Run `pip install pillow-heif`, or `make install` in tagmill's checkout."
            ) from None
        raise ValueError("it is not a photo, or its start is damaged") from None
    except Exception as error:
        raise ValueError(cause(error)) from None
    with image:
        yield image


def _read_header(file: Path | IO[bytes]) -> Image.Image:
    # Pillow's limit guards decoding, and would refuse a panorama's header. It refuses at twice the figure.
    with _limit_lock:
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2
        try:
            return Image.open(file, formats=_formats())
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _is_heic(file: Path | IO[bytes]) -> bool:
    with file.open("rb") if isinstance(file, Path) else nullcontext(file) as stream:
        stream.seek(0)
        return bool(re.match(HEIC_START, stream.read(12), re.DOTALL))


@cache
def _formats() -> list[str]:
    if has_extra("heic"):
        import pillow_heif  # loads a codec, which only the tasks that read photos need

        pillow_heif.register_heif_opener()
    Image.init()
    return [
        name for name in ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF") if name in Image.OPEN
    ]
