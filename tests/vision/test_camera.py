import csv
from datetime import datetime

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from tagmill.vision.analysis import Analysis
from tagmill.vision.camera import device
from tests.pictures import saved, scene


def analysed(data):
    [row] = Analysis.of("").analyse([({}, data)])
    return row


def test_the_camera_s_facts_are_read():
    exif = Image.Exif()
    exif.update({Base.Make: "NIKON CORPORATION\0", Base.Model: "NIKON D70 "})
    exif.get_ifd(IFD.Exif).update(
        {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.OffsetTimeOriginal: "-03:30", Base.Flash: 24}
    )
    row = analysed(saved(scene(0), exif=exif))
    assert (row["camera"], row["utc_offset"], row["flash"]) == ("NIKON D70", -210, False)
    assert row["taken_at"] == datetime(2020, 1, 2, 3, 4, 5)
    assert b"NIKON" not in row["thumbnail"]


def test_damaged_exif_costs_only_its_own_columns():
    row = analysed(saved(scene(0), exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff" + b"\x01" * 40))
    assert (row.get("error"), row.get("camera"), row["width"]) == (None, None, 320)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("phone", ["Apple iPhone 15", "samsung SM-G991B", "Sony XQ-BC52", "Sony G8341", "LGE Nexus 5"]),
        ("camera", ["Canon EOS 40D", "SAMSUNG NX300", "SONY ILCE-7M3", "SONY DSC-W830", "LEICA Q2"]),
    ],
)
def test_phones_are_told_from_cameras(kind, names):
    assert {device(name) for name in names} == {kind}


def test_real_files_give_their_time_place_and_flash(real_data):
    for known in csv.DictReader((real_data / "exif/index.csv").read_text().splitlines()):
        row = analysed((real_data / "exif" / known["image"]).read_bytes())
        assert (f"{row['taken_at']:%Y:%m:%d %H:%M:%S}" if row["taken_at"] else "") == known["taken"]
        assert row.get("flash") == (int(known["flash"]) % 2 == 1 if known["flash"] else None)
        place = [float(known[name]) if known[name] else None for name in ("lat", "lon")]
        assert [row["latitude"], row["longitude"]] == pytest.approx(place, abs=1e-5)
