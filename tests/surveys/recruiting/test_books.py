"""The books off the main path: stops, changes of mind, batches and small budgets."""

import pytest
from django.core.management import CommandError

from chatbots.errors import UserError
from surveys.lib.seen import OutOfDate, Seen, fingerprint
from surveys.models import LedgerEntry
from surveys.payments import payouts, review, settling, stages
from surveys.payments.budget import OverBudget
from surveys.recruiting import posting
from surveys.sandbox.faults import Fault
from tests.support.console import Console, soup_of, text_of
from tests.surveys.recruiting.world import DAY, HOUR, LONG_REASON, TurnedAway


@pytest.fixture(params=["link", "prolific"])
def by_hand(request, new_world):
    return new_world(request.param)


def finishers(world, count, **options):
    world.post(count, endpoint="manual", origin="pilot", **options)
    return [world.arrive(f"w{number}").finish() for number in range(count)]


def approve(person):
    return payouts.pay(payouts.plan_rewards([person.submission]), "ada")


def bonus(person, amount=50):
    return payouts.pay(payouts.plan_bonus([person.submission], amount, "Thank you"), "ada")


def test_the_unpaid_stay_committed_and_owed_after_a_stop(by_hand):
    people = finishers(by_hand, 4, budget=800)
    approve(people[0])
    settling.settle(settling.listed(by_hand.study, "pilot"), True, "ada")
    posting.stop(by_hand.recruitment, "ada")
    books = by_hand.books()
    assert (books.committed, books.paid, books.owed) == (800, 200, 600)
    with pytest.raises(OverBudget):
        by_hand.post(1, endpoint="manual", origin="pilot")
    assert str(by_hand.pay()) == "3 listed for you to pay by hand."


def test_after_a_stop_a_worker_keeps_their_money_and_a_mere_visitor_has_none(new_world):
    link = new_world("link")
    link.post(3, origin="pilot")
    link.arrive().consent(), link.arrive()
    posting.stop(link.recruitment, "ada")
    assert link.books().committed == 200


def test_a_link_promises_no_replacement_that_the_budget_cannot_pay(new_world):
    link = new_world("link")
    link.post(1, origin="pilot", budget=300)
    link.arrive().consent().leave("failed", "bot_failed")
    with pytest.raises(TurnedAway):
        link.arrive()
    assert link.mismatches() == ["no_budget"]
    link.recruit("budget", "4")
    assert link.arrive().finish().submission.stage == "review"


def test_the_automatic_budget_of_one_place_covers_a_compensation(prolific):
    prolific.post(1)
    person = prolific.person().accept().enter().leave("failed", "bot_failed").give_back()
    prolific.sync()
    prolific.recruit("pay", "--owed")
    assert person.earned == 200


def test_a_dry_run_checks_the_cap_and_stores_nothing(new_world):
    link = new_world("link")
    (person,) = finishers(link, 1, budget=250)
    dry_run = (person.submission.pk, "--reason=Thanks", "--dry-run")
    assert "nothing was spent" in link.recruit("bonus", "--amount=0.50", *dry_run)
    with pytest.raises(CommandError, match=r"commit \$2.51 in all, and the budget is \$2.50"):
        link.recruit("bonus", "--amount=0.51", *dry_run)
    page = Console().post(f"review/{person.submission.pk}/bonus/", amount="0.51", reason="Thanks")
    assert "the budget is $2.50" in text_of(page) and "recruit budget" not in page.text
    assert not person.submission.entries.exists() and not person.submission.actions.exists()


def test_a_reversed_rejection_brings_the_dialogue_back_and_ends_the_refill(world):
    world.post(1)
    (person,) = world.done()
    review.reject(person.submission, LONG_REASON, "other", "ada")
    assert "This reverses the rejection" in world.recruit("pay", person.submission.pk)
    world.sync()
    assert (person.earned, person.exclusion, world.on_offer()) == (200, "", 0)


def test_a_refused_rejection_excludes_nothing_and_buys_no_replacement(world):
    world.post(1)
    (person,) = world.done()
    world.sandbox.advance(22 * DAY)  # The marketplace has approved it, and we have not heard.
    assert review.reject(person.submission, LONG_REASON, "other", "ada")
    world.sync()
    assert (person.submission.stage, person.exclusion) == ("paid", "")
    assert LedgerEntry.objects.filter(kind__in=LedgerEntry.PLACES).count() == 1


def test_a_reversal_by_hand_can_be_called_off_and_spares_the_researchers_own_exclusion(by_hand):
    plain, off_topic = finishers(by_hand, 2)
    review.exclude(off_topic.dialogues[0], "Off topic", "ada")
    for person in (plain, off_topic):
        review.reject(person.submission, LONG_REASON, "other", "ada")
        approve(person)
    assert (plain.exclusion, off_topic.exclusion) == ("", "Off topic")
    listed = settling.listed(by_hand.study, "pilot")
    settling.settle(listed, True, "ada")
    settling.undo(listed, "ada")
    settling.settle(listed, False, "ada")
    assert (plain.submission.stage, plain.exclusion) == ("rejected", f"Rejected: {LONG_REASON}")


def test_without_a_token_a_bonus_of_the_rewards_amount_is_the_reward(new_world):
    world = new_world("prolific")
    late, prompt = finishers(world, 2, budget=1000)
    told = world.recruit("bonus", late.submission.pk, "--amount=2", "--reason=Timed out", "--yes")
    assert "counts as the reward" in told
    world.pay()
    assert not payouts.plan_bonus([prompt.submission], 200, "Thank you").notes
    assert "# prolific-approve.txt\nw1\n\n# prolific-bonuses.txt\nw0,2.00\n" in world.recruit(
        "lists"
    )
    world.recruit("settle", "--batch=1", "--paid")
    posting.stop(world.recruitment, "ada")
    books = world.books()
    assert (late.submission.stage, books.committed, books.owed) == ("paid", 400, 0)
    assert books.balanced


def test_someone_who_is_owed_and_gets_the_reward_as_a_bonus_is_not_compensated_too(prolific):
    prolific.post(1)
    person = prolific.person().accept().enter().finish()
    prolific.sandbox.advance(2 * HOUR)
    prolific.sync()
    bonus(person, 200)
    prolific.recruit("pay", "--owed")
    assert (person.earned, prolific.owed()) == (200, [])


def test_each_list_is_a_batch_that_is_settled_and_undone_by_itself(new_world):
    world = new_world("prolific")
    first, second = finishers(world, 2)
    bonus(first)
    assert "w0,0.50" in world.recruit("lists")
    assert "written before" in world.recruit("lists")
    bonus(second)
    later = world.recruit("lists")
    assert later.startswith("Batch 2") and "w1,0.50" in later and "w0" not in later
    assert "not settled yet: Batch 1" in later and "--through" not in later

    world.recruit("settle", "--batch=2", "--paid")
    assert "(worker w0). To pay by hand, in batch 1." in world.recruit("settle")
    with pytest.raises(CommandError, match="has been settled"):
        world.recruit("lists", "--batch=2")
    with pytest.raises(CommandError, match="no batch 3"):
        world.recruit("settle", "--batch=3", "--paid")
    assert world.books().paid == 50
    world.recruit("settle", "--batch=2", "--undo")
    assert world.books().paid == 0
    assert "written before" in world.recruit("lists", "--batch=2")


def test_a_lost_bonus_is_a_warning_and_only_a_persons_word_on_it_is_undone(prolific):
    prolific.post(1)
    (person,), console = prolific.done(), Console()
    prolific.script("/pay/", Fault.LOST)
    page = f"review/{person.submission.pk}/"
    console.confirm(f"{page}bonus/", amount="0.5", reason="Thanks")
    for _ in range(2):  # The warning outlasts a reload.
        shown = soup_of(console.get(page))
        assert "may or may not have been paid" in shown.select_one("p.warning").text
        assert not shown.select(".good") and "recruit settle" not in shown.text

    entry = LedgerEntry.objects.get(kind="bonus")
    prolific.recruit("settle", entry.pk, "--paid")
    prolific.recruit("settle", entry.pk, "--undo")
    prolific.sync()
    assert (LedgerEntry.objects.get(pk=entry.pk).status, person.earned) == ("unknown", 50)
    with pytest.raises(UserError, match="nothing to undo"):
        settling.undo(approve(person).entries, "ada")


def test_a_decision_made_since_the_plan_is_noticed_under_the_lease(prolific):
    prolific.post(1)
    (person,) = prolific.done()
    plan = payouts.plan_rewards([person.submission])
    seen = Seen(fingerprint(stages.facts(person.submission)))
    review.request_return(person.submission, "You wrote in French.", "grace")
    with pytest.raises(OutOfDate, match="request to return"):
        payouts.pay(plan, "ada", seen=seen)
    assert (payouts.pay(plan, "ada").entries, person.earned) == ([], 0)


def test_a_link_claims_neither_to_tell_a_worker_nor_to_block_a_stranger(new_world):
    link = new_world("link")
    stranger = link.person().enter(link.post(1).entry_url).finish()
    console, page = Console(), f"review/{stranger.submission.pk}/"
    text = console.text(page)
    assert "The worker is not told" in text
    assert "worker reads" not in text and "Block this worker" not in text
    assert "could not keep them out" in console.post(f"{page}block/").text
    assert not stranger.submission.blocked
    assert "is not told" in link.recruit("reject", stranger.submission.pk, "--reason=Empty")


def test_the_queue_finds_a_worker_id_in_any_case(new_world):
    link = new_world("link")
    link.post(1)
    person = link.arrive("%C3%89mile").finish()
    assert person.submission.rater in Console().text("review/", q="éMILE")
