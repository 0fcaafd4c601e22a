"""A standalone Spark cluster on three hosts, each with its own network namespace, name and view of the files.

    .venv/bin/python -m tests.cluster.hosts     # starts it, and opens a shell on the driver's host

The driver's host also has the master and an S3 server. A worker sees the system's programs, a bare Python,
Spark and the pretrained models, and none of the checkout, tagmill's cache or the other hosts' files. The
network has no way out, and this machine's own is left as it is.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import psutil
from pyspark import cloudpickle

from tagmill.artifacts import cache_folder
from tagmill.cli.spark_submit import properties
from tagmill.locations import list_objects, locate, upload_tree
from tests.cluster.servers import BUCKET, CHECKOUT, WEED, s3_server, started, wait_for

ADDRESSES = {"driver": "10.77.0.1", "worker1": "10.77.0.11", "worker2": "10.77.0.12"}
MASTER = "spark://driver:7077"
SPARK_HOME = str(files("pyspark"))
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SMALL = {
    "spark.ui.enabled": "false",
    "spark.executor.cores": "1",
    "spark.cores.max": "2",
    "spark.driver.memory": "1g",
    "spark.executor.memory": "1g",
    "spark.driver.extraJavaOptions": QUICK_JAVA,
    "spark.executor.extraJavaOptions": QUICK_JAVA,
}
# No executor is there at the start, and the last task of nearly every stage gets a copy on the other worker.
ELASTIC = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.maxExecutors": "2",
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.5",
    "spark.speculation.multiplier": "1",
    "spark.speculation.efficiency.enabled": "false",
}
# Each worker has tagmill and its libraries installed too, for the jobs that are not to ship gigabytes.
INSTALLED = {"spark.pyspark.python": "/mnt/venv/bin/python", "spark.executorEnv.PYTHONPATH": "/mnt/installed"}
_CALL = """import pickle, sys
function, sys.stdout = pickle.load(sys.stdin.buffer), sys.stderr
pickle.dump(function(), sys.__stdout__.buffer)"""


def why_not():
    """The reason why the cluster cannot be made here, if there is one."""
    if not WEED:
        return "SeaweedFS is not installed; `make .venvs/seaweedfs` fetches it"
    if not all(shutil.which(program, path=PATH) for program in ("ip", "nsenter", "unshare")):
        return "the hosts need Linux, with iproute2 and util-linux"
    trial = "ip link add bridge0 type bridge && ip link add one type veth peer name other"
    command = ["unshare", "--map-root-user", "--net", "--mount", "--uts", "sh", "-c", trial]
    ended = subprocess.run(command, env={"PATH": PATH}, capture_output=True, text=True)
    return ended.returncode and f"network namespaces cannot be made here: {ended.stderr.strip()}"


@dataclass
class Host:
    name: str
    pid: int  # of the process that holds its namespaces
    variables: dict = field(default_factory=dict)

    @property
    def address(self):
        return ADDRESSES[self.name]

    @property
    def enter(self):
        """What to put before a command, to run it on this host in the same working folder."""
        spaces = "--user --preserve-credentials --net --mount --uts"
        return ["sh", "-c", f'exec nsenter --target {self.pid} {spaces} env --chdir "$PWD" "$@"', "sh"]

    def shell(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], cwd="/", env={"PATH": PATH}, check=True)

    def call(self, function):
        """The function's result, from a Python on this host."""
        command = [*self.enter, sys.executable, "-c", _CALL]
        given = {"input": cloudpickle.dumps(function), "env": os.environ | self.variables, "cwd": CHECKOUT}
        return pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, **given).stdout)


@contextmanager
def _host(name, folder, within=None):
    """All the hosts are in the first one's user namespace, so that it may join their networks."""
    user = ["unshare", "--map-root-user"]
    if within:
        user = ["nsenter", "--target", within.pid, "--user", "--preserve-credentials", "unshare"]
    with started([*user, "--net", "--mount", "--uts", "sleep", "infinity"], folder / "namespaces") as holder:
        wait_for(lambda: psutil.Process(holder.pid).name() == "sleep", "the namespaces")
        names = {"localhost": "127.0.0.1"} | ADDRESSES
        (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in names.items()))
        host = Host(name, holder.pid)
        host.shell(f"hostname {name}; mount --bind '{folder}/hosts' /etc/hosts; ip link set lo up")
        yield host


def _join(driver, worker, home, hidden):
    """Connect a worker, and give it only its own files: `home` as /mnt, and its own /tmp."""
    for name in ("spark", "venv", "tmp"):
        (home / name).mkdir()
    shutil.copytree(str(files("tagmill")), home / "installed/tagmill")
    link = f"to-{worker.name}"
    interface = f"eth-{worker.name}"  # no two hosts have an interface of the same name
    driver.shell(f"""ip link add {link} type veth peer name {interface} netns {worker.pid}
        ip link set {link} master bridge0 up""")
    emptied = "\n".join(f"[ ! -d '{folder}' ] || mount -t tmpfs none '{folder}'" for folder in hidden)
    worker.shell(f"""ip address add {worker.address}/24 dev {interface}; ip link set {interface} up
        mount --bind '{home}' /mnt
        mount --bind '{SPARK_HOME}' /mnt/spark
        mount --bind '{sys.prefix}' /mnt/venv
        {emptied}
        mount --bind /mnt/tmp /tmp""")


@dataclass
class Cluster:
    folder: Path
    driver: Host
    workers: list  # their processes

    def submit(self, folder, *command, conf, options=()):
        """Start spark-submit.sh on the driver's host. Its output goes into `log` in the folder."""
        words = [
            "--master",
            MASTER,
            *options,
            *(f"--conf={n}={value}" for n, value in (SMALL | conf).items()),
        ]
        properties(words, [*map(str, command)])  # fetches the jars, which the hosts cannot
        return self.start(folder, CHECKOUT / "spark-submit.sh", *words, "--", *command)

    def start(self, folder, *command):
        return started([*self.driver.enter, *command], folder, os.environ | self.driver.variables)

    def upload(self, folder, address):
        self.driver.call(lambda: upload_tree(folder, locate(address)))

    def download(self, address, folder):
        def copy():
            for name in list_objects(locate(address)):
                (file := folder / name.removeprefix(f"{address}/")).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(locate(name).read_bytes())

        self.driver.call(copy)
        return folder

    def kill_executor_at(self, text, job, log):
        """Once the job's log has the text, kill an executor that is at work, with its Python processes."""
        wait_for(lambda: job.poll() is not None or text in log.read_text(), text, 1_200)
        wait_for(lambda: job.poll() is not None or self._kill_busy_executor(), "a task")

    def _kill_busy_executor(self):
        for worker in self.workers:
            with suppress(psutil.NoSuchProcess):
                for executor in psutil.Process(worker.pid).children():
                    family = executor.children(recursive=True)
                    if any(
                        "python" in one.name() and one.status() == psutil.STATUS_RUNNING for one in family
                    ):
                        for process in [executor, *family]:
                            with suppress(psutil.NoSuchProcess):
                                process.kill()
                        return True
        return False

    def logs(self):
        return [*self.folder.glob("*/log"), *self.folder.glob("*/work/*/*/std*")]

    def clear_work(self):
        """Delete the libraries that finished jobs left on the workers."""
        for executor in self.folder.glob("worker*/work/*/*"):
            for path in [path for path in executor.iterdir() if not path.name.startswith("std")]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def spark_cluster(folder, hidden=()):
    with ExitStack() as stack:
        driver = stack.enter_context(_host("driver", folder / "driver"))
        driver.shell(f"""ip link add bridge0 type bridge
            ip address add {driver.address}/24 dev bridge0; ip link set bridge0 up""")
        variables = stack.enter_context(s3_server(folder / "s3", driver)) | {"HF_HUB_OFFLINE": "1"}
        driver.variables = variables | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": driver.address}
        variables |= {
            "PATH": f"{Path(sys._base_executable).parent}:/usr/bin:/bin",
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "SPARK_DAEMON_MEMORY": "256m",
            "SPARK_DAEMON_JAVA_OPTS": QUICK_JAVA,
        } | {name: os.environ[name] for name in {"JAVA_HOME"} & {*os.environ}}
        command = [
            f"{SPARK_HOME}/bin/spark-class",
            "org.apache.spark.deploy.master.Master",
            "--host",
            "driver",
        ]
        own = {"SPARK_HOME": SPARK_HOME}
        stack.enter_context(started([*driver.enter, *command], folder / "master", variables | own))

        cluster = Cluster(folder, driver, [])
        for name in ("worker1", "worker2"):
            worker = stack.enter_context(_host(name, folder / name, driver))
            _join(
                driver,
                worker,
                folder / name,
                [CHECKOUT, Path(sys.prefix).resolve(), cache_folder(), folder, *hidden],
            )
            command = ["env", "--chdir", "/", *worker.enter, "/mnt/spark/bin/spark-class"]
            command += ["org.apache.spark.deploy.worker.Worker", "--cores", 1, "--memory", "2g"]
            command += ["--work-dir", "/mnt/work", MASTER]
            own = {"HOME": "/mnt", "SPARK_HOME": "/mnt/spark"}
            cluster.workers.append(stack.enter_context(started(command, folder / name, variables | own)))
        wait_for(lambda: (folder / "master/log").read_text().count("Registering worker") >= 2, "the workers")
        yield cluster


if __name__ == "__main__":
    if reason := why_not():
        sys.exit(reason)
    with tempfile.TemporaryDirectory() as scratch, spark_cluster(Path(scratch)) as running:
        properties(["--master", MASTER], ["run", "--lake", f"s3://{BUCKET}/lake"])
        print("This shell is on the driver's host. Try:")
        print(f"./spark-submit.sh --master {MASTER} -- run FILES --lake s3://{BUCKET}/lake")
        subprocess.run([*running.driver.enter, "bash"], env=os.environ | running.driver.variables)
