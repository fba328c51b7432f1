"""Prices and `model_budget`, against a stand-in for a model that reports its tokens."""

import io
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from analysis.api import build_report, load
from chatbots.errors import UserError
from surveys.chat.probes import pause_before_probe
from surveys.models import Breaker, Recruitment, Usage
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
from tests.support.outage import trip
from tests.support.sitting import Worker
from tests.support.studies import ECHO, make_study, study_text

pytestmark = pytest.mark.django_db
PRICE = {"input": 10, "output": 1000}  # With the next line, each reply costs 1.00 + 0.10.
TOKENS = {"prompt_tokens": 100_000, "completion_tokens": 100}


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("EVALSITE_DETECTOR", "off")
    monkeypatch.setenv("EVALSITE_KEY_TEST", "dummy")
    with FakeOpenAI() as server:
        message = {"role": "assistant", "content": '{"engagingness": 4}'}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        server.outage = (200, {"model": "m", "choices": choices, "usage": TOKENS})
        yield {"kind": "openai", "model": "m", "base_url": server.url, "price": PRICE}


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
    study = make_study(**keys(ECHO, budget=4, judge=model | {"max_tokens": 100}))
    for _ in range(5):
        Worker.entering(study, origin="live").complete()
    with pytest.raises(CommandError, match=r"cost \$2.20 of \$4.00(.|\n)*other 3"):
        run("judge", "trial", "--yes")
    other = seen_once(make_study(**keys(model, budget=12, name="other", personas="builtin")))
    with pytest.raises(CommandError, match=r"cost \$9.90 of \$12.00(.|\n)*Wrote 2"):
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
