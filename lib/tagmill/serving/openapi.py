"""The API's OpenAPI description, made from the types that its routes check requests against."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

import msgspec
from starlette.routing import BaseRoute, Route

from tagmill.serving.schemas import Error

_JSON, _REFERENCE = "application/json", "#/components/schemas/{name}"


class Operation(Route):
    """A route of the JSON API. A GET takes the fields of its type from the address, a POST from its body."""

    def __init__(
        self, method: str, path: str, endpoint: Callable[..., Any], takes: Any, answers: Any = dict[str, Any]
    ) -> None:
        super().__init__(path, endpoint, methods=[method])
        self.method, self.takes, self.answers = method, takes, answers


def describe_api(routes: Iterable[BaseRoute], without_token: Iterable[str]) -> dict[str, Any]:
    operations = [route for route in routes if isinstance(route, Operation)]
    kinds = [Error, *(kind for each in operations for kind in (each.takes, each.answers))]
    (error, *schemas), components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    paths: dict[str, dict[str, Any]] = {}
    for operation, takes, answers in zip(operations, schemas[::2], schemas[1::2], strict=True):
        described = {
            "operationId": f"{operation.method}_{operation.path.rpartition('/')[2]}".lower(),
            "responses": {
                "200": {"description": "The answer.", "content": {_JSON: {"schema": answers}}},
                "default": {"description": "Why there is none.", "content": {_JSON: {"schema": error}}},
            },
        }
        request: dict[str, Any] = {"requestBody": {"required": True, "content": {_JSON: {"schema": takes}}}}
        if operation.method == "GET":
            request = {"parameters": _as_parameters(components[takes["$ref"].rpartition("/")[2]])}
        security: dict[str, Any] = {"security": []} if operation.path in without_token else {}
        paths.setdefault(operation.path, {})[operation.method.lower()] = described | request | security
    return {
        "openapi": "3.1.0",
        "info": {"title": "tagmill", "version": version("tagmill")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}],
    }


def _as_parameters(query: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
        for name, schema in query["properties"].items()
    ]
