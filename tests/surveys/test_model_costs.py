"""Prices and `model_budget`, against a stand-in for a model that reports its tokens."""

import asyncio
import io
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from analysis.api import build_report, load
from chatbots.errors import UserError
from surveys.chat import replies, runner
from surveys.chat.bot_checks import check_study_bots
from surveys.chat.probes import pause_before_probe
from surveys.models import Breaker, Recruitment, ReplyJob, Usage
from surveys.models.model_costs import ModelCosts
from surveys.recruiting.proposal import propose
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.run import rehearse
from surveys.rehearsal.speakers import stock_lines
from surveys.sitting.entry import Refusal
from surveys.sitting.leaving import leave
from surveys.studies.lifecycle import save_study
from surveys.studies.materials import design_hash
from surveys.study_file.reading import parse_study_file
from tests.support.console import Console
from tests.support.fake_openai import FakeOpenAI
from tests.support.outage import run_background_round, trip
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study, study_text

pytestmark = pytest.mark.django_db
PRICE = {"input": 10, "output": 1000}  # With the next line, each reply costs 1.00 + 0.10.
TOKENS = {"prompt_tokens": 100_000, "completion_tokens": 100}
EMPTY = (200, {"choices": [{"message": {"content": ""}}], "usage": TOKENS})  # Paid for, in vain.


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setenv("EVALSITE_DETECTOR", "off")
    monkeypatch.setenv("EVALSITE_KEY_TEST", "dummy")
    with FakeOpenAI() as server:
        message = {"role": "assistant", "content": '{"engagingness": 4}'}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        server.outage = (200, {"model": "m", "choices": choices, "usage": TOKENS})
        yield server


@pytest.fixture
def model(server):
    return {"kind": "openai", "model": "m", "base_url": server.url, "price": PRICE}


def keys(model, budget=None, **more):
    pay = {"reward": 2} | ({"model_budget": budget} if budget else {})
    return {"bots": {"big": model}, "personas": "none", "pay": pay, **more}


def run(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()))
    return out.getvalue()


def seen_once(study):
    """As after the check that comes before every post."""
    Usage.record(study.pk, "big", Usage.Purpose.CHECK, TOKENS)
    return study


def test_a_study_pauses_within_its_budget_and_says_what_it_spent(site, model):
    study = seen_once(make_study(**keys(model, budget=10)))
    rehearsal = rehearse(study, 20, [site.url], habits=Habits(speaker=stock_lines), at_once=2)
    assert (rehearsal.finished, ModelCosts(study).spent) == (4, pytest.approx(9.9))
    assert "nobody new is admitted" in " ".join(rehearsal.summary())
    assert study.shown_status == "paused by its model budget"
    with pytest.raises(Refusal, match="paused"):
        Worker.entering(study, origin="live")
    console = Console()
    assert "$9.90 of $10.00" in console.text("ledger/")
    assert "one more sitting could cost $2.20" in console.text("")

    table = build_report(load(study.name)).tables["model_costs"]
    assert table[["cost_per_chat", "cost"]].to_numpy().tolist() == [pytest.approx([2.2, 8.8])]
    assert table["result"].notna().all()


def test_room_is_kept_for_those_under_way(model):
    study = seen_once(make_study(**keys(model, budget=6)))
    first, _ = (Worker.entering(study, origin="live").start() for _ in range(2))
    with pytest.raises(Refusal, match="paused"):
        Worker.entering(study, origin="live")
    assert study.shown_status == "open" and "kept for those" in run("study", "status", "trial")
    first.chat()
    assert Worker.entering(study, origin="live").status == "entered"


@pytest.mark.django_db(transaction=True)
def test_retries_stop_at_the_budget_and_take_nothing_from_the_others(server, model):
    study = seen_once(make_study(**keys(model, budget=7)))
    unlucky, other = (Worker.entering(study, origin="live").start() for _ in range(2))
    server.script(EMPTY, EMPTY)
    unlucky.say("hello there")
    run_background_round()
    assert (len(server.requests), unlucky.status) == (2, "failed")
    assert "model_budget" in ReplyJob.objects.get().errors[-1]
    server.script(EMPTY)
    for line in ("hello there", "tell me more"):
        other.say(line)
        run_background_round()
    assert other.state()["may_finish"] and ModelCosts(study).spent == pytest.approx(6.6)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("fault", "written"),
    [("drop", 200), (b'data: {"choices": [{"delta": {}}]}\n\n', 200), (504, 200), (500, 0)],
)
def test_a_call_that_is_cut_off_counts_at_its_limit(server, model, fault, written):
    study = make_study(**keys(model, budget=7))
    server.script(fault)
    Worker.entering(study, origin="live").start().say("hello there")
    run_background_round()
    assert sum(each.completion_tokens for each in study.usage.all()) == written + 100
    assert ModelCosts(study).spent == pytest.approx(1.1 + written / 1000, abs=0.01)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("budget", "status", "spent"), [(5, "chatting", 3.3), (4, "failed", 2.2)])
def test_a_call_that_a_stopped_server_left_counts(model, budget, status, spent):
    study = seen_once(make_study(**keys(model, budget=budget)))
    worker = Worker.entering(study, origin="live").start()
    worker.say("hello there")
    replies.renew([replies.claim(ReplyJob.objects.get().pk).job_id], timedelta(0))
    run_background_round()
    assert (worker.status, ModelCosts(study).spent) == (status, pytest.approx(spent))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("answers", "calls"), [([], 1), ([EMPTY], 2), ([429], 1)])
def test_a_restart_after_a_call_has_ended_adds_nothing(server, model, monkeypatch, answers, calls):
    """It comes during the typing delay, or during the pause before a retry."""
    study = seen_once(make_study(**keys(model, budget=5)))
    worker = Worker.entering(study, origin="live").start()
    worker.say("hello there")
    server.script(*answers)

    async def stop_when_idle():
        is_idle, write = asyncio.Event(), runner._write

        async def write_and_wait(draft):
            await write(draft)
            is_idle.set()
            await asyncio.Event().wait()

        with monkeypatch.context() as patch:
            patch.setattr(runner, "_write", write_and_wait)
            patch.setattr(runner, "pause_after", lambda *_: is_idle.set() or 600)
            await runner.tend_jobs()
            await is_idle.wait()
            await runner.hand_back_jobs()

    asyncio.run(stop_when_idle())
    assert ModelCosts(study).reserved == pytest.approx(2.2 if answers else 1.1)
    run_background_round()
    assert (len(server.requests), worker.state()["my_turn"]) == (len(answers) + 1, True)
    assert ModelCosts(study).spent == pytest.approx(1.1 + 1.1 * calls)


@pytest.mark.django_db(transaction=True)
def test_a_bot_without_a_price_is_retried_whatever_the_others_have_cost(server, model):
    free = {key: value for key, value in model.items() if key != "price"}
    study = make_study(**keys(model, budget=3, bots={"big": model, "free": free}))
    worker = Worker.entering(study, arm=study.arms.get(name="free")).start()
    assert ModelCosts(seen_once(study)).is_overdrawn
    server.script(EMPTY)
    worker.say("hello there")
    run_background_round()
    assert worker.status == "chatting" and worker.state()["my_turn"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("more", [{"side_by_side": True}, {"chat": {"first_speaker": "bot"}}])
def test_other_kinds_of_chat_are_retried_within_an_ample_budget(server, model, more):
    vote = [{"name": "vote", "type": "vote", "text": "Which?"}] * ("side_by_side" in more)
    more = more | {"bots": {"big": model, "other": model}, "questions": vote or [RATING]}
    study = make_study(**keys(model, budget=100, **more))
    worker = Worker.entering(study, origin="live").start()
    for line in ("hello there", "tell me more"):
        server.script(EMPTY)
        run_background_round()
        worker.say(line)
    run_background_round()
    assert worker.state()["may_finish"] and ModelCosts(study).reserved == 0
    assert ModelCosts(study).spent == pytest.approx(1.1 * len(server.requests))


def test_room_is_kept_for_a_reply_whose_worker_has_left(model):
    study = seen_once(make_study(**keys(model, budget=4)))
    worker = Worker.entering(study, origin="live").start()
    worker.say("hello there")
    job_id = replies.claim(ReplyJob.objects.get().pk).job_id
    with worker.participation.locked() as participation:
        leave(participation, "abandoned", "returned")
    assert not ModelCosts(study).admits_another
    replies.renew([job_id], timedelta(0))
    assert ModelCosts(study).admits_another


@pytest.mark.django_db(transaction=True)
def test_probes_stop_at_the_budget_while_a_worker_waits(server, model, monkeypatch):
    monkeypatch.setattr("surveys.chat.probes.FIRST_PAUSE", timedelta(0))
    study = seen_once(make_study(**keys(model, budget=5)))
    server.outage, worker = EMPTY, trip(study)
    for _ in range(5):
        run_background_round()
    assert (worker.status, ModelCosts(study).spent) == ("failed", pytest.approx(3.3))


def test_the_researchers_own_calls_keep_to_the_budget(server, model):
    study = seen_once(make_study(**keys(model, budget=2)))
    assert "raise `model_budget`" in next(check_study_bots(study)).fault
    console, saying = Console(), {"bot": f"arm:{study.arms.get().pk}", "text": "hello"}
    for page in (console.post("preview/"), console.post("/console/playground/say/", **saying)):
        assert "could pass the budget" in page.text
    assert not server.requests and not study.participations.exists()


def test_price_and_budget_can_change_in_a_frozen_study(model):
    study = seen_once(make_study(**keys(model, budget=4)))
    Worker.entering(study, origin="live")
    cheaper = keys(model | {"price": {"input": 1, "output": 0}}, budget=9)
    changed = save_study(parse_study_file(study_text(**cheaper), Path()), replace=True).study
    assert (changed.pk, design_hash(changed)) == (study.pk, design_hash(study))
    assert ModelCosts(changed).spent == pytest.approx(0.1)


@pytest.mark.django_db(transaction=True)
def test_a_failing_bot_is_not_probed_once_the_budget_is_used_up(model):
    study = seen_once(make_study(**keys(model, budget=4)))
    Recruitment.objects.create(study=study, via="link", origin="live", status="open", wanted=5)
    with trip(study).participation.locked() as participation:
        leave(participation, "failed", "bot_failed")
    assert pause_before_probe(Breaker.objects.get()) is not None
    seen_once(study)
    assert pause_before_probe(Breaker.objects.get()) is None


def test_the_judge_and_selfchat_stop_at_the_budget(model, tmp_path):
    study = make_study(**keys(ECHO, budget=8, judge=model | {"max_tokens": 100, "retries": 2}))
    for _ in range(5):
        Worker.entering(study, origin="live").complete()
    with pytest.raises(CommandError, match=r"cost \$2.20 of \$8.00(.|\n)*other 3"):
        run("judge", "trial", "--yes")
    other = seen_once(make_study(**keys(model, budget=21, name="other", personas="builtin")))
    with pytest.raises(CommandError, match=r"cost \$9.90 of \$21.00(.|\n)*Wrote 2"):
        run("selfchat", other.name, "--yes", "--out", tmp_path / "chats.jsonl")


def test_a_plan_counts_the_models_beside_the_workers(model):
    study = make_study(**keys(model))
    for rating in (1, 2, 4, 5):
        worker = Worker.entering(study).complete(engagingness=rating)
        chat = {"origin": "pilot", "dialogue": worker.participation.seats.get().dialogue}
        study.usage.create(bot="big", purpose="reply", **TOKENS, **chat)
    said = run("plan", "--pilot", "trial", "--difference", 1)
    assert "at 3.10 a dialogue" in said and "$2.00 for the worker and $1.10 for the models" in said


def test_posting_a_link_without_a_cap_names_the_worst_case(model):
    billed = model | {"api_key_env": "EVALSITE_KEY_TEST"}
    unpriced = {key: value for key, value in billed.items() if key != "price"}
    studies = {"priced": keys(billed), "unpriced": keys(unpriced), "capped": keys(billed, 5)}
    said = {
        name: " ".join(propose(make_study(**each, name=name), "link", 10).warnings)
        for name, each in studies.items()
    }
    assert "10 sittings can cost $4." in said["priced"] and " tokens" in said["unpriced"]
    assert "Nothing limits" not in said["capped"]
    with pytest.raises(UserError, match="cannot count big"):
        make_study(**keys(unpriced, 5))
