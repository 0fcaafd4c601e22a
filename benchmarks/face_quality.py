"""Count the faces in NUS-WIDE photos, beside OpenCV's Viola–Jones cascade.

faces.csv is model-labelled, from contact sheets and before any detector's answer was seen. Its photos are a
random sample of those in which SigLIP or NUS-WIDE's labels find people, less those whose faces are too
small or too hidden to count. 3 stands for three or more. The detector's threshold was set on `validation`.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from tagmill.cli.output import print_records
from tagmill.settings import load_settings
from tagmill.vision.contexts import ZeroShotClassifier
from tagmill.vision.faces import load_face_detector
from tagmill.vision.measures import MEASURED_PIXELS, to_area
from tagmill.vision.siglip import load_siglip


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.face_quality", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with nuswide")
    folder, settings = parser.parse_args().data / "nuswide/images", load_settings().images
    labels = pd.read_csv(Path(__file__).with_name("faces.csv"))
    pictures = [Image.open(folder / f"{post}.jpg").convert("RGB") for post in labels["post_id"]]
    siglip = load_siglip(settings.model)
    is_searched = ZeroShotClassifier.of(siglip).may_show_people(siglip.embed_photos(pictures))
    cv2.setNumThreads(1)
    cascade = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_alt2.xml")

    def by_cascade(picture: Image.Image) -> int:
        grey = np.asarray(to_area(picture.convert("L"), MEASURED_PIXELS))
        return len(cascade.detectMultiScale(grey, scaleFactor=1.15, minNeighbors=3, minSize=(24, 24)))

    rows = []
    for name, count in {
        "tagmill": load_face_detector(settings.face_model).count,
        "cascade": by_cascade,
    }.items():
        start = time.process_time()
        labels["found"] = np.minimum(list(map(count, pictures)), 3) * is_searched
        seconds = (time.process_time() - start) / len(pictures)
        for split, own in labels.groupby("split"):
            has, found = own["faces"] > 0, own["found"] > 0
            rows.append(
                {
                    "detector": name,
                    "split": split,
                    "with a face, found": f"{(has & found).sum()} of {has.sum()}",
                    "without, found": f"{(~has & found).sum()} of {(~has).sum()}",
                    "count right": f"{(own['faces'] == own['found']).sum()} of {len(own)}",
                    "CPU s a photo": seconds,
                }
            )
    print_records(rows, "table")


if __name__ == "__main__":
    main()
