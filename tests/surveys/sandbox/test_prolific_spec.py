"""The check that tests/conftest.py runs on every exchange with the stand-in can really fail."""

import os
import re

import httpx
import pytest

from surveys.sandbox.app import Sandbox
from surveys.sandbox.prolific.api import ROUTES
from surveys.sandbox.prolific.market import PROJECT
from tests.support import skip_unless
from tests.support.prolific_spec import VARIABLE, load_spec
from tests.surveys.sandbox.test_prolific_stand_in import DRAFT

ID = "a" * 24
ROW = {"id": ID, "participant_id": ID, "status": "ACTIVE", "started_at": "2026-01-01T00:00:00Z"}


@pytest.fixture(scope="module")
def spec():
    path = os.environ.get(VARIABLE)
    skip_unless(path, f"needs Prolific's OpenAPI document: set {VARIABLE}")
    return load_spec(path)


def from_evalsite(call, body=None):
    method, path = call.split()
    url = f"http://localhost/api/v1/{path}"
    return httpx.Request(method, url, json=body, headers={"User-Agent": "evalsite/0"})


@pytest.mark.parametrize(
    ("call", "body", "fault"),
    [
        ("POST studies/", DRAFT | {"reward": "3.00"}, r"\$.reward.*not of type 'number'"),
        ("POST studies/", DRAFT | {"completion_code": "OLD"}, "'completion_code' was unexpected"),
        ("POST studies/", DRAFT | {"filters": [{"filter_id": "age"}]}, r"\$.filters\[0\]"),
        (f"POST studies/{ID}/transition/", {"action": "RESUME"}, "'RESUME' is not one of"),
        ("GET submissions/", None, "'study' is a required property"),
        ("GET workspaces/?page=1", None, "'page' was unexpected"),
        (f"POST submissions/{ID}/approve/", None, "no such operation"),
    ],
)
def test_a_wrong_request_is_caught(spec, call, body, fault):
    assert re.search(fault, " ".join(spec.faults(from_evalsite(call, body), None)))


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (200, {"results": [ROW]}, "'has_siblings' is a required property"),
        (200, {"results": [ROW | {"has_siblings": False, "status": "TIMED OUT"}]}, "is not one of"),
        (200, {"results": [ROW | {"has_siblings": False, "started_at": "today"}]}, "date-time"),
        (201, {"results": []}, "201 is not listed"),
        (404, {"detail": "Not found."}, "'error' is a required property"),
    ],
)
def test_a_wrong_answer_is_caught(spec, status, body, fault):
    request = from_evalsite(f"GET submissions/?study={ID}")
    (found,) = spec.faults(request, httpx.Response(status, json=body))
    assert fault in found


def test_the_stand_in_invents_no_route_and_its_answers_reach_the_check(spec, prolific_exchanges):
    for route in ROUTES:
        method, path = route.split()
        assert method.lower() in spec.paths[f"/api/v1/{path}"]
    api = httpx.Client(
        base_url="http://localhost/api/v1/",
        headers={"Authorization": "Token any"},
        transport=httpx.MockTransport(Sandbox().handle),
    )
    api.get("workspaces/").raise_for_status()
    api.get(f"projects/{PROJECT}/").raise_for_status()
    assert [spec.faults(*exchange) for exchange in prolific_exchanges] == [[], []]
