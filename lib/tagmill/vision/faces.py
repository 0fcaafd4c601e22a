"""Counting faces, with the Viola–Jones cascade that OpenCV ships."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from tagmill.vision.measures import MEASURED_PIXELS, to_area


def count_faces(picture: Image.Image) -> int:
    """The faces that look roughly at the camera, and span at least a fifteenth of the shorter side."""
    grey = np.asarray(to_area(picture.convert("L"), MEASURED_PIXELS))
    return len(_cascade().detectMultiScale(grey, scaleFactor=1.15, minNeighbors=3, minSize=(24, 24)))


@cache
def _cascade() -> Any:
    import cv2

    cv2.setNumThreads(1)  # a task has one core
    return cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_alt2.xml")  # type: ignore[attr-defined]
