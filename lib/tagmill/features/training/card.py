"""A model's card, and the sentences that the card and the command say of it."""

from pathlib import Path
from typing import Any

from tagmill.algorithms.wilson import wilson_interval
from tagmill.features.training.model import CARD_FILE, MANIFEST_FILE, STALE, Model
from tagmill.locations import write_whole

_EXAMPLE = """\
```python
import json
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession("model.onnx")
classes = Path("classes.txt").read_text("utf-8").splitlines()
thresholds = json.loads(Path("thresholds.json").read_bytes())

photo = ImageOps.exif_transpose(Image.open("photo.jpg")).convert("RGB")
pixels = np.asarray(ImageOps.fit(photo, ({side}, {side}), Image.Resampling.BICUBIC))
scores = session.run(None, {{"pixels": pixels[None]}})[0][0]
labels = {labels}
```"""
_BEST = "[classes[scores.argmax()]]  # a photo has one class, so the thresholds are all 0"
_ABOVE = "[name for name, score in zip(classes, scores) if score >= thresholds[name]]"


def describe_training(facts: dict[str, Any]) -> str:
    """`facts` is a row of `model_versions`, which may be from before that table had all its columns."""
    blocks = facts["tuned_blocks"]
    tuned = "its last block" if blocks == 1 else f"its last {blocks} blocks"
    trained = f"{tuned} fine-tuned" if blocks else "only a classifier trained"
    text = f"{trained} on {facts['training_photos']:,} photos of {facts['classes']:,} classes"
    if facts.get("teacher_photos"):
        text += f", and on {facts['teacher_photos']:,} unlabelled ones with SigLIP's scores"
    return text


def describe_scores(facts: dict[str, Any]) -> list[str]:
    """Each figure with its count, its interval, and whose labels it is measured against."""
    photos, split = facts["scored_photos"], facts["scored_on"]
    seen = "" if split == "test" else ", which it has seen"
    lines = [
        f"Against tagmill's own labels on {photos:,} {split} photos{seen}: "
        f"accuracy {_share(facts['accuracy'], photos)}, mean AP {facts['mean_ap']:.3f}"
    ]
    if verdicts := facts.get("audited_labels"):
        agreement = _share(facts["audited_agreement"], verdicts)
        lines.insert(
            0, f"Against {verdicts:,} audit verdicts on photos that it never saw: agreement {agreement}"
        )
    return lines


def write_card(folder: Path, model: Model, is_exported: bool = False) -> None:
    facts, day = model.summary, str(model.summary["trained_at"])[:10]
    columns = ["label", "threshold", "training_photos", "photos", "precision", "recall", "average_precision"]
    rows = [[name.replace("_", " ") for name in columns], ["---"] * len(columns)]
    rows += [[_cell(row[name]) for name in columns] for row in model.classes]
    paragraphs = [
        f"# tagmill model {model.version}",
        *([f"**Stale:** this model {STALE}"] if facts["stale"] else []),
        f"Gives a photo {'one' if model.is_single else 'any'} of {len(model.classes):,} classes. "
        "Use it with `tagmill annotate PHOTOS --model THIS_FOLDER`.",
        *(_without_tagmill(model) if is_exported else []),
        "## Training",
        f"{_cell(facts['network'])}, with {describe_training(facts)}. They are from version "
        f"{facts['dataset_version']} of the lake's `dataset` table, and it was trained on {day}. It sees the "
        f"middle square of a photo, at {model.side} pixels a side. {MANIFEST_FILE} has every setting.",
        "## Results",
        *(f"{line}." for line in describe_scores(facts)),
        "Accuracy is how often the best class is among the photo's labels. The table is of the same photos.",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "## Limits",
        "tagmill's labels were mined from owners' tags, and have those owners' tastes and omissions. The "
        "model learned from such labels, so they favour it. `tagmill evaluate annotation --gold FILE` scores "
        "it against yours. "
        + ("It gives a class to every photo, even one that shows none of them. " if model.is_single else "")
        + "The licences of the photos and of the first weights may limit its use.",
    ]
    write_whole(folder / CARD_FILE, ("\n\n".join(paragraphs) + "\n").encode())


def _without_tagmill(model: Model) -> list[str]:
    return [
        "## Without tagmill",
        f"`model.onnx` takes `pixels`, uint8 RGB of N × {model.side} × {model.side} × 3, and gives `scores`, "
        f"N × {len(model.classes)} in the order of `classes.txt`. This needs only onnxruntime and Pillow:",
        _EXAMPLE.format(side=model.side, labels=_BEST if model.is_single else _ABOVE),
    ]


def _share(share: float, count: int) -> str:
    low, high = wilson_interval(share, max(count, 1))
    return f"{share:.3f} (95% interval {low:.3f} to {high:.3f})"


def _cell(value: Any) -> str:
    """Users' text stays text in Markdown."""
    if not isinstance(value, str):
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else f"{value:,}"
    return "".join(sign if sign.isalnum() or sign in " -,/" else f"&#{ord(sign)};" for sign in value)
