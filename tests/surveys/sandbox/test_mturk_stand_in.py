"""The stand-in is only worth testing against if it is as strict as the service was."""

import boto3
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from chatbots.errors import UserError
from surveys.sandbox.app import Sandbox
from surveys.sandbox.faults import Fault, Faults
from surveys.sandbox.server import SandboxServer
from tests.support.faults import ScriptedFaults

QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/'
    '2006-07-14/ExternalQuestion.xsd"><ExternalURL>{}</ExternalURL>'
    "<FrameHeight>0</FrameHeight></ExternalQuestion>"
)
HIT = {
    "Title": "Chat <b>",
    "Description": "Talk",
    "Reward": "1.00",
    "AssignmentDurationInSeconds": 600,
    "LifetimeInSeconds": 3600,
    "Question": QUESTION.format("https://study.test/?a=1&amp;b=2"),
}
DAY = 86_400


@pytest.fixture(scope="module")
def running():
    with SandboxServer() as server:
        session = boto3.Session(aws_access_key_id="testing", aws_secret_access_key="testing")
        config = Config(retries={"mode": "standard"}, proxies={})
        server.boto = session.client("mturk", "us-east-1", endpoint_url=server.url, config=config)
        with httpx.Client(base_url=server.url, trust_env=False) as server.http:
            yield server


@pytest.fixture
def server(running):
    running.sandbox = Sandbox(faults=ScriptedFaults())
    return running


def refusal(call, **request):
    with pytest.raises(ClientError) as raised:
        call(**request)
    assert raised.value.response["Error"]["Code"] == "RequestError"
    return raised.value.response["TurkErrorCode"].removeprefix("AWS.MechanicalTurk.")


def post(server, **changes):
    return server.boto.create_hit(**{**HIT, **changes})["HIT"]["HITId"]


def accept(server, worker):
    headers = {"Accept": "application/json"}
    response = server.http.post("/mturk/accept", data={"worker": worker}, headers=headers)
    return httpx.URL(response.json()["url"]).params


def submit(server, assignment, **fields):
    return server.http.post("/mturk/externalSubmit", data={"assignmentId": assignment, **fields})


def submitted(server, worker="A1"):
    assignment = accept(server, worker)["assignmentId"]
    submit(server, assignment, note="a < b 🙂")
    return assignment


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"Reward": "0.30000000000000004"}, "InvalidParameterValue"),
        ({"Title": "x" * 129}, "InvalidParameterValue"),
        ({"LifetimeInSeconds": 29}, "InvalidParameterValue"),
        ({"UniqueRequestToken": "x" * 65}, "InvalidParameterValue"),
        ({"Question": QUESTION.format("http://study.test/")}, "InvalidParameterValue"),
        ({"Question": QUESTION.format("https://study.test/?a=1&b=2")}, "XMLParseError"),
        ({"Question": "<ExternalQuestion/>"}, "XMLParseError"),
        ({"Reward": "9000"}, "InsufficientFunds"),
    ],
)
def test_it_checks_what_botocore_does_not(server, changes, code):
    assert refusal(server.boto.create_hit, **{**HIT, **changes}) == code


@pytest.mark.parametrize(
    ("type_id", "comparator", "code"),
    [
        ("00000000000000000071", "GreaterThan", "InvalidParameterValue"),
        ("000000000000000000L0", "EqualTo", "InvalidParameterValue"),
        ("000000000000000000L0", "Resembles", "InvalidParameterValue"),
        ("3UNKNOWN", "Exists", "QualificationTypeDoesNotExist"),
    ],
)
def test_it_checks_qualifications(server, type_id, comparator, code):
    wanted = [{"QualificationTypeId": type_id, "Comparator": comparator}]
    assert refusal(server.boto.create_hit, **HIT, QualificationRequirements=wanted) == code


def test_ten_assignments_cost_more_and_nine_cannot_grow(server):
    small = post(server, MaxAssignments=9)
    post(server, MaxAssignments=10)
    assert server.boto.get_account_balance()["OnHoldBalance"] == "24.80"
    extend = server.boto.create_additional_assignments_for_hit
    assert refusal(extend, HITId=small, NumberOfAdditionalAssignments=1) == "InvalidHITState"
    server.sandbox.advance(10)
    code = refusal(extend, HITId=small, NumberOfAdditionalAssignments=1)
    assert code == "InvalidMaximumAssignmentsIncrease"


def test_botocores_own_resend_doubles_a_hit_unless_it_has_a_token(server, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    server.sandbox.faults.script("CreateHIT", Fault.LOST)
    post(server)
    assert len(server.sandbox.mturk.hits) == 2
    server.sandbox.faults.script("CreateHIT", Fault.LOST)
    assert refusal(server.boto.create_hit, **HIT, UniqueRequestToken="t") == "HitAlreadyExists"
    server.sandbox.advance(DAY + 1)
    post(server, UniqueRequestToken="t")
    assert len(server.sandbox.mturk.hits) == 4


def test_an_assignment_from_acceptance_to_override(server):
    boto, hit = server.boto, post(server)
    query = accept(server, "A1")
    assert (query["b"], query["workerId"], query["turkSubmitTo"]) == ("2", "A1", server.url)
    key = {"AssignmentId": query["assignmentId"]}
    assert refusal(boto.get_assignment, **key) == "AssignmentDoesNotExist"
    assert submit(server, "ASSIGNMENT_ID_NOT_AVAILABLE", a="b").status_code == 409
    assert submit(server, query["assignmentId"]).status_code == 409
    submitted(server)

    found = boto.get_assignment(**key)
    assert "<FreeText>a &lt; b &#128578;</FreeText>" in found["Assignment"]["Answer"]
    counters = [value for name, value in found["HIT"].items() if name.startswith("NumberOf")]
    assert counters == [0, 0, 0]
    boto.reject_assignment(**key, RequesterFeedback="No")
    assert refusal(boto.approve_assignment, **key) == "InvalidAssignmentState"
    boto.approve_assignment(**key, OverrideRejection=True)
    assert boto.get_account_balance()["AvailableBalance"] == "9998.80"
    assert refusal(boto.get_hit, HITId=hit[::-1]) == "HITDoesNotExist"


def test_an_abandoned_place_keeps_its_id_and_expiry_lets_the_holder_submit(server):
    hit = post(server)
    abandoned = accept(server, "A1")["assignmentId"]
    server.sandbox.advance(601)
    assert accept(server, "A2")["assignmentId"] == abandoned
    server.boto.update_expiration_for_hit(HITId=hit, ExpireAt=0)
    assert server.boto.get_hit(HITId=hit)["HIT"]["HITStatus"] == "Unassignable"
    assert submit(server, abandoned, a="b").status_code == 200


def test_listings_give_ten_and_end_with_an_empty_page(server):
    hit = post(server, MaxAssignments=12)
    for number in range(12):
        submitted(server, f"A{number}")
    pages = server.boto.get_paginator("list_assignments_for_hit").paginate(HITId=hit)
    assert [page["NumResults"] for page in pages] == [10, 2, 0]


def test_the_worker_page_escapes_the_title_and_frames_a_preview(server):
    hit = post(server)
    assert "Chat &lt;b&gt;" in server.http.get("/").text
    assert "ASSIGNMENT_ID_NOT_AVAILABLE" in server.http.get(f"/mturk/hit?posting={hit}").text


def test_state_survives_a_restart_and_a_newer_file_is_refused(server, tmp_path):
    path = tmp_path / "sandbox.json"
    server.sandbox = Sandbox(path)
    hit = post(server)
    server.sandbox = Sandbox(path)
    assert server.boto.get_hit(HITId=hit)["HIT"]["Reward"] == "1.00"
    path.write_text('{"version": 2}')
    with pytest.raises(UserError, match="newer evalsite"):
        Sandbox(path)


def test_a_port_in_use_is_a_clear_error(server):
    with pytest.raises(UserError, match="Choose another with --port"):
        SandboxServer(server.server_port)


def test_faults_follow_their_seed():
    def draws(seed):
        faults = Faults(0.5, seed)
        return [faults.draw("call") for _ in range(200)]

    assert draws(1) == draws(1) != draws(2)
    assert 70 < draws(1).count(None) < 130
