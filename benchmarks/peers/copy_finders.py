"""imagededup's perceptual hash, its CNN, and CleanVision. Prints the pairs of names that they find.

python -m benchmarks.peers.copy_finders imagededup|CNN|CleanVision FOLDER
python -m benchmarks.peers.copy_finders hashes FILE.npy      imagededup's search alone, and its seconds
"""

import json
import sys
import time
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path

CNN_WEIGHTS = "mobilenetv3_small_100.lamb_in1k"  # its default network, with the model hub's weights


def imagededup(folder: str) -> list[tuple[str, str]]:
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates(image_dir=folder)
    return [(name, other) for name, others in found.items() for other in others]


def cnn(folder: str) -> list[tuple[str, str]]:
    import timm
    import torch
    from imagededup.methods import CNN
    from imagededup.utils.models import CustomModel, MobilenetV3

    network = timm.create_model(CNN_WEIGHTS, pretrained=True, num_classes=0).eval()
    network.conv_head = network.act2 = torch.nn.Identity()  # imagededup cuts it at the pooling
    finder = CNN(verbose=False, model_config=CustomModel(CNN_WEIGHTS, network, MobilenetV3.transform))
    found = finder.find_duplicates(image_dir=folder)
    return [(name, other) for name, others in found.items() for other in others]


def cleanvision(folder: str) -> list[tuple[str, str]]:
    from cleanvision import Imagelab

    lab, issues = Imagelab(data_path=folder), ("near_duplicates", "exact_duplicates")
    lab.find_issues({issue: {} for issue in issues}, verbose=False)
    sets = [[Path(file).name for file in files] for issue in issues for files in lab.info[issue]["sets"]]
    return [pair for names in sets for pair in combinations(names, 2)]


def hashes(file: str) -> float:
    import numpy as np
    from imagededup.methods import PHash

    encodings = {str(place): f"{value:016x}" for place, value in enumerate(np.load(file).view(np.uint64))}
    started = time.perf_counter()
    PHash(verbose=False).find_duplicates(encoding_map=encodings)
    return time.perf_counter() - started


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        finders = {"imagededup": imagededup, "CNN": cnn, "CleanVision": cleanvision, "hashes": hashes}
        result = finders[sys.argv[1]](sys.argv[2])
    print(json.dumps(result))
