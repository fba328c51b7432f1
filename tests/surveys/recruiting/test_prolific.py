import time

import httpx
import jwt
import pytest
from django.apps import apps

from chatbots.errors import UserError
from surveys.marketplaces.prolific import client
from surveys.payments import review, standing
from surveys.recruiting import posting
from surveys.recruiting.proposal import propose
from surveys.sandbox.faults import Fault
from surveys.sandbox.prolific.signing import sign
from surveys.views.exits import hand_back
from tests.surveys.recruiting.world import HOUR, TurnedAway


def with_param(url, name, value):
    return str(httpx.URL(url).copy_set_param(name, value))


def test_the_draft_has_the_filters_and_the_sites_capacity(new_world, settings):
    settings.EVALSITE_CAPACITY = 1
    filters = {"age": {"lower": 21}, "fluent-languages": ["19"]}
    world = new_world("prolific", recruiting={"prolific": {"filters": filters}})
    recruitment = posting.post(propose(world.study, "prolific", 3), "ada", draft=True)
    world.sync()
    (study,) = world.market.studies.values()
    assert (study.status, world.spent_or_held()) == ("UNPUBLISHED", 0)
    assert sorted(study.request["filters"], key=str) == [
        {"filter_id": "age", "selected_range": {"lower": 21}},
        {"filter_id": "fluent-languages", "selected_values": ["19"]},
    ]
    posting.resume(recruitment, "ada")
    world.person().accept()
    with pytest.raises(TurnedAway, match="high demand"):
        world.person().accept()


@pytest.mark.parametrize("name", ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID"])
def test_entry_is_checked_against_the_submission(prolific, name):
    prolific.post(1)
    person = prolific.person().accept()
    assert person.visit(with_param(person.url, name, "f" * 24)).status_code == 403
    assert not prolific.study.participations.exists()


def test_coming_back_resumes_the_sitting_even_while_prolific_is_down(prolific):
    prolific.post(2)
    person = prolific.person().accept()
    first = person.enter().consent().participation
    prolific.script("GET /api/v1/submissions/", *[Fault.FAILED] * 5)
    assert person.enter().participation == first
    newcomer = prolific.person().accept()
    assert [newcomer.visit().status_code for _ in range(2)] == [503, 302]


def test_a_timed_out_submission_cannot_start_and_a_returned_one_frees_its_seat(prolific):
    prolific.post(2)
    late, leaver = prolific.person().accept(), prolific.person().accept().enter().consent()
    leaver.give_back()
    prolific.sandbox.advance(2 * HOUR)
    prolific.sync()
    assert late.visit().status_code == 403
    assert (leaver.participation.status, leaver.participation.reason) == ("abandoned", "returned")


def test_a_signed_url_admits_only_what_prolific_signed(new_world):
    world = new_world("prolific", recruiting={"prolific": {"secure_url": True}})
    world.post(1)
    person = world.person().accept()
    token = httpx.URL(person.url).params["prolific_token"]
    claims = jwt.decode(token, options={"verify_signature": False})
    bad_tokens = [
        "",
        token[:-8] + "A" * 8,
        jwt.encode(claims, "k" * 32, headers={"kid": jwt.get_unverified_header(token)["kid"]}),
        sign({**claims, "exp": int(time.time()) - 60}),
        sign({**claims, "aud": "https://elsewhere.test/"}),
        sign({**claims, "iss": "https://elsewhere.test"}),
    ]
    urls = [with_param(person.url, "prolific_token", each) for each in bad_tokens]
    urls.append(with_param(person.url, "PROLIFIC_PID", "f" * 24))
    assert [person.visit(url).status_code for url in urls] == [403] * 7
    calls = world.sandbox.faults.calls
    assert person.visit().status_code == 302
    assert world.sandbox.faults.calls == calls


def test_each_outcome_has_its_own_code_shown_only_at_the_end(prolific):
    prolific.post(4)
    people = [prolific.person().accept().enter() for _ in range(4)]
    assert hand_back(people[0].consent().participation, people[0].submission).code == ""
    people[0].finish()
    people[1].leave("failed", "bot_failed")
    people[2].consent(agreed=False)
    people[3].consent().leave("screened_out", "comprehension_check")
    for person in people:
        code = hand_back(person.participation, person.submission).code
        for _ in range(2):
            assert code in person.visit(follow=True).text
        person.submit()
    (study,) = prolific.market.studies.values()
    codes = [entry["code"] for entry in study.request["completion_codes"]]
    assert [each.code for each in study.submissions] == codes
    assert [bool(each.return_requested) for each in study.submissions] == [False, False, True, True]


def test_a_later_study_keeps_out_earlier_and_blocked_participants(prolific):
    recruitment = prolific.post(2)
    (person,) = prolific.done()
    review.block(person.submission, "ada")
    posting.stop(recruitment, "ada")
    prolific.post(2)
    first, second = prolific.market.studies.values()
    assert second.selected("custom_blocklist") == [person.id]
    assert second.selected("previous_studies_blocklist") == [first.id]
    with pytest.raises(TurnedAway, match="not eligible"):
        person.accept()


def test_paging_stops_before_the_page_that_would_be_a_404(prolific):
    prolific.post(200)
    for number in range(200):
        prolific.market.accept(f"e{number:023x}", prolific.sandbox.clock.now())
        prolific.market.complete(f"e{number:023x}", "", prolific.sandbox.clock.now())
    prolific.script("GET /api/v1/submissions/", Fault.REPEATED)
    prolific.recruit("review")
    assert standing.queue(prolific.study, "pilot").count() == 200


def test_the_token_comes_from_the_environment_and_is_stored_nowhere(prolific, monkeypatch):
    monkeypatch.setattr(client, "API_HOST", prolific.sandbox_url)
    with pytest.raises(UserError, match="Set PROLIFIC_API_TOKEN"):
        prolific.post(1, endpoint="live")
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "very-secret")
    tokens, handle = [], prolific.sandbox.handle
    prolific.sandbox.handle = lambda it: tokens.append(it.headers["Authorization"]) or handle(it)
    assert prolific.post(1, endpoint="live").origin == "live"
    assert set(tokens) == {"Token very-secret"}
    assert "very-secret" not in dump_of_surveys()
    tokens.clear()
    prolific.post(1)
    assert set(tokens) == {"Token sandbox"}


def test_a_workspace_in_another_currency_is_noticed(prolific, monkeypatch):
    monkeypatch.setattr(client, "API_HOST", prolific.sandbox_url)
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "token")
    prolific.market.currency = "GBP"
    with pytest.raises(UserError, match="holds GBP, and the study pays USD"):
        prolific.post(1, endpoint="live")


def dump_of_surveys():
    return str(
        [list(model.objects.values()) for model in apps.get_app_config("surveys").get_models()]
    )


def test_a_refused_publication_stays_reported_until_it_is_given_up(new_world):
    world = new_world("prolific", pay={"reward": 0.5})
    recruitment = world.post(2)
    assert world.sync() == ["Prolific refused: The reward is below the minimum hourly rate."]
    assert posting.stop(recruitment, "ada") == []
    assert world.books().committed == 0
