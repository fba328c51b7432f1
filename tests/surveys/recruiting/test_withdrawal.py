"""What happens on Prolific's own site decides whether work counts, and who is still owed."""

import pytest
from django.core.management import CommandError, call_command

from analysis.api import load
from chatbots.bots.base import BotError
from chatbots.errors import UserError
from surveys.chat.breaker import handle_failure, reset_all
from surveys.marketplaces.prolific.client import Client
from surveys.models import ReplyJob
from surveys.payments import payouts, review
from surveys.payments.exclusions import RETURNED, SCREENED_OUT
from surveys.recruiting.sync import sync_all
from surveys.sandbox.faults import Fault
from surveys.sandbox.prolific.market import Submission, new_id
from surveys.sitting.demand import usable
from surveys.sitting.time_limits import sweep_overdue
from tests.support.console import Console, soup_of
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import RATING
from tests.surveys.recruiting.world import HOUR, REWARD, TurnedAway


def let_down(world):
    return world.person().accept().enter().leave("failed", "bot_failed").give_back()


def at_prolific(person):
    """The stand-in's own record, for what the API offers no call for."""
    return person.world.market.work_of(person.id)[-1][1]


def take_bot_down(worker):
    worker.start().say("Hello there")
    outage = BotError("Its quota has run out.")
    outage.is_outage = True
    handle_failure(ReplyJob.objects.get().pk, outage)


def test_whoever_returns_a_finished_study_has_withdrawn(prolific):
    prolific.post(2, budget=2000)
    leaver, other = prolific.done(2)
    leaver.give_back()
    prolific.sync()
    assert (leaver.exclusion, other.exclusion, prolific.owed()) == (RETURNED, "", [])
    assert (usable(prolific.recruitment).count(), prolific.books().owed) == (1, REWARD)
    assert RETURNED in prolific.recruit("review", "--all")
    with pytest.raises(UserError, match="stays out"):
        review.include(*leaver.dialogues, "ada")


@pytest.mark.parametrize(
    ("actions", "reason"),
    [
        (["REJECT"], "Rejected on the marketplace's site"),
        (["ASK"], "Asked to return on the marketplace's site"),
        (["REJECT", "UNREJECT"], ""),
        (["ASK", "APPROVE"], ""),
    ],
)
def test_a_decision_on_the_site_counts_also_after_a_stop(prolific, actions, reason):
    prolific.post(1)
    (person,) = prolific.done()
    prolific.recruit("stop")
    for action in actions:
        person.on_site(action)
        prolific.recruit("sync")
    assert person.exclusion == reason


def test_work_follows_a_return_a_rejection_and_an_approval_on_the_site(prolific):
    prolific.post(1)
    (person,) = prolific.done()
    prolific.recruit("stop")
    seen = []
    for actions in ([], ["UNRETURN"], ["REJECT"], ["UNREJECT", "APPROVE"]):
        for action in actions:
            person.on_site(action)
        if not actions:
            person.give_back()
        sync_all()
        seen.append((person.exclusion.split(" ")[0], person.submission.stage))
    assert seen == [("Withdrew", "left"), ("", "review"), ("Rejected", "rejected"), ("", "paid")]
    assert prolific.books().balanced and prolific.books().paid == prolific.market.books.spent


def test_nothing_that_a_withdrawn_person_gave_is_in_a_report_or_an_export(new_world, tmp_path):
    ask = {"type": "text", "text": "Anything?"}
    questions = [RATING, {**ask, "name": "remark"}, {**ask, "name": "last", "about": "sitting"}]
    questions.append({"name": "pet", "text": "Pet?", "about": "worker", "type": "text"})
    prolific = new_world("prolific", questions=questions)
    prolific.post(2, budget=2000)
    for word in ("walrus", "heron"):
        person = prolific.person().accept().enter().consent()
        worker = Worker(person.participation)
        worker.answer(pet=word)
        worker.start().chat([f"I am a {word}"]).answer(remark=word)
        worker.answer(last=word)
        person.submit()
    person.give_back()
    prolific.sync()
    call_command("report", "trial", out=tmp_path / "report")
    for name in ("jsonl", "csv", "parlai"):
        call_command("export", "trial", format=name, out=tmp_path / name)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.name for path in files if b"walrus" in path.read_bytes()} > {"jsonl", "parlai"}
    assert not [path.name for path in files if b"heron" in path.read_bytes()]


def test_approving_after_our_own_request_brings_the_work_back(prolific):
    prolific.post(1)
    (person,) = prolific.done()
    review.request_return(person.submission, "You wrote in French.", "ada")
    assert person.exclusion == "Asked to return: You wrote in French."
    prolific.recruit("pay", person.submission.pk)
    assert (person.exclusion, person.earned) == ("", REWARD)


@pytest.mark.parametrize("asked_here", [True, False])
def test_a_request_that_is_cleared_on_the_site_ends_and_can_be_made_again(prolific, asked_here):
    prolific.post(1)
    (person,) = prolific.done()
    if asked_here:
        review.request_return(person.submission, "You wrote in French.", "ada")
    else:
        person.on_site("ASK")
    prolific.sync()
    assert person.exclusion.startswith("Asked to return") and not prolific.books().owed
    at_prolific(person).return_requested = None
    prolific.sync()
    assert (person.exclusion, prolific.books().owed, prolific.mismatches()) == ("", REWARD, [])
    review.request_return(person.submission, "It was Dutch.", "ada")
    assert person.exclusion == "Asked to return: It was Dutch."
    assert at_prolific(person).return_requested


def test_a_request_stands_if_the_listing_is_silent_or_it_has_been_followed(prolific, monkeypatch):
    prolific.post(2, budget=2000)
    keeps, returns = prolific.done(2)
    for person in (keeps, returns):
        review.request_return(person.submission, "You wrote in French.", "ada")
    at_prolific(returns.give_back()).return_requested = None
    list_all = Client.list_all

    def without_optional_field(*arguments, **query):
        rows = list_all(*arguments, **query)
        del rows[0]["return_requested"]
        return rows

    monkeypatch.setattr(Client, "list_all", without_optional_field)
    prolific.sync()
    assert keeps.submission.return_requested and returns.submission.return_requested


def test_a_screen_out_on_the_site_is_no_withdrawal(prolific):
    prolific.post(3, budget=3000)
    (finished,) = prolific.done()
    midway = prolific.person().accept().enter().consent()
    failed = prolific.person().accept().enter().leave("failed", "bot_failed")
    for person in (finished, midway, failed):
        at_prolific(person).status = "SCREENED OUT"
    prolific.sync()
    assert (finished.exclusion, midway.participation.status) == (SCREENED_OUT, "screened_out")
    assert prolific.owed() == [failed.id] and prolific.on_offer() == 3
    assert load("trial").trials[0].excluded_reason == SCREENED_OUT
    assert RETURNED not in prolific.recruit("review", "--all")
    for person in (finished, midway):
        last_page = soup_of(person.visit(Worker(person.participation).path))
        assert last_page.select("#ending") and not last_page.select("#pay-due, #hand-back")
    prolific.recruit("pay", "--owed")
    assert [each.earned for each in (finished, midway, failed)] == [0, 0, REWARD]


def test_a_screen_out_payment_that_was_set_up_on_the_site_is_booked_once(prolific):
    prolific.post(3, budget=3000)
    person, before = prolific.person().accept().enter().consent(), prolific.books()
    study, submission = prolific.market.work_of(person.id)[-1]
    action = {"action": "FIXED_SCREEN_OUT_PAYMENT", "fixed_screen_out_reward": 30, "slots": 5}
    code = {"code": "OUT", "code_type": "FIXED_SCREENOUT", "actions": [action]}
    study.request["completion_codes"].append(code)
    submission.status = "SCREENED OUT"
    prolific.sync(), prolific.sync()
    entry, books = person.submission.entries.get(), prolific.books()
    assert entry.amount == 30 and entry.fee and books.balanced
    assert books.paid == books.committed - before.committed == entry.total
    assert "payment for a screen-out" in prolific.recruit("ledger")


def test_a_bonus_paid_on_the_site_is_not_paid_again(prolific):
    prolific.post(3, budget=3000)
    in_full, in_part, unpaid = (let_down(prolific) for _ in range(3))
    in_full.bonus_on_site(REWARD), in_part.bonus_on_site(150)
    said = prolific.recruit("pay", "--owed")
    assert [each.earned for each in (in_full, in_part, unpaid)] == [REWARD, 150, REWARD]
    assert f"Left out: Prolific shows that submission {in_part.submission.pk} has had $1.50" in said
    assert prolific.owed() == [in_part.id]
    assert prolific.books().paid == pytest.approx(prolific.market.books.spent, abs=1)
    assert "comes on top" in prolific.recruit("pay", in_part.submission.pk)
    assert in_part.earned == 150 + REWARD


def test_an_order_that_a_restored_backup_still_holds_is_not_sent_again(prolific):
    prolific.post(1, budget=2000)
    person = let_down(prolific)
    prolific.sync()
    prolific.script("/pay/", *[Fault.THROTTLED] * 5)
    assert payouts.pay(payouts.plan_owed(prolific.study, "pilot"), "ada").count("pending") == 1
    person.bonus_on_site(REWARD)  # The old site sent it after the backup was made.
    assert "was not sent" in " ".join(prolific.sync())
    assert (person.earned, person.submission.stage) == (REWARD, "paid")


def test_paying_all_who_are_owed_says_whom_it_skips(prolific):
    prolific.post(2, budget=2000)
    prolific.person().accept().enter().finish()
    prolific.sync()
    assert "may still submit" in Console().post("review/pilot/pay/owed/").text
    let_down(prolific)
    assert "Left out: The worker may still submit" in prolific.recruit("pay", "--owed")


@pytest.mark.parametrize("count", [100, 230])
def test_a_long_listing_is_read_to_its_end_without_links(prolific, count):
    prolific.post(1)
    (study,) = prolific.market.studies.values()
    study.submissions = [
        Submission(id=new_id(), participant=new_id(), started_at=0, status="RETURNED")
        for _ in range(count)
    ]
    rows = Client(prolific.recruitment).list_all("submissions/", study=study.id, page_size=100)
    assert len(rows) == count


def test_an_old_ledger_tab_downloads_no_other_batch(new_world):
    link, console = new_world("link"), Console()
    link.post(2, origin="pilot")
    addresses = []
    for name in ("first", "second"):
        link.arrive(name).finish()
        link.pay()
        addresses.append(soup_of(console.get("ledger/")).select_one("a[href*=listed]")["href"])
    old, new = (address[address.index("ledger/") :] for address in addresses)
    assert "second" in console.get(new).text
    answer = console.get(old)
    assert "has changed since" in answer.text and "Content-Disposition" not in answer


def test_erasure_keeps_a_block_and_deletes_uploads(new_world, settings, tmp_path, capsys):
    settings.EVALSITE_HOME = tmp_path
    (tmp_path / "uploads/abc/files").mkdir(parents=True)
    (tmp_path / "uploads/abc/files/export.csv").write_text("what they wrote")
    first = new_world("link")
    first.post(1, origin="pilot")
    person = first.arrive("spammer").finish()
    review.block(person.submission, "ada")
    with pytest.raises(CommandError, match=r"stay blocked.*uploaded"):
        call_command("erase", first.study.name, "spammer", "--unpaid")
    call_command("erase", first.study.name, "spammer", "--unpaid", "--yes")
    assert not list(tmp_path.glob("uploads/*/*"))
    second = new_world("link", name="second")
    second.post(1, origin="pilot")
    with pytest.raises(TurnedAway, match="not eligible"):
        second.arrive("spammer")
    review.block(person.submission, "ada", blocked=False)
    assert second.arrive("spammer").participation.is_active


def test_an_open_link_promises_the_reward_that_it_pays(new_world):
    link = new_world("link")
    link.post(1, origin="pilot")
    link.study.protocol_json = link.study.protocol_json.replace('"reward":"2.0"', '"reward":"5"')
    link.study.save()
    assert link.study.protocol.pay.reward == 5
    assert "pays $2.00" in Worker(link.arrive("early").participation).page()


@pytest.mark.parametrize("way", ["returns", "closes the tab", "leaves after writing again"])
def test_whoever_leaves_while_the_bot_is_down_is_owed(prolific, way):
    prolific.post(1, budget=2000)
    person = prolific.person().accept().enter()
    take_bot_down(worker := Worker(person.participation))
    if way == "returns":
        person.give_back()
    else:
        reset_all(prolific.study, "ada")
        run_owed_replies()
        if way == "leaves after writing again":
            worker.say("Are you back?")
            run_owed_replies()
        prolific.sandbox.advance(2 * HOUR)
        sweep_overdue()
    prolific.sync()
    assert prolific.owed() == ([] if way == "leaves after writing again" else [person.id])


@pytest.mark.parametrize("way", ["returns", "closes the tab"])
def test_whoever_leaves_the_waiting_room_while_the_bot_is_down_is_owed(prolific, way):
    prolific.post(2, budget=2000)
    first, person = (prolific.person().accept().enter().consent() for _ in range(2))
    take_bot_down(Worker(first.participation))
    assert Worker(person.participation).start().status == "waiting"
    if way == "returns":
        person.give_back()
    else:
        prolific.sandbox.advance(2 * HOUR)
        sweep_overdue()
    prolific.sync()
    assert person.id in prolific.owed() and person.participation.reason == "bot_failed"
