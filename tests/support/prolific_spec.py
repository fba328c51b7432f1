"""Checks each exchange with the Prolific stand-in against Prolific's OpenAPI document.

OpenAPI 3.1 writes its schemas in JSON Schema 2020-12, so the jsonschema library does the judging.
"""

import json
import re
from datetime import datetime
from functools import cache
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator, FormatChecker

VARIABLE = "EVALSITE_TEST_PROLIFIC_SPEC"
FORMATS = FormatChecker(formats=())


@FORMATS.checks("date-time", raises=ValueError)
def _is_a_moment(value):
    return not isinstance(value, str) or datetime.fromisoformat(value).tzinfo is not None


def is_api_call(request):
    return request.url.path.startswith(("/api/v1/", "/.well-known/study/"))


class Spec:
    """The document, with two exceptions where it cannot be followed to the letter.

    1. A range filter's bound is `oneOf` integer, string and number. Every integer is also a number,
       so no integer could pass. We read it as `anyOf`.
    2. It lists no error status but 400, and gives that body sometimes bare and sometimes inside
       {"error": ...}. Prolific's own command-line client reads the second form, so every error is
       checked against that.
    """

    def __init__(self, path):
        self.document = yaml.load(Path(path).read_bytes(), yaml.CSafeLoader)
        self.schemas = self.document["components"]["schemas"]
        for name in ("RangeFilterSelectedRangeLower", "RangeFilterSelectedRangeUpper"):
            self.schemas[name]["anyOf"] = self.schemas[name].pop("oneOf")
        self.validator = Draft202012Validator(self.document, format_checker=FORMATS)
        self.paths = {
            re.sub("{.*?}", "ID", path): it for path, it in self.document["paths"].items()
        }

    def faults(self, request, response):
        """Other senders than evalsite may break the rules, if the stand-in then refuses them."""
        path = re.sub("[0-9a-f]{24}", "ID", request.url.path)
        operation = self.paths.get(path, {}).get(request.method.lower())
        found = []
        ours = request.headers.get("User-Agent", "").startswith("evalsite/")
        if ours or (response is not None and response.is_success):
            found += self._in_request(operation, request) if operation else ["no such operation"]
        if operation and response is not None:
            found += self._in_response(operation, response)
        return [f"{request.method} {path}: {fault}" for fault in found]

    def _in_request(self, operation, request):
        declared = {it["name"]: it for it in operation.get("parameters", []) if it["in"] == "query"}
        # By default OpenAPI sends each key of an object as a parameter of its own.
        objects = [declared.pop(name)["schema"] for name in [*declared] if name == "filter"]
        query = {
            "type": "object",
            "properties": {name: it["schema"] for name, it in declared.items()},
            "required": [name for name, it in declared.items() if it.get("required")],
            "allOf": objects or [True],
            "unevaluatedProperties": False,
        }
        given = {
            name: int(text) if query["properties"].get(name, {}).get("type") == "integer" else text
            for name, text in request.url.params.items()
        }
        yield from self._errors("query", query, given)
        if schema := _json_schema(operation.get("requestBody", {})):
            # The document allows unknown keys, under which a misspelt one would pass.
            strict = {**schema, "unevaluatedProperties": False}
            yield from self._errors("request", strict, json.loads(request.content or "null"))
        elif request.content:
            yield "request: takes no body"

    def _in_response(self, operation, response):
        if response.is_error:
            schema = self.schemas["Error"]
        elif described := operation["responses"].get(str(response.status_code)):
            schema = _json_schema(described)
        else:
            return [f"answer: status {response.status_code} is not listed"]
        return self._errors("answer", schema, response.json())

    def _errors(self, part, schema, value):
        errors = self.validator.evolve(schema=schema).iter_errors(value)
        return [f"{part} {error.json_path}: {error.message}" for error in errors]


def _json_schema(described):
    return described.get("content", {}).get("application/json", {}).get("schema")


load_spec = cache(Spec)
