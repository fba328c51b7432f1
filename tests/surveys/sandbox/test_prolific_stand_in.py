"""The stand-in keeps Prolific's traps, so that a client that falls into one is caught."""

import httpx
import pytest

from surveys.sandbox.app import Sandbox

DRAFT = {
    "name": "Chat",
    "description": "Talk",
    "external_study_url": "https://study.test/?s={{%SESSION_ID%}}",
    "prolific_id_option": "url_parameters",
    "completion_codes": [{"code": "DONE", "code_type": "COMPLETED", "actions": []}],
    "total_available_places": 1,
    "estimated_completion_time": 10,
    "reward": 300,
}
PARTICIPANT = "a" * 24


@pytest.fixture
def sandbox():
    return Sandbox()


@pytest.fixture
def api(sandbox):
    return httpx.Client(
        base_url="http://localhost/api/v1/",
        headers={"Authorization": "Token any"},
        transport=httpx.MockTransport(sandbox.handle),
    )


@pytest.fixture
def study(api):
    study = api.post("studies/", json=DRAFT).json()["id"]
    api.post(f"studies/{study}/transition/", json={"action": "PUBLISH"}).raise_for_status()
    return study


@pytest.fixture
def submission(sandbox, study):
    return sandbox.prolific.accept(PARTICIPANT, sandbox.clock.now())[1].id


def test_it_wants_a_token_and_a_well_formed_draft(api):
    assert api.get("workspaces/", headers={"Authorization": ""}).status_code == 401
    for changes in ({"reward": 1.5}, {"completion_code": "OLD"}, {"completion_codes": []}):
        assert api.post("studies/", json=DRAFT | changes).json()["error"]["status"] == 400


def test_a_repeated_bonus_pays_again_and_its_amount_is_in_dollars(sandbox, api, study, submission):
    asked = {"study_id": study, "csv_bonuses": f"{submission},30"}
    batch = api.post("submissions/bonus-payments/", json=asked).json()
    assert (batch["amount"], sandbox.prolific.books.spent) == (3000, 0)
    for _ in range(2):
        assert api.post(f"bulk-bonus-payments/{batch['id']}/pay/").status_code == 202
    assert sandbox.prolific.books.earned(PARTICIPANT) == 6000
    with_header = {**asked, "csv_bonuses": f"id,amount\n{submission},30"}
    assert api.post("submissions/bonus-payments/", json=with_header).status_code == 400


def test_review_waits_for_completion_and_a_rejection_for_a_long_reason(sandbox, api, submission):
    path = f"submissions/{submission}/transition/"
    assert api.post(path, json={"action": "APPROVE"}).status_code == 400
    sandbox.prolific.complete(PARTICIPANT, "DONE", sandbox.clock.now())
    curt = {"action": "REJECT", "message": "x" * 99, "rejection_category": "OTHER"}
    assert api.post(path, json=curt).status_code == 400
    assert [api.post(path, json={"action": "APPROVE"}).status_code for _ in range(2)] == [200, 200]
    assert sandbox.prolific.books.earned(PARTICIPANT) == 300


def test_places_only_rise_and_that_reopens_a_stopped_study(api, study):
    api.post(f"studies/{study}/transition/", json={"action": "STOP"})
    raised = api.patch(f"studies/{study}/", json={"total_available_places": 3})
    assert raised.json()["status"] == "ACTIVE"
    assert api.patch(f"studies/{study}/", json={"total_available_places": 2}).status_code == 400


def test_a_page_past_the_end_is_a_404(api, study, submission):
    pages = [api.get("submissions/", params={"study": study, "page": page}) for page in (1, 2)]
    assert pages[0].json()["results"][0]["participant_id"] == PARTICIPANT
    assert pages[1].status_code == 404


def test_a_time_limit_below_the_formula_is_refused(api):
    drafts = [DRAFT | {"maximum_allowed_time": minutes} for minutes in (28, 29)]
    assert [api.post("studies/", json=draft).status_code for draft in drafts] == [400, 201]


def test_only_a_draft_can_have_its_reward_edited(api, study):
    draft = api.post("studies/", json=DRAFT).json()["id"]
    assert api.patch(f"studies/{draft}/", json={"reward": 400}).json()["reward"] == 400
    assert api.patch(f"studies/{study}/", json={"reward": 400}).status_code == 400
