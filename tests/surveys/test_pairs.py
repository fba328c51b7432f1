import itertools
from collections import Counter

import pytest
from django.utils import timezone

from analysis.api import build_report, load
from analysis.results.looks import take_due_looks
from surveys.chat import replies, room
from surveys.chat.frames import Rate
from surveys.chat.rules import MessageRefused
from surveys.models import Answer, Dialogue, Message, ReplyJob, Trial
from surveys.payments import review
from surveys.sitting.demand import sittings_needed
from surveys.sitting.entry import Refusal
from surveys.sitting.leaving import give_up_on_reply
from surveys.sitting.looks import describe_stopping, due_look
from surveys.studies.erasure import erase, find_person
from tests.support.console import Console
from tests.support.sitting import Worker, compute_reply, run_owed_replies
from tests.support.studies import ECHO, RATING, make_study

pytestmark = pytest.mark.django_db
VOTE = {"type": "vote"}


def arena(bots="ab", questions=(VOTE,), **keys):
    chat = {"min_turns": 1, "max_turns": 2}
    bots = {f"bot-{name}": ECHO for name in bots}
    return make_study(side_by_side=True, bots=bots, questions=list(questions), chat=chat, **keys)


def pairs_shown():
    return Counter(
        tuple(d.arm.name[-1] for d in trial.dialogues()) for trial in Trial.objects.all()
    )


def test_in_30_sittings_of_six_bots_every_pair_meets_once_on_each_side():
    study = arena("abcdef", dialogues_per_bot=10)
    assert sittings_needed(study, "pilot") == 30
    for _ in range(30):
        Worker.entering(study).start()
    assert pairs_shown() == Counter(itertools.permutations("abcdef", 2))
    with pytest.raises(Refusal, match="places in this study are taken"):
        Worker.entering(study)


def test_with_a_baseline_every_pair_holds_it():
    study = arena("abc", dialogues_per_bot=4, analysis={"baseline": "bot-b"})
    assert sittings_needed(study, "pilot") == study.protocol.quota("bot-b") == 8
    for _ in range(8):
        Worker.entering(study).start()
    assert pairs_shown() == dict.fromkeys(map(tuple, ["ab", "ba", "cb", "bc"]), 2)


def test_neither_reply_shows_before_the_other_and_a_repeat_is_stored_once():
    worker = Worker.entering(arena()).start()
    for _ in range(2):
        room.say(worker.place, 0, "hello there", None)
    assert Message.objects.count() == 2
    task = replies.claim(replies.unclaimed_jobs(None)[0])
    replies.deliver(task, compute_reply(task), Message.objects.first().created_at)
    assert len(worker.state()["messages"]) == 1 and not worker.state()["my_turn"]
    run_owed_replies()
    state = worker.state()
    assert [each["text"] for each in state["messages"][1]["replies"]] == [
        "You said: hello there"
    ] * 2
    assert "bot-" not in str(state) + worker.page()


def test_a_vote_after_each_turn_is_required_and_other_questions_are_asked_for_each_side():
    study = arena(questions=[VOTE | {"about": "turn", "tie": False}, RATING])
    worker = Worker.entering(study).start()
    worker.say("hello there")
    run_owed_replies()
    with pytest.raises(MessageRefused, match="under the two replies"):
        worker.say("and again")
    with pytest.raises(MessageRefused, match="not open"):
        room.store_answer(worker.place, Rate(type="rate", position=1, question="vote", value="tie"))
    room.store_answer(worker.place, Rate(type="rate", position=1, question="vote", value="b"))
    room.finish_chat(worker.place)
    assert "not been sent yet" in worker.post(**{"a-engagingness": 2}).text
    worker.post(**{"a-engagingness": 2, "b-engagingness": 5})
    a, b = (each.arm.name for each in Trial.objects.get().dialogues())
    tables = build_report(load("trial")).tables
    assert dict(tables["table3"][["bot", "engagingness_mean"]].values) == {a: 2, b: 5}
    assert Answer.objects.get(question="vote").turn == 1


def test_a_pair_is_reviewed_excluded_and_erased_as_one():
    study = arena(dialogues_per_bot=1)
    Worker.entering(study, worker_id="w1").complete(vote="b")
    first, second = Dialogue.objects.order_by("pk")
    console = Console()
    page = console.text(f"dialogues/{second.pk}/")
    assert f"was B, beside dialogue {first.pk}" in page and "B is better" in page
    assert sittings_needed(study, "pilot") == 0

    console.post(
        f"trials/{Trial.objects.showing(second).get().pk}/exclusion/",
        action="exclude",
        reason="said Marmalade",
    )
    assert f"Dialogues {first.pk} and {second.pk} are excluded" in console.text("dialogues/")
    assert Trial.objects.showing(first).get().excluded_reason == "said Marmalade"
    assert sittings_needed(study, "pilot") == 1
    erase(find_person(study, "w1"), "ada")
    assert not Message.objects.exists() and not Answer.objects.exists()
    assert not study.actions.filter(text__contains="Marmalade").exists()
    with pytest.raises(Exception, match="was erased"):
        review.include(first, "ada")


def test_the_report_blames_only_the_bot_that_failed():
    study = arena()
    Worker.entering(study).complete()
    Worker.entering(study).start().say("hello there")
    job = ReplyJob.objects.get(status="owed", dialogue__arm__name="bot-a")
    give_up_on_reply(job.pk, "It is down.")
    reasons = build_report(load("trial")).tables["reasons"].query("outcome == 'Dropped out'")
    blamed = dict(reasons[["bot", "reason"]].values)
    assert blamed == {"bot-a": "bot failed", "bot-b": "other bot failed"}


def test_a_look_does_not_wait_for_the_baselines_pairs_with_a_bot_that_has_stopped():
    rule = {"smallest_difference": 1, "looks": 3}
    plan = {"primary": "vote", "baseline": "bot-a"}
    study = arena("abc", dialogues_per_bot=6, analysis=plan, stopping=rule)
    for _ in range(4):
        Worker.entering(study).complete()
    outcomes = {"bot-b": "open", "bot-c": "different"}
    study.looks.create(
        origin="pilot",
        number=1,
        data_until=due_look(study, "pilot").data_until,
        decisions=[{"first": [b], "second": ["bot-a"], "outcome": o} for b, o in outcomes.items()],
        stopped_bots=["bot-c"],
    )
    assert describe_stopping(study, "pilot").endswith("each running bot has 4 done.")
    for _ in range(2):
        assert due_look(study, "pilot") is None
        Worker.entering(study).complete()
    assert due_look(study, "pilot").number == 2


def test_the_report_counts_a_baselines_quota_and_says_early_only_of_an_early_look():
    def answer(name, last_look):
        rule, plan = (
            {"smallest_difference": 1, "looks": 2},
            {"primary": "vote", "baseline": "bot-a"},
        )
        study = arena("abc", name=name, dialogues_per_bot=4, analysis=plan, stopping=rule)
        for vote in "aabb":
            Worker.entering(study).complete(vote=vote)
        take_due_looks(study, "pilot")
        ending = {"look": last_look, "outcome": "ruled_out", "low": -1.2, "high": 0.4, "p": 0.5}
        study.looks.update(decisions=[each | ending for each in study.looks.get().decisions])
        return build_report(load(name)).answer

    early = answer("early", 1)
    assert "early, with 8 of the 16 dialogues" in early
    assert "only at its planned power: the interval still allows one." in early
    assert "the study early" not in answer("late", 2)


def test_in_a_search_for_the_best_only_running_bots_meet_even_past_their_quota():
    rule = {"goal": "best", "smallest_difference": 1}
    study = arena("abc", dialogues_per_bot=4, analysis={"primary": "vote"}, stopping=rule)
    early = [Worker.entering(study) for _ in range(6)]
    for worker in early:
        worker.post(consent="yes")
    outcomes = {"bot-a": "open", "bot-b": "open", "bot-c": "dropped"}
    decisions = [{"first": [b], "second": ["bot-a"], "outcome": o} for b, o in outcomes.items()]
    now = timezone.now()
    study.looks.create(
        origin="pilot", number=1, data_until=now, decisions=decisions, stopped_bots=["bot-c"]
    )
    for worker in early:
        worker.start()
    assert pairs_shown() == {("a", "b"): 3, ("b", "a"): 3}
