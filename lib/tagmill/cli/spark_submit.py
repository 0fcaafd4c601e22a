"""Prints the Spark properties with which a job is submitted, as a Java properties file.

python -m tagmill.cli.spark_submit [THE OPTIONS OF spark-submit.sh] [-- JOB ARGUMENTS]

With --class-path first, it prints instead the jars that spark-submit itself needs to upload to a store.
"""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import javaproperties

from tagmill.artifacts import EXTRAS, cache_folder, fetch_jar, has_extra
from tagmill.errors import InputError
from tagmill.locations import is_local, locate
from tagmill.settings import load_settings
from tagmill.spark.archives import DEFERRED_EXTRAS, DEFERRED_FOLDER, SENT_EXTRAS, pack_libraries, pack_package
from tagmill.spark.jars import spark_jars
from tagmill.spark.session import ON_ANY_MASTER, embedded_options
from tagmill.spec.registry import JOBS, MAIN_JOB, with_first
from tagmill.stores import STORES, hadoop_options, stores_named
from tagmill.text import lexicon

PROFILES = Path(str(files("tagmill"))) / "conf/spark"
_BY_MASTER = {"spark://": "standalone", "yarn": "yarn", "k8s://": "kubernetes"}
_QUIET = {"spark.log.level": "WARN"}  # or the job's few lines are lost among thousands
_FIND_GPUS, _GPU_SCRIPT = PROFILES / "find-gpus.sh", "spark.executor.resource.gpu.discoveryScript"
_FIND_GPUS_IN_IMAGE = "/opt/tagmill/bin/find-gpus.sh"


def properties(options: Sequence[str], command: Sequence[str] = ()) -> dict[str, str]:
    """For spark-submit's `options` and the job's `command`. Options override profiles and defaults."""
    given = _parse(options)
    theirs = dict(option.partition("=")[::2] for option in given.conf)
    named = [*map(_read_profile, [*given.profile, *filter(None, [given.properties_file])])]
    asked = {name: value for profile in [*named, theirs] for name, value in profile.items()}
    master = given.master or asked.get("spark.master", "local")
    stores = stores_named([*options, *command, *asked.values(), *_settings_files(command)])
    if re.fullmatch(r"local(\[.*)?", master):
        listed = {"spark.jars": given.jars, "spark.archives": given.archives}
        ours = embedded_options(load_settings().spark, stores)
        java = "spark.driver.extraJavaOptions"
        ours[java] = re.sub(r" -Xms\S+", "", ours[java])  # Java would not start with a smaller heap of theirs
        return ON_ANY_MASTER | ours | asked | _with_delta(asked) | _non_empty(listed)

    usual = next((_read_profile(name) for start, name in _BY_MASTER.items() if master.startswith(start)), {})
    asked = _site_defaults() | asked
    chosen = ON_ANY_MASTER | _QUIET | hadoop_options(stores) | usual | asked | _with_delta(asked)
    in_cluster = (given.deploy_mode or chosen.get("spark.submit.deployMode")) == "cluster"
    if not in_cluster:
        chosen.setdefault("spark.pyspark.driver.python", sys.executable)
    elif command and command[0] != "doctor":
        _require_lasting_lake(command)
    # YARN hands out archives itself. As `spark.archives`, each executor would get them from the driver too.
    archives = "spark.yarn.dist.archives" if master == "yarn" else "spark.archives"
    _add(chosen, "spark.jars", *spark_jars(stores))
    if "spark.executor.resource.gpu.amount" in chosen and _GPU_SCRIPT not in chosen:
        if master == "yarn":
            _add(chosen, "spark.yarn.dist.files", _FIND_GPUS)
            chosen[_GPU_SCRIPT] = f"./{_FIND_GPUS.name}"
        elif master.startswith("k8s://"):
            chosen[_GPU_SCRIPT] = _FIND_GPUS_IN_IMAGE
    if "spark.pyspark.python" not in chosen:  # or the workers have an environment of their own
        sent, deferred = _extras(command, given.extras, stores, in_cluster)
        packed = f"{pack_package()}#tagmill-package", f"{pack_libraries(sent)}#tagmill-libraries"
        _add(chosen, archives, *packed)
        path = f"./tagmill-package:./tagmill-libraries:./{DEFERRED_FOLDER}"
        chosen |= {"spark.pyspark.python": given.python, "spark.executorEnv.PYTHONPATH": path}
        chosen |= _non_empty(
            {SENT_EXTRAS: _joined(*sorted(sent)), DEFERRED_EXTRAS: _joined(*sorted(deferred))}
        )
        if in_cluster:
            chosen["spark.yarn.appMasterEnv.PYTHONPATH"] = path
    if in_cluster and master == "yarn":  # the driver's cache is the folder that YARN puts these into
        _add(chosen, "spark.yarn.dist.files", _built_lexicon(), fetch_jar(lexicon.WORDNET))
    return chosen | _non_empty(
        {
            "spark.jars": _joined(chosen["spark.jars"], given.jars),
            archives: _joined(chosen.get(archives), given.archives),
        }
    )


def _add(chosen: dict[str, str], name: str, *paths: object) -> None:
    """Put local files before those that a property lists."""
    chosen[name] = _joined(*paths, chosen.get(name))


def _built_lexicon() -> Path:
    lexicon.load_lexicon()
    return cache_folder() / f"lexicon-{lexicon._fingerprint()}.arrows"


def _require_lasting_lake(command: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--lake", default="lake")
    lake = locate(parser.parse_known_args(command)[0].lake)
    if is_local(lake) and not lake.is_absolute():
        raise InputError(
            f"In cluster mode, the lake `{lake}` would be deleted with the driver's container. "
            "Give --lake a store's address, or the whole path of a shared folder."
        )


def _parse(options: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
    for option in ("master", "deploy-mode", "properties-file", "jars", "archives", "extras"):
        parser.add_argument(f"--{option}")
    parser.add_argument("--python", default="python{}.{}".format(*sys.version_info))
    parser.add_argument("--conf", "-c", action="append", default=[])
    parser.add_argument("--profile", action="append", default=[])
    return parser.parse_known_args(options)[0]


def _read_profile(name: str) -> dict[str, str]:
    """One of conf/spark by its name, or a file like them."""
    for file in (PROFILES / f"{name}.conf", Path(name)):
        if file.is_file():
            found = javaproperties.loads(file.read_text("utf-8"))
            return {key: value.strip() for key, value in found.items()}  # as Spark does
    names = ", ".join(sorted(file.stem for file in PROFILES.glob("*.conf")))
    raise InputError(f"{name} is no file, and none of the profiles: {names}.")


def _site_defaults() -> dict[str, str]:
    """The cluster's spark-defaults.conf, which spark-submit passes over once it is given a file."""
    file = Path(
        os.environ.get("SPARK_CONF_DIR") or f"{os.environ.get('SPARK_HOME')}/conf", "spark-defaults.conf"
    )
    return _read_profile(str(file)) if file.is_file() else {}


def _with_delta(asked: dict[str, str]) -> dict[str, str]:
    """A site's own extensions, such as its access control, stay beside Delta's."""
    name = "spark.sql.extensions"
    return {name: _joined(*dict.fromkeys([*asked.get(name, "").split(","), ON_ANY_MASTER[name]]))}


def _non_empty(listed: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in listed.items() if value}


def _settings_files(command: Sequence[str]) -> list[str]:
    """The text of each --config file. The job itself reports one that is missing or is not UTF-8."""
    words = [part for word in command for part in (word.split("=", 1) if word.startswith("--") else [word])]
    paths = [Path(after) for word, after in pairwise(words) if word == "--config"]
    return [path.read_text("utf-8", "replace") for path in paths if path.is_file()]


def _extras(
    command: Sequence[str], listed: str | None, stores: set[str], in_cluster: bool
) -> tuple[set[str], set[str]]:
    """The extras to send now, and those that the driver sends if it comes to a job that uses them."""
    if listed is not None:
        extras = set(re.findall(r"\w+", listed))
        if unknown := extras - EXTRAS.keys():
            raise InputError(f"There is no extra called {min(unknown)}. They are {', '.join(EXTRAS)}.")
        return extras | stores, set()
    name, *arguments = command or [""]
    named = [JOBS[word] for word in (arguments if name == "doctor" else [name]) if word in JOBS]
    jobs = MAIN_JOB if name == "run" else [job for last in named for job in with_first(last)]
    used = {extra for job in jobs for extra in job.extras if has_extra(extra)}
    # Photos may be in a store that the command does not name.
    clients = stores | {store.extra for store in STORES.values() if has_extra(store.extra)}
    if name == "run" and "--no-images" in arguments:
        return clients, set()
    # A driver in the cluster has nothing to send but what it was sent.
    return (clients, used) if name == "run" and not in_cluster else (clients | used, set())


def _joined(*items: object) -> str:
    return ",".join(str(item) for item in items if item)


if __name__ == "__main__":
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    try:
        chosen = properties(words[:cut], words[cut + 1 :])
        if words[:1] == ["--class-path"]:
            print(*spark_jars(stores_named(chosen.values())), sep=os.pathsep)
        else:
            javaproperties.dump(chosen, sys.stdout, timestamp=False)
    except InputError as error:
        print(f"tagmill: {error}", file=sys.stderr)
        sys.exit(2)
