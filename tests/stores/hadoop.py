"""Real HDFS and YARN: Hadoop's mini-cluster, in a JVM of its own."""

import shutil
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from xml.sax.saxutils import escape

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

from tagmill.artifacts import cache_folder, fetch_jar, find_java
from tests.cluster.servers import CHECKOUT, kill_tree, wait_for

SPARK_HOME = Path(str(files("pyspark")))
_BY_EVERY_RESOURCE = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
SETTINGS = {
    "dfs.replication": 1,
    "dfs.namenode.file.close.num-committed-allowed": 1,  # or on a busy machine, each close waits 0.4 s
    "yarn.minicluster.fixed.ports": "true",  # the defaults, which are free in a namespace of our own
    "yarn.resourcemanager.hostname": "localhost",
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 65_536,  # for the profile's sizes; few are used
    "yarn.scheduler.maximum-allocation-mb": 32_768,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.user-home-dir": "/proc/no-home",  # as the usual /home/ is for all but root
    # In place of yarn.io/gpu, which needs devices.
    "yarn.scheduler.capacity.resource-calculator": _BY_EVERY_RESOURCE,
    "yarn.nodemanager.resource.cpu-vcores": 8,
    "yarn.resource-types": "cards",
    "yarn.nodemanager.resource-type.cards": 4,
}
# Java and its containers get a bare Python, and see the checkout and tagmill's cache as empty.
_HIDDEN = """#!/bin/sh
exec env -i PATH="{path}" JAVA_HOME="{java}" LANG=C.UTF-8 unshare --mount sh -c '
mount --bind "{libraries}" "{folder}/libraries" && mount -t tmpfs none "{checkout}" &&
mount -t tmpfs none "{cache}" && exec "$JAVA_HOME/bin/java" "$@"' sh "$@"
"""


def minicluster_jars():
    """The rest of Hadoop comes with Spark."""
    jars = ["org.apache.hadoop:hadoop-client-minicluster:3.3.4", "junit:junit:4.13.2"]
    jars += [f"org.bouncycastle:{name}-jdk18on:1.77" for name in ("bcprov", "bcpkix", "bcutil")]
    return [*map(fetch_jar, jars)]


def write_settings(file, settings):
    rows = (
        f"<property><name>{n}</name><value>{escape(str(v))}</value></property>" for n, v in settings.items()
    )
    file.write_text("\n".join(["<configuration>", *rows, "</configuration>"]))


@dataclass
class Hadoop:
    folder: Path
    jvm: object
    settings: object
    address: str
    yarn: object = None
    path = f"{Path(sys._base_executable).parent}:/usr/bin:/bin"

    def start_yarn(self):
        server = self.jvm.org.apache.hadoop.yarn.server
        self.yarn = server.MiniYARNCluster("yarn", 1, 1, 1)
        self.yarn.init(self.settings)
        self.yarn.start()
        wait_for(lambda: self.yarn.waitForNodeManagersToConnect(1000), "the node manager")

    def container_logs(self):
        """Of the last application."""
        last = max(self.folder.glob("**/*logDir*/application_*"), key=lambda path: path.name, default=None)
        logs = sorted(last.glob("*/std*")) if last else []
        return "\n".join(f"== {log.parent.name}/{log.name}\n{log.read_text()[-6_000:]}" for log in logs)


@contextmanager
def hadoop_cluster(folder):
    """HDFS is running, and its settings are in `folder`/conf."""
    (conf := folder / "conf").mkdir()
    (folder / "libraries").mkdir()
    (folder / "jars").mkdir()
    for jar in minicluster_jars():
        shutil.copy(jar, folder / "jars")
    java = folder / "java"
    places = {"libraries": SPARK_HOME.parent, "folder": folder, "checkout": CHECKOUT, "cache": cache_folder()}
    places |= {"path": Hadoop.path, "java": Path(find_java()).resolve().parents[1]}
    java.write_text(_HIDDEN.format(**places))
    java.chmod(0o755)
    address = "hdfs://localhost:8020"
    write_settings(conf / "core-site.xml", {"fs.defaultFS": address})
    for name in ("hdfs-site", "yarn-site", "capacity-scheduler", "resource-types", "node-resources"):
        write_settings(conf / f"{name}.xml", SETTINGS)
    options = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Dtest.build.data={folder}/data"]
    options += ["--add-opens=java.base/java.lang=ALL-UNNAMED"]
    # Without Hadoop's native library, YARN starts a chmod for each file that it unpacks.
    options += ["-Djdk.lang.Process.launchMechanism=vfork"]
    with (folder / "log").open("w") as log:
        port, process = launch_gateway(
            jarpath=str(shutil.copy(next(SPARK_HOME.glob("jars/py4j-*.jar")), folder)),
            classpath=f"{conf}:{folder}/jars/*:{folder}/libraries/pyspark/jars/*",
            javaopts=options,
            java_path=str(java),
            die_on_exit=True,
            redirect_stdout=log,
            redirect_stderr=log,
            cwd=folder,
            return_proc=True,
        )
        try:
            jvm = JavaGateway(
                gateway_parameters=GatewayParameters(port=port, enable_memory_management=False)
            ).jvm
            hadoop = jvm.org.apache.hadoop
            hdfs = hadoop.hdfs.HdfsConfiguration()
            getattr(hadoop.hdfs, "MiniDFSCluster$Builder")(hdfs).nameNodePort(8020).build().waitActive()
            yield Hadoop(folder, jvm, hadoop.yarn.conf.YarnConfiguration(), address)
        finally:
            kill_tree(process)
