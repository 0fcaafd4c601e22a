"""gcsfs, with only Google's JSON API: the class that it exports asks a gRPC service about each bucket."""

import warnings

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of the Python release, on every run
    from gcsfs.core import GCSFileSystem

__all__ = ["GCSFileSystem"]
