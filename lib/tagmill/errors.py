"""The one error that people are meant to see."""

import re

# An error in a Spark task reaches the driver as text, inside a Java stack.
_FROM_A_TASK = re.compile(r"^tagmill\.errors\.InputError: (.*?)\n\n", re.MULTILINE | re.DOTALL)


class InputError(Exception):
    """Something the user can put right. The message names the file, the cause and the way out.

    The command line prints it without a stack and exits 2, also when a Spark task raised it.
    """


class RefusedInputError(InputError):
    """An input failed the quality gate. `reason` names no file and quotes no row, so `runs` may keep it."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def input_error_in(error: Exception) -> InputError | None:
    """The one that a Spark task raised, if that is why Spark failed."""
    found = _FROM_A_TASK.search(str(error))
    return InputError(found[1]) if found else None


def cause(error: BaseException) -> str:
    """What went wrong, in a person's words where the library's are not."""
    if isinstance(error, UnicodeDecodeError):
        return f"it is not {error.encoding.upper()} text; use it as the site wrote it, or save it as UTF-8"
    if isinstance(error, EOFError):
        return "it is cut short; download it again"
    return getattr(error, "strerror", None) or str(error)
