"""A stopping rule, from the looks that it takes to the places that come off offer."""

import io
import random
from itertools import cycle

import pytest
from django.core.management import CommandError, call_command

from analysis.api import build_report, load
from chatbots.errors import UserError
from evalsite.stopping import tend_stopping_rules
from surveys.models import Answer, Look, Trial
from surveys.payments import review
from surveys.recruiting.offer import aim_of
from surveys.recruiting.sync import sync_changed
from surveys.sitting.entry import Refusal
from surveys.studies import create_study
from surveys.studies.materials import design_hash
from surveys.study_file.reading import parse_study_file
from tests.analysis.test_prose import check_form
from tests.support.console import Console, soup_of
from tests.support.sitting import Worker, present_seat
from tests.support.studies import ECHO, make_study, study_text
from tests.surveys.recruiting.world import PLACE_COST, REWARD

RULE = {
    "bots": {"good": ECHO, "noisy": ECHO, "base": ECHO},
    "dialogues_per_bot": 12,
    "analysis": {"primary": "engagingness", "baseline": "base"},
    "stopping": {"smallest_difference": 1, "looks": 3},
}
RATINGS = {"good": [5, 5, 5, 4], "noisy": [1, 5, 1, 4], "base": [2, 2, 2, 1]}


def first_screen():
    opening = build_report(load("trial")).opening
    return " ".join([opening.headline, *opening.sentences, *opening.context])


def rate(world, count, ratings=RATINGS):
    """Each bot's ratings go round its list."""
    for _ in range(count):
        person = world.person().accept().enter().finish().submit()
        seat = present_seat(person.participation)
        own = ratings[seat.dialogue.arm.name]
        value = own[Answer.objects.filter(seat__dialogue__arm=seat.dialogue.arm).count() % len(own)]
        Answer.objects.create(
            participation=person.participation, seat=seat, question="engagingness", value=value
        )
    tend_stopping_rules()


@pytest.mark.parametrize("via", ["mturk", "prolific"])
def test_bots_stop_one_by_one_and_those_under_way_are_paid(new_world, via):
    world = new_world(via, **RULE)
    world.post()
    rate(world, 11)
    assert not Look.objects.exists()
    rate(world, 1)
    assert Look.objects.get().stopped_bots == ["good"]
    assert "no more workers: good" in Console().text()

    rate(world, 6, RATINGS | {"noisy": [5]})
    assert world.study.dialogues.filter(arm__name="good").count() == 4
    late = world.person().accept().enter().consent()
    rate(world, 2, RATINGS | {"noisy": [5]})
    assert world.study.has_ended_by_rule(world.origin) and world.on_offer() == 15
    sync_changed()
    assert world.on_offer() == 0
    assert aim_of(world.recruitment).reason == "the stopping rule has ended the study"
    with pytest.raises(UserError, match="stopping rule has ended"):
        world.post(5)

    assert late.finish().submit().participation.status == "finished"
    world.sync()
    world.pay()
    assert late.earned == REWARD and world.books().committed == 21 * PLACE_COST[via]
    opening = first_screen()
    assert "at look 1 of 3" in opening and "at look 2 of 3" in opening
    assert f"${21 * PLACE_COST[via] / 100:.2f} with any fees" in opening


def test_a_late_look_finds_the_same_and_a_stored_one_is_never_recomputed(new_world, monkeypatch):
    world = new_world("prolific", **RULE)
    world.post()
    with monkeypatch.context() as down:
        down.setattr("evalsite.stopping.take_looks", lambda *_: None)
        rate(world, 12)
        rate(world, 3, dict.fromkeys(RATINGS, (3,)))
    world.sandbox.advance(60)
    tend_stopping_rules()
    stored = Look.objects.get().decisions
    assert [(each["n"], each["difference"]) for each in stored] == [(8, 3), (8, 1)]

    review.exclude(Trial.objects.first().dialogues()[0], "Off topic", "ada")
    tend_stopping_rules()
    assert Look.objects.get().decisions == stored
    assert list(build_report(load("trial")).tables["primary"]["difference"]) == [3, 1]


def test_quotas_cannot_change_once_a_live_look_is_taken(db, tmp_path):
    study, rng = make_study(**RULE), random.Random(0)
    for _ in range(12):
        Worker.entering(study, origin="live").complete(engagingness=rng.randint(1, 5))
    tend_stopping_rules()
    raised = parse_study_file(study_text(**RULE | {"dialogues_per_bot": 24}), tmp_path)
    with pytest.raises(UserError, match="only for the quotas that it began with"):
        create_study(raised, replace=True)


def test_a_rehearsal_with_a_planted_difference_ends_by_itself(site, tmp_path):
    keys = {"bots": {"good": ECHO, "base": ECHO}, "dialogues_per_bot": 30, "personas": "none"}
    chat = {"min_turns": 1, "max_turns": 1}
    make_study(**RULE | keys, chat=chat, pay={"reward": 1})
    said = io.StringIO()
    call_command("rehearse", "trial", "--workers", 60, "--plant", "good=3", stdout=said)
    assert "The stopping rule has ended the study" in said.getvalue()
    assert Trial.objects.count() < 30
    opening = first_screen()
    assert opening.startswith("good was rated higher")
    assert all(part in opening for part in ("95% CI", "at look 1 of 3", "would have cost $"))
    with pytest.raises(CommandError, match="Clone the study to rehearse again"):
        call_command("rehearse", "trial")


def test_the_preregistration_and_the_report_carry_the_same_hash(db, tmp_path):
    study = make_study(
        **RULE,
        title="A ``` fence",
        contrasts=[{"name": "<b>*x*", "first": "good", "second": "noisy"}],
    )
    for name in ("plan.md", "plan.html"):
        call_command("study", "preregister", "trial", "--out", tmp_path / name)
    page, digest = (tmp_path / "plan.html").read_text(), design_hash(study)
    assert "<li>&lt;b&gt;*x*: good against noisy</li>" in page and page.count("<pre>") == 1
    for part in ("No live worker has entered", "against base", "3 equally spaced looks", digest):
        assert part in page and part in (tmp_path / "plan.md").read_text()
    with pytest.raises(CommandError, match="exists already"):
        call_command("study", "preregister", "trial", "--out", tmp_path / "plan.md")

    repriced = parse_study_file(study.source + "\n[pay]\nreward = 2", tmp_path)
    Worker.entering(create_study(repriced, replace=True), origin="live").complete()
    assert f"design begins {digest[:16]}" in build_report(load("trial")).html()


def test_the_search_for_the_best_drops_bots_and_then_closes_the_study(db):
    rule = {"goal": "best", "smallest_difference": 1}
    keys = {"dialogues_per_bot": 50, "analysis": {"primary": "engagingness"}, "stopping": rule}
    study = make_study(**RULE | keys, chat={"min_turns": 1}, personas="none")
    ratings = {"good": cycle([5, 4]), "noisy": cycle([5, 3, 4, 5]), "base": cycle([1, 2])}

    def finish(worker):
        worker.chat().answer(engagingness=next(ratings[worker.seat.dialogue.arm.name]))
        tend_stopping_rules()

    while not Look.objects.exists():
        finish(Worker.entering(study, origin="live").start())
    console = Console()
    overview = console.text()
    assert "2 of 3 bots are running: good, noisy" in overview and "Pause study" in overview
    assert "base Out since look 1, when it was 3.00 behind good" in overview

    late = Worker.entering(study, origin="live").start()
    while not study.has_ended_by_rule("live"):
        finish(Worker.entering(study, origin="live").start())
    finish(late)
    assert late.status == "finished" and study.dialogues.filter(arm__name="base").count() == 10
    with pytest.raises(Refusal, match="This study has closed"):
        Worker.entering(study, origin="live")
    assert "good The winner" in console.text() and "Pause" not in console.text()
    assert "Post places" not in console.text("recruiting/")
    assert first_screen().startswith("good is the winner on engagingness.")

    form = soup_of(console.get("plan/")).select_one("form.card")
    fields = {each["name"]: each.get("value", "") for each in form.select("input")}
    fields |= {
        each["name"]: each.select_one("[selected]")["value"] for each in form.select("select")
    }
    address = form["hx-get"]
    assert "one of 3 bots that is within 1 of the best" in console.text(address, **fields)


def test_no_new_sitting_needs_a_dropped_bot(db):
    rule = {"goal": "best", "smallest_difference": 1}
    keys = {"dialogues_per_bot": 50, "analysis": {"primary": "engagingness"}, "stopping": rule}
    keys = RULE | keys | {"chat": {"min_turns": 1}, "personas": "none", "returning_workers": True}
    with pytest.raises(UserError, match="set dialogues_per_sitting to 1 or 2"):
        make_study(**keys, dialogues_per_sitting=3)
    study = make_study(**keys)
    Look.objects.create(
        study=study,
        origin="live",
        number=1,
        data_until=study.created_at,
        decisions=[{"outcome": "open", "first": [bot], "second": []} for bot in ("good", "noisy")],
        stopped_bots=["base"],
    )
    regular = {"origin": "live", "worker_id": "regular", "has_place": True}
    for job in "12":
        Worker.entering(study, session_id=job, **regular).complete()
    assert set(study.dialogues.values_list("arm__name", flat=True)) == {"good", "noisy"}
    with pytest.raises(Refusal, match="every partner that this study still needs"):
        Worker.entering(study, session_id="3", **regular)


@pytest.mark.parametrize("goal", ["compare", "best"])
def test_a_look_at_a_measure_adjusts_for_the_answer_before(db, goal):
    """People differ by 80 points and the chat adds 10, which only the adjustment can show."""
    support = {"name": "support", "type": "slider", "text": "Support?", "when": "both"}
    study = make_study(
        bots={"control": "none", "a": ECHO},
        questions=[support],
        chat={"min_turns": 1},
        dialogues_per_bot=30,
        analysis={"primary": "support"},
        stopping={"goal": goal, "smallest_difference": 30 if goal == "best" else 8, "looks": 2},
    )
    for n in range(30):
        worker, before = Worker.entering(study, origin="live"), n * 37 % 80
        worker.post(consent="yes")
        worker.answer(support=before)
        worker.post()
        has_chat = worker.status == "chatting"
        (worker.chat() if has_chat else worker).answer(support=before + 10 * has_chat + n % 3)
    tend_stopping_rules()
    report, look = build_report(load("trial")), Look.objects.get()
    decision = next(each for each in look.decisions if each["first"] == ["a"])
    [effect] = report.tables["effects"]["effect"]
    assert look.ends_study and decision["difference"] == pytest.approx(effect)
    assert effect == pytest.approx(10, abs=1)
    assert decision["outcome"] == {"compare": "different", "best": "best"}[goal]
    assert ("a is the winner" in check_form(report)) == (goal == "best")

    planned = io.StringIO()
    call_command("plan", difference=5, pilot="trial", stdout=planned)
    assert "a correlation of 0.99" in planned.getvalue()
