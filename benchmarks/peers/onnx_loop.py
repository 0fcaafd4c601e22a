"""An exported model as its card uses it, with a thread for each core.

Arguments: the export, a folder of photos, and a file for their scores. Prints the seconds after loading.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

from benchmarks.measure import CORES

if __name__ == "__main__":
    options, files = onnxruntime.SessionOptions(), sorted(Path(sys.argv[2]).iterdir())
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(Path(sys.argv[1]) / "model.onnx", options)

    def score(file: Path) -> np.ndarray:
        photo = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        pixels = np.asarray(ImageOps.fit(photo, session.get_inputs()[0].shape[1:3], Image.Resampling.BICUBIC))
        return session.run(None, {"pixels": pixels[None]})[0][0]

    score(files[0])
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        np.save(sys.argv[3], list(pool.map(score, files)))
    print(time.perf_counter() - start)
