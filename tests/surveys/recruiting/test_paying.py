import threading

import pytest
from django.db import connection

from chatbots.errors import UserError
from surveys.models import LedgerEntry, Submission
from surveys.payments import payouts, review, settling, standing
from surveys.payments.budget import OverBudget
from surveys.recruiting.mismatches import mismatches
from surveys.sandbox.faults import Fault
from tests.surveys.recruiting.world import DAY, HOUR, LONG_REASON, PLACE_COST

APPROVE = {"mturk": "ApproveAssignment", "prolific": "/transition/"}


def bonus(person, amount=50, reason="Thank you"):
    return payouts.pay(payouts.plan_bonus([person.submission], amount, reason), "ada")


def test_one_step_approves_the_unflagged_and_leaves_the_rest_to_a_person(world):
    """A flag never rejects."""
    world.post(3)
    world.person().accept().submit_without_working()
    good, flagged = world.done(2)
    flagged.participation.flags.create(kind="pasted_messages", detail="2 of 2 were pasted")
    assert str(world.pay()) == "1 paid."
    assert (good.earned, flagged.earned) == (200, 0)
    concerns = [standing.concerns(each) for each in standing.queue(world.study, "pilot")]
    assert sorted(concerns) == [["2 of 2 were pasted"], ["Never entered the study"]]
    assert world.mismatches() == ["no_chat"]
    payouts.pay(payouts.plan_rewards([flagged.submission]), "grace")
    assert flagged.earned == 200
    assert str(flagged.submission.actions.get()) == "grace approved it, for $2.00"


def test_the_ledger_has_the_order_before_the_marketplace_does(world):
    world.post(1)
    world.done()
    seen = []

    def watch(execute, sql, parameters, *rest):
        if "ledgerentry" in sql and "sending" in (parameters or ()) and "done" not in parameters:
            seen.append(len(world.market.books.payments))
        return execute(sql, parameters, *rest)

    with connection.execute_wrapper(watch):
        world.pay()
    assert set(seen) == {0}
    entry = LedgerEntry.objects.get(kind="approve")
    assert (entry.total, entry.currency) == (world.market.books.spent, "USD")


@pytest.mark.parametrize("fault", list(Fault))
def test_no_fault_loses_or_doubles_an_approval(world, fault):
    world.post(1)
    (person,) = world.done()
    world.script(APPROVE[world.via], fault)
    assert str(world.pay()) == "1 paid."
    assert person.earned == 200
    assert world.books().balanced


def test_two_commands_at_once_pay_once(transactional_db, world):
    world.post(4)
    people = world.done(3)
    plans = [
        payouts.plan_unflagged(world.study, "pilot"),
        payouts.plan_bonus([person.submission for person in people], 30, "Thank you"),
    ]
    together, receipts = threading.Barrier(2), []

    def command():
        together.wait()
        receipts.extend(payouts.pay(plan, "ada") for plan in plans)
        connection.close()

    threads = [threading.Thread(target=command) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [person.earned for person in people] == [230] * 3
    assert sorted(receipt.count("done") for receipt in receipts) == [0, 0, 3, 3]


def test_a_bonus_is_apart_from_the_reward_and_in_the_right_unit(world):
    world.post(1, budget=1000)
    (person,) = world.done()
    bonus(person, 30)
    assert (person.earned, person.submission.stage) == (30, "review")
    with pytest.raises(UserError, match="has had this bonus"):
        bonus(person, 30)
    with pytest.raises(OverBudget):
        bonus(person, 3000)
    bonus(person, 30, "And for your comments")
    assert person.earned == 60
    assert world.books().paid == world.market.books.spent


def test_mturk_is_asked_before_a_bonus_is_resent_with_a_lapsed_token(mturk):
    mturk.post(2)
    (person,) = mturk.done()
    mturk.script("SendBonus", Fault.LOST)
    mturk.script("ListBonusPayments", *[Fault.FAILED] * 5)
    assert str(bonus(person)) == "1 not confirmed yet."
    mturk.sandbox.advance(2 * DAY)
    mturk.sync()
    assert (person.earned, mturk.books().balanced) == (50, True)


@pytest.mark.parametrize(("fault", "arrived"), [(Fault.LOST, True), (Fault.FAILED, False)])
def test_a_prolific_bonus_with_no_answer_waits_for_a_person(prolific, fault, arrived):
    prolific.post(2)
    (person,) = prolific.done()
    prolific.script("/pay/", fault)
    bonus(person)
    prolific.sync()
    assert person.earned == 50 * arrived
    (entry,) = standing.unsettled(prolific.study, "pilot")
    assert f"this submission: {'$0.50' if arrived else 'none'}." in settling.evidence(entry)
    with pytest.raises(UserError, match="may or may not have been paid"):
        bonus(person)
    settling.settle([entry], paid=arrived, actor="ada")
    if not arrived:
        bonus(person)
    assert (person.earned, prolific.books().balanced) == (50, True)


def test_a_throttled_prolific_bonus_was_not_paid_and_is_sent_again(prolific):
    prolific.post(2)
    (person,) = prolific.done()
    prolific.script("/pay/", Fault.THROTTLED, Fault.THROTTLED)
    assert (str(bonus(person)), person.earned) == ("1 paid.", 50)


def test_a_bonus_that_prolific_reads_a_hundredfold_is_not_paid(prolific, monkeypatch):
    prolific.post(2)
    (person,) = prolific.done()
    monkeypatch.setattr("surveys.marketplaces.prolific.marketplace.decimal_text", str)
    assert bonus(person).problems == [
        "Prolific read a bonus of $0.50 as $50.00, so it was not paid."
    ]
    assert person.earned == 0


def test_only_the_marketplace_confirms_a_submission(world):
    world.post(2)
    person = world.person().accept().enter().finish()
    world.sync()
    assert (str(world.pay()), world.owed()) == ("Nothing was left to pay.", [person.id])
    with pytest.raises(UserError, match="may still submit"):
        payouts.plan_rewards([person.submission])
    world.sandbox.advance(2 * HOUR)
    world.sync()
    assert (person.participation.status, person.submission.status) == ("finished", "lapsed")
    assert (world.mismatches(), world.books().owed) == (["not_submitted"], 200)


def test_our_fault_is_paid_in_full_whether_or_not_they_could_submit(prolific):
    prolific.post(4, budget=2000)
    stayed = prolific.person().accept().enter().leave("failed", "bot_failed").submit()
    left = prolific.person().accept().enter().leave("failed", "partner_left").give_back()
    prolific.sync()
    with pytest.raises(UserError, match="no fault of the worker"):
        review.reject(stayed.submission, LONG_REASON, "other", "ada")
    prolific.pay()
    assert prolific.owed() == [left.id]
    for _ in range(2):
        payouts.pay(payouts.plan_owed(prolific.study, "pilot"), "ada")
    assert (stayed.earned, left.earned, prolific.owed()) == (200, 200, [])


def test_whom_mturk_cannot_pay_stays_owed_until_a_person_has(mturk):
    mturk.post(5)
    person = mturk.person().accept().enter().finish()
    mturk.sandbox.advance(2 * HOUR)
    mturk.sync()
    payouts.pay(payouts.plan_owed(mturk.study, "pilot"), "ada")
    listed = settling.listed(mturk.study, "pilot")
    assert settling.payment_lists(listed) == {"mturk-owed.csv": f"{person.id},2.00\n"}
    assert mturk.owed() == [person.id]
    settling.settle(listed, paid=True, actor="ada")
    assert mturk.owed() == []


def test_automatic_approval_is_announced_and_then_booked(world):
    world.post(1)
    world.done()
    world.sandbox.advance({"mturk": 6, "prolific": 20}[world.via] * DAY)
    assert world.mismatches() == ["auto_approval"]
    late_plan = payouts.plan_unflagged(world.study, "pilot")
    world.sandbox.advance(2 * DAY)
    world.sync()
    payouts.pay(late_plan, "ada")
    assert LedgerEntry.objects.get(kind="approve").actor == "marketplace"
    assert world.books().paid == world.market.books.spent == PLACE_COST[world.via]


def test_a_rejection_needs_a_reason_and_beats_an_earlier_plan_to_pay(world):
    world.post(1)
    (person,) = world.done()
    plan = payouts.plan_unflagged(world.study, "pilot")
    with pytest.raises(UserError, match="Give a reason"):
        review.reject(person.submission, " " if world.via == "mturk" else "Bad.", "other", "ada")
    review.reject(person.submission, f"{LONG_REASON}\x07", "low_effort", "ada")
    payouts.pay(plan, "grace")
    assert (person.earned, person.submission.status) == (0, "rejected")
    assert person.participation.trials.first().excluded_reason.endswith("natural chat.")
    with pytest.raises(UserError, match="not in the queue"):
        review.reject(person.submission, LONG_REASON, "other", "ada")


def test_a_rejection_can_be_overridden_on_mturk(mturk):
    mturk.post(1)
    (person,) = mturk.done()
    review.reject(person.submission, "No effort.", "low_effort", "ada")
    payouts.pay(payouts.plan_rewards([person.submission]), "ada")
    assert (person.earned, mturk.books().balanced) == (200, True)


def test_a_requested_return_frees_the_place_and_owes_nothing(prolific):
    prolific.post(1, budget=1000)
    (person,) = prolific.done()
    review.request_return(person.submission, "You wrote in French.", "ada")
    prolific.sync()
    assert (prolific.mismatches(), str(prolific.pay())) == (
        ["not_returned"],
        "Nothing was left to pay.",
    )
    person.give_back()
    prolific.sync()
    assert (prolific.on_offer(), prolific.owed(), prolific.mismatches()) == (1, [], [])


def test_an_erased_id_stays_erased_and_the_books_keep_their_totals(world):
    world.post(2)
    (person,) = world.done()
    world.pay()
    person.participation.move("withdrawn", worker_id="erased", session_id="")
    Submission.objects.update(worker_id="")
    world.sync()
    assert Submission.objects.get().worker_id == ""
    assert (world.books().paid, world.mismatches()) == (PLACE_COST[world.via], [])
    with pytest.raises(UserError, match="erased"):
        bonus(person)


def test_sittings_that_take_too_long_for_the_reward_are_reported(prolific):
    prolific.post(5)
    people = [prolific.person().accept().enter() for _ in range(5)]
    prolific.sandbox.advance(29.9 * 60)
    for person in people:
        person.finish().submit()
    (mismatch,) = mismatches(prolific.study, "pilot")
    assert "so the pay is below the minimum of $8.00 an hour" in mismatch.text


def test_a_reward_changed_while_places_are_on_offer_is_reported(prolific):
    prolific.post(1)
    prolific.study.recruitments.update(reward=150)
    assert prolific.mismatches() == ["reward_changed"]
