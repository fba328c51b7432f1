import asyncio
import io
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from evalsite.server import listen, serve_in_thread
from surveys.chat.rules import check_message
from surveys.models import Answer, Flag, Message, Participation, Recruitment, Submission, Trial
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.record import Record
from surveys.rehearsal.run import rehearse
from surveys.rehearsal.speakers import compose, stock_lines
from surveys.studies import set_status
from surveys.study_file.chat import Chat
from tests.support.fake_openai import FakeOpenAI
from tests.support.studies import ECHO, RATING, make_study

CHECK = {"text": "Pick the last.", "options": ["a", "b", "c", "d"], "answer": "d"}
LETTERS = {"text": "Which?", "options": ["a", "b", "c", "d"]}
EVERY_QUESTION = [
    {**RATING, "reason": True},
    {"name": "warmth", "type": "slider", "text": "How warm?", "min": 10, "max": 20},
    {"name": "kind", "text": "Who?", "options": ["Person", "Program"]},
    {"name": "remark", "type": "text", "text": "Say more.", "required": True},
    {"name": "sense", "about": "reply", "text": "Sensible?", "options": ["Yes", "No"]},
    {"name": "faults", "type": "checklist", "about": "reply", **LETTERS, "reason": True},
    {"name": "topics", "type": "checklist", **LETTERS, "none": False},
    {"name": "group", "about": "worker", **LETTERS, "screen_out": ["a", "b", "c"]},
    {
        "name": "age",
        "type": "slider",
        "about": "worker",
        "text": "Age?",
        "screen_out": {"below": 99},
    },
    {"type": "persona_guess"},
    {"type": "preference"},
]


def run(*arguments):
    output = io.StringIO()
    call_command("rehearse", *arguments, stdout=output)
    return output.getvalue()


def stored_transcripts(record):
    seats = Participation.objects.get(worker_id=record.worker_id).seats.all()
    return {
        seat.order: [(m.side == seat.side, m.text) for m in seat.dialogue.messages.all()]
        for seat in seats
    }


@pytest.mark.parametrize("via", ["link", "mturk", "prolific"])
def test_each_route_gives_simulated_dialogues(transactional_db, monkeypatch, via):
    monkeypatch.setenv(f"EVALSITE_{via.upper()}_ENDPOINT", "no such endpoint")
    study = make_study(chat={"min_words": 3, "max_words": 8, "typing_delay": 100})

    output = run("trial", "--workers", "2", "--via", via)

    assert "2 of 2 simulated workers finished" in output
    assert "random ratings" in output
    assert sorted(study.dialogues.values_list("arm__name", "origin", "status")) == [
        ("a", "simulated", "rated"),
        ("b", "simulated", "rated"),
    ]
    assert set(study.participations.values_list("source", flat=True)) == {via}
    assert not Flag.objects.filter(kind__in=["fast_typing", "rushed_ratings"])
    assert Recruitment.objects.get().status == "stopped"
    if via != "link":
        assert [each.status for each in Submission.objects.all()] == ["approved"] * 2


def test_workers_answer_every_kind_of_question_and_pass_the_checks(site):
    study = make_study(
        questions=EVERY_QUESTION,
        dialogues_per_sitting=2,
        comprehension_check={**CHECK, "attempts": 1},
        attention_check=CHECK,
        language="ar",
        recruiting={"keep_parameters": "wave"},
        chat={"first_speaker": "bot", "min_turns": 1, "max_turns": 3, "min_words": 15},
    )

    rehearsal = rehearse(study, 2, [site.url], habits=Habits())

    assert rehearsal.went_well
    asked = {question.name for question in study.protocol.questions}
    assert all(each.arrival.keys() == {"wave"} for each in study.participations.all())
    checks = Answer.objects.exclude(question__in=asked)
    assert asked < set(Answer.objects.values_list("question", flat=True))
    assert [check.correct for check in checks] == [True] * 6
    for record in rehearsal.records:
        assert record.transcripts == stored_transcripts(record)
        answers = Answer.objects.filter(participation__worker_id=record.worker_id)
        warmth = answers.get(question="warmth", seat__order=1).value
        assert record.forms["rating", 1]["warmth"] == str(warmth)
        assert len(record.reply_answers) == answers.exclude(message=None).count()


def test_workers_pair_up_in_a_study_without_personas(site):
    bots = {"people": {"kind": "human", "wait_seconds": 600}, "a": ECHO}
    study = make_study(bots=bots, personas="none", quotas={"a": 1, "people": 2})

    assert "3 of 3" in run("trial", "--workers", "3", "--url", site.url + "/")

    pair = study.dialogues.get(arm__name="people")
    assert Trial.objects.showing(pair).rated().count() == 2


def test_a_worker_outlasts_a_restart_of_the_server(transactional_db):
    study = make_study(chat={"min_turns": 3, "max_turns": 3})
    with listen("127.0.0.1", 0) as probe:
        port = probe.getsockname()[1]
    first, second = serve_in_thread(port), serve_in_thread(port)
    url = first.__enter__()
    prompts = []

    def restart():
        first.__exit__(None, None, None)
        second.__enter__()

    async def speak(prompt, persona, seed):
        prompts.append(prompt)
        if len(prompts) == 2:
            with ThreadPoolExecutor(1) as thread:
                await asyncio.wrap_future(thread.submit(restart))
        return await stock_lines(prompt, persona, seed)

    try:
        (record,) = rehearse(study, 1, [url], habits=Habits(speaker=speak)).records
    finally:
        second.__exit__(None, None, None)

    assert (record.outcome, record.contradictions) == ("finished", [])
    assert record.retries > 0
    assert record.transcripts == stored_transcripts(record)
    assert Message.objects.count() == 6


def test_a_record_notices_a_message_that_was_shown_and_then_lost():
    record = Record("worker")
    record.saw_transcript(0, [(True, "hi")])
    record.saw_transcript(0, [(True, "hi"), (False, "hello")])
    assert not record.contradictions
    record.saw_transcript(0, [(True, "hi")])
    assert record.contradictions


def test_workers_give_up_on_a_site_that_stays_down(transactional_db):
    with listen("127.0.0.1", 0) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    rehearsal = rehearse(make_study(), 1, [url], habits=Habits(patience=0))
    assert not rehearsal.went_well
    assert "1 gave up: Nothing worked" in rehearsal.summary()[1]
    with pytest.raises(CommandError, match="Nothing answers at"):
        run("trial", "--url", url)


def test_an_address_that_is_not_this_site_is_refused(site):
    make_study()
    with pytest.raises(CommandError, match="Something else answers"):
        run("trial", "--url", f"{site.url}/console/")


def test_a_failing_bot_is_named(site):
    with FakeOpenAI() as server:
        server.script(401)
        make_study(bots={"mine": {"kind": "openai", "model": "m", "base_url": server.url}})
        with pytest.raises(CommandError, match="The last bot to fail was mine"):
            run("trial", "--workers", "1", "--url", site.url)


def test_a_full_study_refuses_the_rest_and_says_what_to_do(site):
    study = make_study(dialogues_per_bot=1)
    rehearsal = rehearse(study, 3, [site.url], habits=Habits(), at_once=1)
    assert [record.outcome for record in rehearsal.records] == ["finished", "finished", "refused"]
    assert "raise dialogues_per_bot" in rehearsal.summary()[-1]


def test_mistakes_are_named(db):
    study = make_study()
    with pytest.raises(CommandError, match="Ask for 1 to"):
        run("trial", "--workers", "0")
    set_status(study, "paused")
    with pytest.raises(CommandError, match="Resume it"):
        run("trial")


@given(least=st.integers(1, 200), spare=st.integers(0, 20), line=st.text(max_size=40))
def test_whatever_the_model_says_the_message_fits_the_rules(least, spare, line):
    rules = Chat(min_words=least, max_words=min(200, least + spare))
    persona = ["I keep three bees.", line]

    async def parrot(prompt, facts, seed):
        return line

    check_message(
        asyncio.run(compose(parrot, "", persona, rules, random.Random(0))), rules, persona
    )
