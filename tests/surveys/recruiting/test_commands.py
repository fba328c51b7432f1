import socket
from contextlib import suppress

import pytest
from django.core.management import CommandError

from surveys.marketplaces.prolific import client
from surveys.models import LedgerEntry
from surveys.sandbox.faults import Fault
from surveys.urls import socket_patterns
from tests.support.fake_openai import FakeOpenAI
from tests.support.faults import ScriptedFaults
from tests.support.sitting import Worker
from tests.surveys.recruiting.world import PLACE_COST


@pytest.fixture
def live(prolific, monkeypatch):
    """The stand-in, in the place of the real Prolific."""
    monkeypatch.setattr(client, "API_HOST", prolific.sandbox_url)
    monkeypatch.setattr("surveys.marketplaces.prolific.recruiter.APP_HOST", prolific.sandbox_url)
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "token")
    monkeypatch.setenv("EVALSITE_PROLIFIC_ENDPOINT", "live")
    return prolific


@pytest.mark.parametrize("via", ["mturk", "prolific"])
def test_ninety_dialogues_from_post_to_balanced_books_on_a_faulty_marketplace(new_world, via):
    faults = ScriptedFaults(0.3, seed=3)
    world = new_world(via, faults=faults, dialogues_per_bot=45)

    def insist(*command):
        for _ in range(5):
            with suppress(CommandError):
                return world.recruit(*command)
        pytest.fail(f"{command} kept failing")

    with suppress(CommandError):
        world.recruit("post", "--via", via, "--no-preflight")
    insist("sync")
    people = [world.person().accept().enter().finish().submit() for _ in range(90)]
    insist("sync")
    insist("pay")
    report = insist("sync")

    assert [person.earned for person in people] == [200] * 90
    assert world.books().paid == world.market.books.spent == 90 * PLACE_COST[via]
    assert world.on_offer() == 0
    assert "90 usable sittings of 90" in report and "The books balance." in report
    assert set(faults.injected) == set(Fault)


def test_real_money_needs_a_yes_to_its_total(live, monkeypatch):
    post = ("post", "--via", "prolific", "--places", 3, "--no-preflight")
    assert "dry run" in live.recruit(*post, "--dry-run", "--yes")
    with pytest.raises(CommandError, match=r"This spends \$8.01.*--yes"):
        live.recruit(*post)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    questions, answers = [], iter(["y", "yes"])
    monkeypatch.setattr("builtins.input", lambda text: questions.append(text) or next(answers))
    with pytest.raises(CommandError, match="Nothing was spent"):
        live.recruit(*post)
    assert not live.market.studies and not LedgerEntry.objects.exists()
    live.recruit(*post)
    assert (live.on_offer(), questions[1]) == (3, "Spend $8.01? Type yes to confirm: ")


def test_dry_runs_spend_nothing(live):
    live.recruit("post", "--via=prolific", "--places=2", "--budget=20", "--no-preflight", "--yes")
    (person,) = live.done()
    live.person().accept().submit_without_working()
    number = person.submission.pk
    assert "add 1 place for $2.67" in live.recruit("sync", "--dry-run")
    for command in (["pay"], ["bonus", number, "--amount=1", "--reason=Thanks"]):
        assert "dry run" in live.recruit(*command, "--dry-run")
        with pytest.raises(CommandError, match="--yes"):
            live.recruit(*command)
    assert (live.market.books.spent, live.on_offer()) == (0, 0)


def test_review_shows_the_transcript_answers_and_flags_but_no_platform_id(mturk):
    mturk.post(1)
    person = mturk.person().accept().enter()
    Worker(person.participation).start().chat(["the same thing again"]).answer(engagingness=4)
    person.participation.flags.create(kind="fast_typing", detail="Typed \x1b[2J[bold] fast")
    person.submit()
    number = person.submission.pk
    shown = [mturk.recruit("review"), mturk.recruit("review", number)]
    assert all("Typed  [2J[bold] fast" in each for each in shown)
    assert "Worker: the same thing again" in shown[1] and "engagingness: 4" in shown[1]
    mturk.recruit("exclude", number, "--reason", "Repetitive")
    mturk.recruit("reject", number, "--reason", "One line, over and over.")
    shown += [mturk.recruit(action) for action in ("log", "ledger", "status")]
    assert "excluded dialogue" in shown[2] and "rejected it (other): One line" in shown[2]
    assert "evalsite" in shown[4].splitlines()[0]  # It names the database.
    assert not any(person.id in each for each in shown)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["pay"], "Start one with `recruit post trial"),
        (["review", 7], "has no submission 7"),
        (["post", "--via=mturk", "--places=0"], "Ask for 1 to"),
        (["post", "--via=mturk", "--budget=1,50"], "not an amount of money"),
        (["post", "--via=mturk", "--endpoint=manual"], "Use local or sandbox or live"),
        (["post", "--via=mturk", "--origin=live"], "never give live data"),
        (["post", "--via=link", "--site-url=example.org"], "is not an address"),
    ],
)
def test_a_mistake_names_its_cure(mturk, command, words):
    with pytest.raises(CommandError, match=words):
        mturk.recruit(*command)


def test_a_sandbox_that_is_not_running_is_named(world):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(CommandError, match="Start it with `evalsite sandbox`"):
            world.recruit("post", "--via", world.via, "--sandbox-url", url)


def test_preflight_tries_the_pages_the_socket_and_every_bot(site, live, monkeypatch):
    told = live.recruit("post", "--via=link", "--dry-run")
    for subject in (f"Pages at {site.url}", "WebSocket", "Bot a", "Bot b"):
        assert f"ok       {subject}\n" in told
    assert "warning  Public HTTPS address" in told
    with pytest.raises(CommandError, match="nothing was posted"):
        live.recruit("post", "--via=prolific", "--yes")
    assert not live.market.studies
    monkeypatch.setattr("surveys.recruiting.preflight.fingerprint", lambda: "of another site")
    assert "Another installation" in live.recruit("post", "--via=link", "--dry-run")


def test_preflight_notices_a_socket_that_does_not_connect(site, live, monkeypatch):
    async def refuse(scope, receive, send):
        await send({"type": "websocket.close"})

    monkeypatch.setattr(socket_patterns[0], "callback", refuse)
    assert "WebSocket: It does not connect" in live.recruit("post", "--via=link", "--dry-run")


def test_a_bot_that_does_not_reply_stops_even_a_sandbox_post(new_world):
    with FakeOpenAI() as server:
        server.script(400)
        bot = {"kind": "openai", "base_url": server.url, "model": "m"}
        world = new_world("mturk", bots={"mine": bot})
        with pytest.raises(CommandError, match="nothing was posted"):
            world.recruit("post", "--via=mturk", "--site-url", server.url.removesuffix("/v1"))
    assert not world.market.hits
