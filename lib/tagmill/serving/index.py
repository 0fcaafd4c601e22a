"""The lake's newest index of suggestions, or why there is none."""

from pathlib import Path

from tagmill.errors import InputError
from tagmill.recommend.suggester import Suggester
from tagmill.serving.errors import HttpError

REFRESH_SECONDS = 1.0


class LiveIndex:
    def __init__(self, lake_root: Path) -> None:
        self._root = lake_root
        self.suggester: Suggester | None = None
        self.why_none = ""
        self.refresh()

    def refresh(self) -> None:
        try:
            if suggester := self.suggester:
                suggester.refresh()
            else:
                self.suggester = Suggester.open(self._root)
        except InputError as error:
            self.suggester, self.why_none = None, str(error)

    def require(self) -> Suggester:
        if self.suggester is None:
            self.refresh()
        if (suggester := self.suggester) is None:
            raise HttpError(409, self.why_none)
        return suggester
