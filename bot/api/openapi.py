"""Describes the routes as OpenAPI 3.1."""

import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bot.api.bodies import FORM
from bot.api.calls import Problem, Route

JSON = "application/json"
SCHEMAS = "#/components/schemas/{model}"
WITH_A_TOKEN = {
    401: "The token is missing, unknown or revoked.",
    429: "Too many calls. Retry-After says when to call again.",
    503: "The database can't be reached. The call is safe to repeat.",
}


def describe(routes: Sequence[Route]) -> dict[str, object]:
    paths: dict[str, dict[str, object]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    used = (model for route in routes for model in (route.body, route.answer) if isinstance(model, type))
    models: list[type[BaseModel]] = [Problem, *dict.fromkeys(used)]
    schemas = models_json_schema([(model, "validation") for model in models], ref_template=SCHEMAS)[1]
    return {
        "openapi": "3.1.0",
        "info": {"title": "Signoff", "version": version("signoff")},
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _content(model: type[BaseModel] | str) -> Mapping[str, object]:
    if isinstance(model, str):
        return {model: {}}
    return {JSON: {"schema": {"$ref": SCHEMAS.format(model=model.__name__)}}}


def _operation(route: Route) -> dict[str, object]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    failures = {**(WITH_A_TOKEN if route.needs_token else {}), **route.failures}
    responses = {
        str(route.status): {"description": "Success.", "content": _content(route.answer)},
        **{str(n): {"description": failures[n], "content": _content(Problem)} for n in sorted(failures)},
    }
    operation: dict[str, object] = {
        "operationId": route.name,
        "summary": route.summary,
        "parameters": [*in_path, *route.parameters],
        "security": [{"token": []}] if route.needs_token else [],
        "responses": responses,
    }
    if route.body:
        form = {FORM: {"schema": route.form}} if route.form else {}
        operation["requestBody"] = {"required": True, "content": {**_content(route.body), **form}}
    return operation
