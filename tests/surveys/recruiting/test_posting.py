import pytest

from chatbots.errors import UserError
from surveys.models import LedgerEntry
from surveys.payments import review
from surveys.payments.budget import OverBudget, set_budget
from surveys.recruiting import posting
from surveys.recruiting.proposal import propose
from surveys.recruiting.sync import sync_all
from surveys.sandbox.faults import Fault
from surveys.studies import set_status
from tests.surveys.recruiting.world import DAY, HOUR, LONG_REASON, PLACE_COST, TurnedAway

CREATE = {"mturk": "CreateHIT", "prolific": "POST /api/v1/studies/"}
EXTEND = {"mturk": "CreateAdditional", "prolific": "PATCH"}


def test_the_total_shown_is_what_the_marketplace_holds(world):
    proposal = propose(world.study, world.via, 20)
    assert world.spent_or_held() == 0
    posting.post(proposal, "ada")
    assert proposal.total == world.spent_or_held() == 20 * PLACE_COST[world.via]
    assert proposal.figures()["Hourly pay"] == "$12.00 at 10 minutes each"


def test_by_default_it_posts_what_the_study_needs_and_only_once(new_world):
    world = new_world("prolific", dialogues_per_bot=7, dialogues_per_sitting=2)
    world.post()
    assert world.on_offer() == 7
    with pytest.raises(UserError, match="needs no more"):
        world.post()


def test_a_confirmation_that_arrives_twice_posts_once(world):
    first, second = (propose(world.study, world.via, 3) for _ in range(2))
    posting.post(first, "ada")
    with pytest.raises(UserError, match="posted meanwhile"):
        posting.post(second, "ada")
    assert world.on_offer() == 3


@pytest.mark.parametrize("fault", list(Fault))
def test_no_fault_doubles_a_post_or_an_extension(world, fault):
    world.script(CREATE[world.via], fault)
    assert not world.post(3).problem
    world.sandbox.advance(120)
    world.script(EXTEND[world.via], fault)
    assert not world.post(2).problem
    assert world.on_offer() == 5
    assert world.recruitment.postings.count() == 1


def test_an_unanswered_post_is_completed_by_a_sync_days_later(world):
    world.script(CREATE[world.via], Fault.LOST, *[Fault.THROTTLED] * 4)
    world.script("GET /api/v1/studies/", *[Fault.FAILED] * 5)
    assert world.post(3).problem
    with pytest.raises(UserError, match="not complete"):
        world.post(3)
    world.sandbox.advance(2 * DAY)  # Mechanical Turk has forgotten the request token by now.
    assert world.sync() == []
    assert world.on_offer() == 3


def test_a_post_beyond_the_budget_or_the_balance_is_refused(world):
    with pytest.raises(OverBudget, match=r"budget is \$10.00"):
        world.post(5, budget=1000)
    world.market.books.deposited = 500
    with pytest.raises(UserError, match=r"balance is \$5.00"):
        world.post(5)
    assert not LedgerEntry.objects.exists()


def test_pay_below_the_minimum_gets_a_warning_with_the_cure(new_world):
    world = new_world("prolific", pay={"reward": 0.9, "currency": "gbp"})
    assert propose(world.study, "prolific", 1).warnings == (
        "The pay is below the minimum of £6.00 an hour, which takes a reward of £1.00.",
    )
    with pytest.raises(UserError, match="pays in dollars"):
        propose(world.study, "mturk", 1)


def test_pause_resume_and_stop_reach_the_marketplace(world):
    recruitment = world.post(12)
    for change, on_offer in [(posting.pause, 0), (posting.resume, 12), (posting.stop, 0)]:
        assert change(recruitment, "ada") == []
        assert world.on_offer() == on_offer
    assert world.books().committed == world.spent_or_held() == 0
    with pytest.raises(UserError, match="it is stopped"):
        posting.resume(recruitment, "ada")


def test_those_who_started_can_finish_and_be_paid_after_a_stop(world):
    recruitment = world.post(3)
    person = world.person().accept().enter()
    posting.stop(recruitment, "ada")
    assert world.books().committed == PLACE_COST[world.via]
    person.finish().submit()
    sync_all()
    world.pay()
    assert person.earned == 200


def test_the_servers_round_follows_the_study_being_paused_and_closed(world):
    """No stale task stays up."""
    world.post(3)
    for status, on_offer in [("paused", 0), ("open", 3), ("closed", 0)]:
        set_status(world.study, status)
        sync_all()
        assert world.on_offer() == on_offer
    assert world.recruitment.status == "stopped"


def test_recruiting_halts_when_the_study_is_full(new_world):
    world = new_world("mturk", dialogues_per_bot=1)
    world.post(5)
    world.done(2)
    assert world.on_offer() == 0


def test_an_excluded_dialogue_frees_its_place_and_can_still_be_paid(world):
    world.post(2, budget=2000)
    first, _ = world.done(2)
    assert world.on_offer() == 0
    (dialogue,) = first.dialogues
    review.exclude(dialogue, "Off topic", "ada")
    world.sync()
    world.pay()
    assert (world.on_offer(), first.earned, first.submission.excluded) == (1, 200, True)
    review.include(dialogue, "ada")
    world.sync()
    assert world.on_offer() == 0


def test_refills_end_at_the_cap_and_go_on_when_it_is_raised(world):
    cost = PLACE_COST[world.via]
    world.post(1, budget=2 * cost + 1)
    for _ in range(2):
        world.person().accept().submit_without_working()
        problems = world.sync()
    assert "leaves 1 of the places unfilled" in problems[0]
    assert (world.on_offer(), world.spent_or_held()) == (0, 2 * cost)
    with pytest.raises(UserError, match="committed already"):
        set_budget(world.study, "pilot", cost, "ada")
    set_budget(world.study, "pilot", 3 * cost, "ada")
    assert (world.sync(), world.on_offer()) == ([], 1)


def test_a_returned_or_timed_out_place_is_not_bought_again(world):
    """The marketplace offers those again by itself."""
    world.post(2, budget=5000)
    world.person().accept().enter().give_back()
    world.person().accept().enter()
    world.sandbox.advance(2 * HOUR)
    world.sync()
    assert world.on_offer() == 2


def test_a_rejected_place_is_replaced_once_within_the_same_money(world):
    world.post(1, budget=PLACE_COST[world.via])
    (person,) = world.done()
    assert review.reject(person.submission, LONG_REASON, "low_effort", "ada") == []
    assert (world.sync(), world.sync(), world.on_offer()) == ([], [], 1)


def test_a_rejection_does_not_leave_a_stopped_study_on_offer(prolific):
    recruitment = prolific.post(1)
    (person,) = prolific.done()
    posting.stop(recruitment, "ada")
    review.reject(person.submission, LONG_REASON, "other", "ada")
    sync_all()
    with pytest.raises(TurnedAway):
        prolific.person().accept()


def test_a_pause_made_on_the_marketplaces_own_site_is_respected(prolific):
    recruitment = prolific.post(2)
    (study,) = prolific.market.studies.values()
    study.phase = "paused"
    prolific.sync()
    assert (study.phase, prolific.mismatches()) == ("paused", ["halted"])
    posting.resume(recruitment, "ada")
    assert (prolific.on_offer(), prolific.mismatches()) == (2, [])


def test_a_restarted_demo_neither_doubles_nor_strands_its_hit(mturk):
    for port in (8000, 8000, 8002):
        site = f"http://127.0.0.1:{port}"
        posting.keep_posted(mturk.study, site_url=site, sandbox_url=mturk.sandbox_url)
        assert mturk.on_offer() == 9
    assert mturk.person().accept().url.startswith(site)
    mturk.market.hits.clear()
    posting.keep_posted(mturk.study, site_url=site, sandbox_url=mturk.sandbox_url)
    assert mturk.on_offer() == 9
