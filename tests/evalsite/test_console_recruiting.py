"""Posting, reviewing and paying in the console."""

import asyncio

import pytest

from surveys.entry.admission import admit
from surveys.marketplaces.interface import BadArrival
from surveys.models import Flag, LedgerEntry, Recruitment, Submission
from surveys.payments.standing import submissions
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.routes import SandboxRoute
from surveys.rehearsal.worker import SimulatedWorker
from surveys.sandbox.server import SandboxServer
from tests.support.console import Console, soup_of, table_of, text_of
from tests.support.fake_openai import FakeOpenAI
from tests.support.sitting import Worker
from tests.support.studies import make_study

POST = "recruiting/post/"
LINK = {"way": "link manual live", "places": 3}
KEYS = {
    "personas": "none",
    "pay": {"reward": 2.5},
    "recruiting": {"link": {"entries_per_address": 3}},
    "quality": {"min_seconds_per_question": 0, "max_characters_per_second": 0},
}


@pytest.fixture
def three_to_review(db):
    """Three workers came by link and finished. The last is flagged."""
    link = post(propose(make_study(**KEYS), "link", 3), "researcher")
    workers = [
        Worker(admit(link, {"worker": f"w{n}"}, f"127.0.0.{n}")).complete() for n in range(3)
    ]
    Flag.objects.create(participation=workers[2].participation, kind="pasted", detail="Pasted all")
    return list(Submission.objects.all())


def stages():
    study = Recruitment.objects.get().study
    return [each.stage for each in submissions(study, "live").order_by("pk")]


def test_real_money_is_spent_only_once_its_total_is_confirmed(site):
    make_study(**KEYS)
    console = Console()
    dry_run = console.post(POST, **LINK)
    token = soup_of(dry_run).select_one("[name=confirm]")["value"]
    assert "Spend $7.50 of real money" in text_of(dry_run) and "ok WebSocket" in text_of(dry_run)
    assert "Tick the box" in console.post(POST, confirm=token, **LINK).text
    for change in ({"places": 30}, {"way": "link manual pilot"}):
        assert "have changed" in console.post(POST, confirm=token, real="on", **LINK | change).text
    assert not Recruitment.objects.exists()

    for _ in range(2):
        console.post(POST, confirm=token, real="on", **LINK)

    link = Recruitment.objects.get()
    assert (link.origin, link.wanted) == ("live", 3)
    assert link.entry_url in console.text("recruiting/")
    assert "researcher posted 3 places" in console.text("ledger/")


def test_a_bot_that_is_down_blocks_the_post(site):
    with FakeOpenAI() as server:
        make_study(bots={"mine": {"kind": "openai", "model": "m", "base_url": server.url}})
        console = Console()
        token = soup_of(console.post(POST, **LINK)).select_one("[name=confirm]")["value"]
        server.script(401)
        assert "Nothing can be posted" in console.post(POST, confirm=token, real="on", **LINK).text
    assert not Recruitment.objects.exists()


def test_a_marketplace_is_run_from_post_to_balanced_books(site, monkeypatch):
    study, console = make_study(**KEYS), Console()
    with SandboxServer() as sandbox:
        monkeypatch.setenv("EVALSITE_SANDBOX_URL", sandbox.url)
        console.confirm(POST, way="prolific local pilot", places=2, draft="on")
        steer = f"recruiting/{Recruitment.objects.get().pk}/"
        assert "Publish" in console.text("recruiting/")
        console.post(steer, action="resume")
        route = SandboxRoute(sandbox.url, "prolific")
        worker = SimulatedWorker(study.protocol, route, [site.url], Habits(), name="one", seed=0)
        assert asyncio.run(worker.run()).handed_back
        console.post(steer, action="sync")
        assert table_of(console.get("review/"))[0][1:4] == ["to review", "finished", "submitted"]

        console.confirm("review/pilot/pay/unflagged/")
        console.post(steer, action="stop")

    assert "the books balance" in console.text("ledger/")
    assert Submission.objects.get().status == "approved"
    assert "is stopped" in console.text("recruiting/")


def test_approving_the_unflagged_leaves_the_flagged_in_the_queue(three_to_review):
    console = Console()
    assert "Pasted all" in table_of(console.get("review/"))[0]
    assert "Total $5.00" in text_of(console.post("review/live/pay/unflagged/"))
    assert stages() == ["review"] * 3
    console.confirm("review/live/pay/unflagged/")
    assert stages() == ["paying", "paying", "review"]


def test_a_submission_shows_its_chat_and_is_rejected_only_with_a_reason(three_to_review):
    console, flagged = Console(), three_to_review[2]
    page = console.text(f"review/{flagged.pk}/")
    for part in ("Pasted all", "hello there", "Engagingness 1", "Approve and pay $2.50"):
        assert part in page
    reject = f"review/{flagged.pk}/reject/"
    assert "Give a reason" in console.post(reject, category="low_effort", reason=" ").text
    onward = console.post(reject, category="low_effort", reason="All pasted.")["HX-Redirect"]
    assert onward.endswith(f"review/{three_to_review[0].pk}/")
    assert stages() == ["review", "review", "rejected"]
    assert "researcher rejected it (low_effort): All pasted." in console.text(
        f"review/{flagged.pk}/"
    )


def test_a_completion_code_finds_its_submission(three_to_review):
    wanted = three_to_review[1]
    (row,) = table_of(Console().get("review/", q=f" {wanted.code.lower()} "))
    assert wanted.rater in row[0]


def test_a_bonus_needs_room_in_the_budget_and_is_given_once(three_to_review):
    console, bonus = Console(), {"amount": "$9", "reason": "Careful work"}
    address = f"review/{three_to_review[0].pk}/bonus/"
    assert "the budget is" in console.confirm(address, **bonus).text
    assert "not an amount" in console.post("recruiting/live/budget/", budget="1,000").text
    console.post("recruiting/live/budget/", budget="100")
    console.confirm(address, **bonus)
    assert "has had this bonus" in console.post(address, **bonus).text
    assert LedgerEntry.objects.get(kind="bonus").amount == 900


def test_settling_a_list_covers_only_the_payments_that_it_held(three_to_review):
    console = Console()
    console.confirm("review/live/pay/unflagged/")
    page = soup_of(console.get("ledger/"))
    console.confirm(f"review/{three_to_review[2].pk}/approve/")

    rows = console.get(page.select_one("a[href*='.csv?']")["href"]).text.splitlines()
    console.post(page.select_one("form[action*=listed]")["action"])

    assert [row.split(",")[2] for row in rows[1:]] == ["w0", "w1"]
    assert stages() == ["paid", "paid", "paying"]


def test_a_payment_of_unknown_outcome_waits_for_a_person(three_to_review):
    console = Console()
    console.confirm(f"review/{three_to_review[0].pk}/bonus/", amount="0.5", reason="Thanks")
    LedgerEntry.objects.filter(kind="bonus").update(status="unknown")
    assert "1 payment waits for you" in console.text("recruiting/")
    form = soup_of(console.get("ledger/")).select_one("form.decision")
    assert "Look it up" in form.text
    console.post(form["action"], verdict="paid")
    assert LedgerEntry.objects.get(kind="bonus").note == "Settled by researcher as paid."


def test_a_blocked_worker_is_kept_out_of_the_next_study_until_unblocked(three_to_review):
    console, page = Console(), f"review/{three_to_review[0].pk}/"
    later = post(propose(make_study(name="later", **KEYS), "link", 3), "researcher")
    console.post(f"{page}block/")
    assert "Unblock this worker" in console.text(page)
    with pytest.raises(BadArrival, match="not eligible"):
        admit(later, {"worker": "w0"}, "127.0.0.1")
    console.post(f"{page}unblock/")
    assert admit(later, {"worker": "w0"}, "127.0.0.1").study == later.study
