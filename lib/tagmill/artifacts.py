"""Jars from Maven, fetched once into the user's cache by the Ivy that ships with Spark."""

import os
import shutil
import subprocess
import tempfile
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from tagmill.errors import InputError

# Each optional extra, and modules that show it to be installed.
EXTRAS = {
    "s3": ("s3fs",),
    "gcs": ("gcsfs",),
    "azure": ("adlfs",),
    "hdfs": ("hdfs_native",),
    "heic": ("pillow_heif",),
    "vision": ("cv2", "torch", "transformers"),
    "predict": ("onnx", "onnxruntime", "safetensors"),
    "train": ("horovod", "onnxruntime", "petastorm", "tensorflow"),
    "gpu": ("nvidia",),
    "nlp": ("onnx", "sparknlp", "torch"),
    "embeddings": ("sentence_transformers",),
}
_IVY_MODULE = """<ivy-module version="2.0" xmlns:m="http://ant.apache.org/ivy/maven">
<info organisation="tagmill" module="jar"/>
<dependencies><dependency org="{group}" name="{artifact}" rev="{version}" conf="*->master" transitive="false">
<artifact name="{artifact}" type="jar" {kind}/></dependency></dependencies></ivy-module>"""


def cache_folder() -> Path:
    """Where downloads and what is built from them are kept: $TAGMILL_CACHE, or the user's cache."""
    import platformdirs  # Airflow imports this module, and does not have it

    folder = Path(os.environ.get("TAGMILL_CACHE") or platformdirs.user_cache_dir("tagmill")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def find_java() -> str:
    """The Java that Spark's launcher will pick."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=f"{home}/bin" if home else None)
    if java is None:
        where = f"JAVA_HOME ({home})" if home else "the PATH"
        raise InputError(f"Java was not found in {where}. Install Java 17, or point JAVA_HOME at it.")
    return java


def fetch_jar(coordinates: str) -> Path:
    """The jar of `group:artifact:version[:classifier]`, by itself, in $TAGMILL_JARS or the cache."""
    group, artifact, version, *classifier = coordinates.split(":")
    name = "-".join([artifact, version, *classifier])
    jar = Path(os.environ.get("TAGMILL_JARS") or cache_folder()).absolute() / f"{name}.jar"
    if jar.exists():
        return jar
    jar.parent.mkdir(parents=True, exist_ok=True)
    ivy = next(Path(str(files("pyspark"))).glob("jars/ivy-*.jar"))
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        fetched, module = Path(scratch, f"{artifact}.jar"), Path(scratch, "ivy.xml")
        kind = "".join(f'm:classifier="{each}"' for each in classifier)
        module.write_text(_IVY_MODULE.format(group=group, artifact=artifact, version=version, kind=kind))
        command = [find_java(), "-jar", str(ivy), "-cache", f"{scratch}/ivy", "-ivy", str(module)]
        command += ["-retrieve", f"{scratch}/[artifact].[ext]"]
        subprocess.run(command, capture_output=True, check=False)
        if not fetched.exists():
            raise InputError(
                f"Could not download {coordinates} from Maven. Offline, save its jar as {jar}. "
                "`tagmill jars DIR` on another machine fetches them all."
            )
        fetched.rename(jar)
    return jar


def has_modules(*modules: str) -> bool:
    return all(map(find_spec, modules))


def has_extra(extra: str) -> bool:
    return has_modules(*EXTRAS[extra])


def require_extra(extra: str, *modules: str) -> None:
    """Refuse, saying what to install, unless the extra's modules are there. It imports none of them."""
    if not has_modules(*(modules or EXTRAS[extra])):
        raise InputError(f"This needs the [{extra}] extra. In tagmill's checkout, run `make install`.")
