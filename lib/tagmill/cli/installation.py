"""The commands that look after an installation."""

import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from tagmill.artifacts import fetch_jar, has_extra
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.spark.jars import class_archive, spark_jars
from tagmill.spec.registry import FEATURES
from tagmill.stores import STORES


def prepare(arguments: Namespace) -> None:
    """A demo fills the caches, and its Java saves the classes that it loaded as it exits."""
    archive = class_archive()
    for earlier in archive.parent.glob(f"{archive.name.rpartition('-')[0]}-*"):
        earlier.unlink()
    print("Fetching jars, building the lexicon and compiling kernels. It takes a minute.", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        draft = Path(scratch, archive.name)
        tagmill, lake = [sys.executable, "-m", "tagmill"], ["--lake", f"{scratch}/lake"]
        command = [*tagmill, "demo", *lake]
        saving = {"SPARK_SUBMIT_OPTS": f'"-XX:ArchiveClassesAtExit={draft}"'}
        # Java outlives the demo and holds its pipes, so reading them waits for it.
        demo = subprocess.run(command, env=os.environ | saving, capture_output=True, text=True, check=False)
        if demo.returncode or not draft.exists():
            raise InputError(f"The demo did not save its classes. It said:\n{demo.stderr.strip()}")
        draft.replace(archive)
        labelling = [*tagmill, "label", "dog", "newtag", *lake]  # it has kernels of its own
        subprocess.run(labelling, capture_output=True, check=True)
    print_records([{"classes": str(archive), "bytes": archive.stat().st_size}], arguments.format)


def jars(arguments: Namespace) -> None:
    from tagmill.text.lexicon import WORDNET

    others = [WORDNET]
    for feature in FEATURES:
        if feature.jars and all(has_extra(extra) for job in feature.jobs for extra in job.extras):
            others += pkgutil.resolve_name(feature.jars)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    saved = []
    for jar in [
        *spark_jars(filter(has_extra, {store.extra for store in STORES.values()})),
        *map(fetch_jar, others),
    ]:
        with suppress(shutil.SameFileError):
            shutil.copy(jar, arguments.folder)
        saved.append({"jar": str(arguments.folder / jar.name), "bytes": jar.stat().st_size})
    print_records(saved, arguments.format)
