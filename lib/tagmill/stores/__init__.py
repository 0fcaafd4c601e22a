"""The stores that can hold a lake, its input and its photos, and how each of three clients reaches them.

Files go through fsspec, commits through `deltalake`, and Spark's own readers through Hadoop. All three find
their credentials in the environment. Importing this costs nothing: a client is imported on first use.
"""

import os
import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

BLOCK_BYTES = 8 << 20  # of a request; S3 takes no smaller part than 5 MB


class Store(NamedTuple):
    extra: str  # installs its fsspec client, and names the store in the code
    schemes: tuple[str, ...]  # addresses are stored with the first
    form: str
    variables: str  # what to check when it cannot be reached
    has_folders: bool = False


S3 = Store("s3", ("s3", "s3a"), "s3://BUCKET/PATH", "the AWS_ variables")
GCS = Store("gcs", ("gs", "gcs"), "gs://BUCKET/PATH", "GOOGLE_APPLICATION_CREDENTIALS")
AZURE = Store(
    "azure",
    ("abfss", "abfs", "az"),
    "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH",
    "the AZURE_STORAGE_ variables",
)
HDFS = Store("hdfs", ("hdfs",), "hdfs://NAMENODE/PATH", "HADOOP_CONF_DIR", has_folders=True)
STORES = {scheme: store for store in (S3, GCS, AZURE, HDFS) for scheme in store.schemes}
SCHEMES = "|".join(STORES)  # for patterns
_AZURE_NAMES = {"accountkey": "account_key", "sharedaccesssignature": "sas_token", "blobendpoint": "endpoint"}


def stores_named(texts: Iterable[object]) -> set[str]:
    """The extras of the stores whose addresses occur in these texts or paths."""
    schemes = (scheme for text in texts for scheme in re.findall(rf"(?i)\b({SCHEMES}):/", str(text)))
    return {STORES[scheme.lower()].extra for scheme in schemes}


def file_system(store: Store, authority: str) -> Any:
    """The client. A process makes it once, and its threads share it."""
    fresh = {"use_listings_cache": False}  # other processes write to the store too
    if store is S3:
        from s3fs import S3FileSystem

        region = {"region_name": os.environ.get("AWS_REGION") or None}  # botocore does not read that one
        return S3FileSystem(default_block_size=BLOCK_BYTES, client_kwargs=region, **fresh)
    if store is GCS:
        from tagmill.stores.gcs import GCSFileSystem

        return GCSFileSystem(block_size=BLOCK_BYTES, **fresh)
    if store is AZURE:
        from tagmill.stores.azure import AzureFileSystem

        account = authority.partition("@")[2].partition(".")[0]
        return AzureFileSystem(account_name=account, blocksize=BLOCK_BYTES, **fresh)
    from tagmill.stores.hdfs import connect

    return connect(authority, os.getpid())


def azure_connection() -> dict[str, str]:
    """The parts of Azure's connection string, by their names in lower case."""
    parts = (part.partition("=") for part in os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"))
    return {name.strip().lower(): value for name, _, value in parts if value}


def delta_options(table: object) -> dict[str, str]:
    """What `deltalake` does not find in the environment, though the store's other clients do."""
    store, options, endpoint = STORES.get(str(table).partition("://")[0]), {}, ""
    if store is S3:
        endpoint = os.environ.get("AWS_ENDPOINT_URL", "")
    if store is AZURE:
        parts = azure_connection()
        options = {
            f"azure_storage_{name}": parts[part] for part, name in _AZURE_NAMES.items() if part in parts
        }
        endpoint = options.get("azure_storage_endpoint", "")
    return options | ({"allow_http": "true"} if endpoint.startswith("http://") else {})


def hadoop_options(stores: Collection[str]) -> dict[str, str]:
    """Spark's properties for its own readers to reach these stores. They hold no credentials."""
    options: dict[str, str] = {}
    if S3.extra in stores and (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
        options |= {"s3a.endpoint": endpoint, "s3a.path.style.access": "true"}
    if S3.extra in stores and (region := os.environ.get("AWS_REGION")):
        options["s3a.endpoint.region"] = region
    if GCS.extra in stores:
        options["gs.impl"] = "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"
    if AZURE.extra in stores and "AZURE_STORAGE_ACCOUNT_KEY" in os.environ:
        options["azure.account.key"] = "${env.AZURE_STORAGE_ACCOUNT_KEY}"  # Hadoop reads it where it runs
    return {f"spark.hadoop.fs.{name}": value for name, value in options.items()}
