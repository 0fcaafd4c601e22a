"""Where a pretrained model's files are."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tagmill.errors import InputError


def model_folder(name: str, patterns: Sequence[str], advice: str) -> Path:
    """The folder of that name, or else the hub's model, of which these files are downloaded on first use."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):  # asking the hub each time would be slow, and fail offline
        folder = Path(snapshot_download(name, allow_patterns=list(patterns), local_files_only=True))
        if any(folder.glob("*.safetensors")):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns)))
    except Exception as error:  # the hub's errors, and those of its HTTP client
        raise InputError(
            f"{name} is not a folder, and could not be downloaded ({type(error).__name__}). {advice}"
        ) from None
