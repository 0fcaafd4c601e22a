"""An exported model's speed beside SigLIP's, and how far its scores are from `annotate`'s.

python -m benchmarks.exported EXPORT PHOTOS
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import tagmill
from benchmarks.bench import run_peer
from tagmill.settings import load_settings


def main(export: Path, folder: Path) -> None:
    files, siglip = sorted(folder.iterdir()), load_settings().images.model
    with tempfile.TemporaryDirectory() as work:
        for name, peer, model in (
            ("SigLIP in transformers", "transformers_loop", siglip),
            ("SigLIP in `tagmill images`", "tagmill_embedding", siglip),
            ("The exported model", "onnx_loop", export),
        ):
            seconds = float(run_peer(peer, model, folder, saved := Path(work) / "rows.npy").output)
            print(f"{name}: {len(files) / seconds:.1f} photos a second")
        difference = np.abs(np.load(saved) - tagmill.load_predictor(export).scores(files)).max(axis=1)
    print(f"Its scores differ from `annotate`'s by at most {difference.max():.4f}, on {len(files)} photos")


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
