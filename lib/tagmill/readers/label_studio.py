"""Label Studio's JSON export, as a table with a row for each annotation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tagmill.errors import InputError
from tagmill.readers.sheets import Objects, Page, object_pages


@dataclass(frozen=True)
class Annotations:
    """Columns are the task's data as `Input.NAME`, who answered when, and each control as `Answer.NAME`.

    `Answer.tags` holds the choices and the regions' labels of all the controls.
    """

    tasks: Objects

    @staticmethod
    def are_in(objects: Objects) -> bool:
        first = next(objects.values(), {})
        return type(first.get("data")) is dict and ("annotations" in first or "completions" in first)

    def pages(self) -> Iterator[Page]:
        return object_pages(self.tasks.path, self._rows())

    def split(self) -> list["Annotations"]:
        return [self]

    def _rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, task in enumerate(self.tasks.values(), 1):
            try:
                data = {f"Input.{name}": value for name, value in task["data"].items()}
                if type(options := data.get("Input.options")) is list:  # the task's own choices
                    data["Input.options"] = [x.get("value") if type(x) is dict else x for x in options]
                for annotation in task.get("annotations") or task.get("completions") or []:
                    if not (annotation.get("was_cancelled") or annotation.get("skipped")):
                        voter = annotation.get("completed_by")
                        voter = voter.get("id", voter.get("email")) if type(voter) is dict else voter
                        time = annotation.get("updated_at") or annotation.get("created_at")
                        marks = {"voter_id": voter, "annotation_id": annotation.get("id"), "voted_at": time}
                        yield number, data | marks | _answers(annotation.get("result") or [])
            except (LookupError, TypeError, AttributeError):
                raise InputError(
                    f"{self.tasks.path}, task {number}: not as Label Studio exports it."
                ) from None


def _answers(results: list[dict[str, Any]]) -> dict[str, list[Any]]:
    answers: dict[str, list[Any]] = {"Answer.tags": []}
    for result in results:
        for kind, given in result.get("value", {}).items():
            is_tags = kind in ("choices", "taxonomy") or kind.endswith("labels")
            if is_tags or kind == "text":
                # A taxonomy, or nested choices, give the path to each answer.
                given = [given] if type(given) is str else [x[-1] if type(x) is list else x for x in given]
                for name in {result.get("from_name"), *(["tags"] if is_tags else [])}:
                    answers.setdefault(f"Answer.{name}", []).extend(given)
    return answers
