"""What Prolific does by itself, and what a researcher does on its site."""

import random

import httpx
import pytest

from chatbots.errors import UserError
from surveys.payments import payouts, review
from surveys.payments.budget import set_budget
from surveys.recruiting import posting
from surveys.recruiting.proposal import propose
from surveys.sandbox.faults import Fault
from surveys.sandbox.prolific.market import fee_on
from tests.surveys.recruiting.world import DAY, LONG_REASON, PLACE_COST, REWARD

QUOTAS = [{"filter_id": "sex", "selected_values": ["0", "1"], "weightings": {"0": 1, "1": 1}}]


def remote(world):
    return list(world.market.studies.values())[-1]


def on_the_site(world, method, path, **body):
    url, headers = f"{world.sandbox_url}/api/v1/{path}", {"Authorization": "Token any"}
    world.sandbox.handle(httpx.Request(method, url, json=body, headers=headers)).json()["id"]


def move(world, action, **body):
    on_the_site(world, "POST", f"studies/{remote(world).id}/transition/", action=action, **body)


def raise_reward(world, reward):
    """Only the site can do this, and those who were paid already get the difference."""
    for payment in world.market.books.payments:
        payment.amount, payment.fee = reward, fee_on(reward)
    remote(world).request["reward"] = reward


def edited_draft(world, places, **changes):
    recruitment = posting.post(propose(world.study, "prolific", places), "ada", draft=True)
    on_the_site(world, "PATCH", f"studies/{remote(world).id}/", **changes)
    return recruitment


def reject(person):
    assert review.reject(person.submission, LONG_REASON, "low_effort", "ada") == []


def test_a_full_study_is_started_again_after_a_rejection_but_not_after_a_persons_pause(prolific):
    prolific.post(2)
    reject(prolific.done(2)[0])
    assert remote(prolific).status == "PAUSED"
    assert (prolific.sync(), prolific.on_offer(), remote(prolific).places) == ([], 1, 2)
    move(prolific, "PAUSE")
    for _ in range(2):
        prolific.sync()
    assert (remote(prolific).status, prolific.mismatches()) == ("PAUSED", ["halted"])


def test_a_study_that_filled_and_paused_itself_between_two_syncs_is_started_again(prolific):
    prolific.post(1)
    prolific.person().accept().enter().consent(agreed=False).submit().give_back()
    assert remote(prolific).status == "PAUSED"
    prolific.script("POST /api/v1/studies/", *[Fault.FAILED] * 5)
    assert prolific.sync() == ["Prolific failed with status 500."]
    assert (prolific.sync(), prolific.on_offer()) == ([], 1)


@pytest.mark.parametrize("action", ["PAUSE", "STOP"])
def test_a_rejection_does_not_undo_a_persons_halt(prolific, action):
    prolific.post(3)
    person, _ = prolific.done(2)
    move(prolific, action)
    reject(person)
    prolific.sync()
    assert (prolific.on_offer(), prolific.mismatches()) == (0, ["halted"])


def test_a_pause_while_someone_is_at_work_is_a_persons(prolific):
    prolific.post(2)
    (person,) = prolific.done()
    prolific.person().accept()
    reject(person)
    move(prolific, "PAUSE")
    prolific.sync()
    assert prolific.on_offer() == 0


def test_a_persons_pause_outlasts_the_study_filling_up(prolific):
    recruitment = prolific.post(1)
    person = prolific.person().accept().enter()
    move(prolific, "PAUSE")
    prolific.sync()
    person.finish().submit()
    prolific.sync()
    reject(person)
    prolific.sync()
    assert prolific.on_offer() == 0
    assert (posting.resume(recruitment, "ada"), prolific.on_offer()) == ([], 1)


@pytest.mark.parametrize("seed", range(4))
def test_prolifics_pause_is_told_from_a_persons_in_random_histories(new_world, seed):
    world, chance = new_world("prolific", recruiting={"refill": False}), random.Random(seed)
    recruitment, study = world.post(2), remote(world)
    halted, now = False, world.sandbox.clock.now()
    for number in range(40):
        event = chance.choice(["work", "work", "work", "leave", "leave", "halt", "sync"])
        submitted = [each for each in study.submissions if each.status == "AWAITING REVIEW"]
        if event == "work" and world.on_offer():
            world.market.accept(f"e{number:023x}", now)
            world.market.complete(f"e{number:023x}", "", now)
        elif event == "leave" and submitted:
            study.vacate(chance.choice(submitted), chance.choice(["REJECTED", "RETURNED"]))
        elif event == "halt" and study.status == "ACTIVE":
            world.sync()  # A pause right after a departure that we have not seen is ambiguous.
            move(world, "PAUSE")
            halted = True
        elif event == "sync":
            assert (world.sync(), study.status == "PAUSED") == ([], halted)
            if halted:
                assert posting.resume(recruitment, "ada") == []
                halted = False


def test_a_study_stopped_on_the_site_cannot_be_resumed_and_the_cure_is_named(prolific):
    recruitment = prolific.post(2)
    move(prolific, "STOP")
    assert "Stop recruiting here too" in posting.resume(recruitment, "ada")[0]


def test_stopping_cancels_a_publication_that_was_scheduled_on_the_site(prolific):
    recruitment = edited_draft(prolific, 2)
    move(prolific, "SCHEDULE_PUBLISH", publish_at="2099-01-01T00:00:00Z")
    assert (posting.stop(recruitment, "ada"), remote(prolific).status) == ([], "UNPUBLISHED")


@pytest.mark.parametrize("changes", [{"reward": 500}, {"total_available_places": 5}])
@pytest.mark.parametrize("published_there", [False, True])
def test_a_draft_edited_beyond_the_budget_stays_off_offer(prolific, changes, published_there):
    recruitment = edited_draft(prolific, 2, **changes)
    if published_there:
        move(prolific, "PUBLISH")
    assert "budget" in " ".join(posting.resume(recruitment, "ada"))
    assert prolific.on_offer() == 0
    assert prolific.books().committed == remote(prolific).places * remote(prolific).place_cost


def test_the_books_follow_an_edited_reward(prolific):
    recruitment = edited_draft(prolific, 2, reward=400)
    set_budget(prolific.study, "pilot", 1100, "ada")
    assert posting.resume(recruitment, "ada") == []
    prolific.done(2)
    prolific.pay()
    assert prolific.books().paid == prolific.market.books.spent == 1066
    assert "reward_changed" in prolific.mismatches()
    assert prolific.study.actions.filter(text="changed the reward from $2.00 to $4.00").count() == 1
    raise_reward(prolific, 450)
    prolific.sync()
    assert prolific.books().paid == prolific.market.books.spent == 1200


def test_places_taken_from_a_draft_are_not_added_again(prolific):
    posting.resume(edited_draft(prolific, 5, total_available_places=2), "ada")
    prolific.sync()
    assert (prolific.on_offer(), prolific.books().committed) == (2, 2 * PLACE_COST["prolific"])


@pytest.mark.parametrize(("minutes", "allowed"), [(10, 60), (25, 62), (30, 73)])
def test_the_time_limit_is_at_least_what_prolific_demands(new_world, minutes, allowed):
    world = new_world("prolific", pay={"minutes": minutes, "reward": 6})
    warnings = " ".join(propose(world.study, "prolific", 1).warnings)
    assert (f"get {allowed} minutes" in warnings) == (allowed > 60)
    world.post(1)
    assert (remote(world).request["maximum_allowed_time"], world.on_offer()) == (allowed, 1)


@pytest.mark.parametrize("secure_url", [False, True])
def test_a_quota_sample_is_admitted_and_paid(new_world, secure_url):
    world = new_world("prolific", recruiting={"prolific": {"secure_url": secure_url}})
    posting.resume(edited_draft(world, 2, filters=QUOTAS), "ada")
    people = [world.person().accept() for _ in range(2)]
    assert (
        len({httpx.URL(each.url).params["STUDY_ID"] for each in people} - {remote(world).id}) == 2
    )
    people[0].enter()
    world.sync()
    for person in people:
        person.enter().finish().submit()
    world.sync()
    world.pay()
    assert [person.earned for person in people] == [REWARD, REWARD]
    assert (world.mismatches(), world.books().balanced) == ([], True)


def test_a_submission_to_another_study_of_the_account_is_turned_away(prolific):
    prolific.post(1)
    on_the_site(prolific, "POST", "studies/", **remote(prolific).request | {"filters": QUOTAS})
    move(prolific, "PUBLISH")
    prolific.person().accept()
    stranger = prolific.person().accept().visit()
    assert (stranger.status_code, "another study" in stranger.text) == (403, True)


@pytest.mark.parametrize("faults", [[], [Fault.LOST], [Fault.FAILED_LATE] * 2])
def test_paying_a_rejected_submission_reverses_the_rejection(new_world, faults):
    world = new_world("prolific", pay={"budget": 20})
    world.post(1)
    (person,) = world.done()
    reject(person)
    world.script("POST /api/v1/submissions/", *faults)
    receipt = payouts.pay(payouts.plan_rewards([person.submission]), "ada")
    assert (receipt.problems, person.earned, world.books().balanced) == ([], REWARD, True)


def test_a_reversal_cannot_pass_the_budget_once_the_place_is_taken_again(new_world):
    world = new_world("prolific", pay={"budget": 3})
    world.post(1)
    (person,) = world.done()
    reject(person)
    world.sync()
    world.person().accept()
    with pytest.raises(UserError, match="budget"):
        payouts.pay(payouts.plan_rewards([person.submission]), "ada")
    assert world.spent_or_held() <= 300


def test_a_rejection_reversed_on_the_site_comes_back_to_the_queue(prolific):
    prolific.post(1)
    (person,) = prolific.done()
    reject(person)
    path = f"submissions/{person.submission.session_id}/transition/"
    on_the_site(prolific, "POST", path, action="UNREJECT")
    prolific.sync()
    assert (person.submission.stage, person.submission.excluded) == ("review", False)


def test_a_decliner_who_never_returns_is_reported_and_does_not_stall_the_study(new_world):
    world = new_world("prolific", pay={"budget": 20})
    world.post(1)
    world.person().accept().enter().consent(agreed=False).submit()
    world.sandbox.advance(2 * DAY)
    world.sync()
    assert world.on_offer() == 1
    assert "ask Prolific's support" in " ".join(world.recruit("status").split())
