"""adlfs, for names with any character in them."""

import re
from typing import Any

from adlfs import AzureBlobFileSystem


class AzureFileSystem(AzureBlobFileSystem):
    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        """adlfs parses a path as a URL, and so would take `#dog/a.jpg` for the folder above it."""
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return re.sub(r"^\w+://([^/@]*)[^/]*", r"\1", path).lstrip("/")

    async def _find(self, path: str, *arguments: Any, **options: Any) -> Any:
        """Asked for the details of one file, adlfs gives only its name."""
        found = await super()._find(path, *arguments, **options)
        if options.get("detail") and isinstance(found, list):
            return {name: await self._info(name) for name in found}
        return found
