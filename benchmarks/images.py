"""Looking at photos: the checks against CleanVision, and embedding against a plain transformers loop."""

import shutil
from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench, run_peer
from benchmarks.generated_photos import PICTURES, write_photos
from benchmarks.measure import CORES, TAGMILL, Result, measure
from tagmill.lake.store import Lake
from tagmill.settings import load_settings

SIZE = (1600, 1200)
POSTS_A_PHOTO = 50
PEER_SHARE = 80  # CleanVision gets one photo in so many
EMBEDDED_A_CORE = 32


def run(bench: Bench) -> Iterator[Result]:
    yield _checks(bench, max(PEER_SHARE * CORES, bench.posts // POSTS_A_PHOTO))
    yield _embedding(bench, EMBEDDED_A_CORE * CORES)


def _checks(bench: Bench, count: int) -> Result:
    folder, few, lake = (bench.empty(name) for name in ("photos", "few-photos", "photo-lake"))
    files, timed = write_photos(folder, count, SIZE), len(write_photos(few, count // PEER_SHARE, SIZE))
    kilobytes = files[0].stat().st_size / 1000
    posts = bench.work / "photos.csv"
    posts.write_text(
        "post_id,image,tags\n" + "".join(f"{file.stem},photos/{file.name},x\n" for file in files)
    )
    command = [TAGMILL, "images", "--lake", lake, "--no-model", "--set", "copies.neighbours=0"]
    try:
        measure([TAGMILL, "ingest", posts, "--lake", lake])
        ours, again = measure(command), measure(command)
    finally:
        shutil.rmtree(folder)
    query = "SELECT count(DISTINCT content) FROM images WHERE blur IS NOT NULL AND phash IS NOT NULL"
    if (done := Lake(lake, load_settings().spark).connect().sql(query).fetchall()[0][0]) != count:
        raise AssertionError(f"tagmill measured {done:,} of {count:,} files.")
    peer_seconds = float(run_peer("cleanvision_checks", few).output) * count / timed
    notes = (
        f"{count:,} generated JPEG files of {SIZE[0]} x {SIZE[1]} and {kilobytes:.0f} kB, which differ in "
        f"their bytes and show {PICTURES} pictures. tagmill: `images --no-model` from start to exit, without "
        f"the search for near-copies; {count / ours.seconds:.0f} photos a second, peak memory "
        f"{ours.peak_bytes / 1e9:.1f} GB, and {again.seconds:.1f} s to find that nothing has changed. "
        f"CleanVision: timed on {timed:,} of them without its start-up, and scaled."
    )
    return Result("photo checks", ours.seconds, "CleanVision", peer_seconds, 2, notes)


def _embedding(bench: Bench, count: int) -> Result:
    folder, model = bench.empty("few-photos"), load_settings().images.model
    write_photos(folder, count, (640, 480))
    seconds, vectors = [], []
    for name in ("tagmill_embedding", "transformers_loop"):
        seconds.append(float(run_peer(name, model, folder, bench.work / "vectors.npy").output))
        vectors.append(np.load(bench.work / "vectors.npy"))
    notes = (
        f"{count} generated files of 640 x 480, after loading the model and without Spark; tagmill's time "
        f"includes all its other measures. {count / seconds[0]:.1f} photos a second. The least cosine "
        f"between the two vectors of a photo is {(vectors[0] * vectors[1]).sum(axis=1).min():.4f}."
    )
    return Result("embedding", seconds[0], "transformers, float32", seconds[1], 2, notes)
