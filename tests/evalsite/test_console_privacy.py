"""Finding what a person wrote, and erasing every trace of it."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from surveys.chat import room
from surveys.models import Arm, Breaker, Message, Participation, Study
from surveys.payments import review
from surveys.sitting.entry import enter_preview
from surveys.studies import clone_study
from surveys.studies.erasure import erase, find_person
from tests.evalsite.test_console_data import listed
from tests.support.console import Console, text_of
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study, study_text

COMMENT = {"name": "comment", "type": "text", "text": "Anything else?", "about": "sitting"}
QUESTIONS = [{**RATING, "reason": True}, COMMENT]


@pytest.fixture
def console(db):
    return Console()


def tables_holding(word):
    """Every table of the database is read, so a new one cannot be forgotten."""
    holding = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            if table != "surveys_weightfile":
                cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
                holding |= {table for row in cursor.fetchall() if word in str(row).lower()}
    return holding


def confide(worker, secret="marmalade"):
    worker.start().chat([f"I like {secret}"]).answer(engagingness_reason=secret)
    dialogue = worker.seat.dialogue
    worker.answer(comment=secret)
    review.exclude(dialogue, f"Talks of {secret}", "researcher")
    return dialogue


@pytest.mark.parametrize("named_by", ["id", "old pseudonym", "new pseudonym"])
def test_erasure_reaches_every_version_of_the_study(console, named_by):
    first = Worker.entering(make_study(questions=QUESTIONS), worker_id="Marmalade-Émile")
    confide(first)
    console.post("settings/", text=study_text(questions=QUESTIONS, seed=1), action="save")
    study = Study.objects.get(name="trial")
    second = Worker.entering(study, worker_id="Marmalade-Émile")
    dialogue = confide(second)
    dialogue.jobs.update(errors=["marmalade?"], chosen={"text": "Ah, marmalade."})
    Breaker.objects.create(arm=dialogue.arm, job=dialogue.jobs.first(), error="marmalade?")
    confide(Worker.entering(study), "porridge")
    others = tables_holding("porridge")
    assert len(tables_holding("marmalade")) == 7

    who = {
        "id": "marmalade-éMILE",
        "old pseudonym": first.participation.rater,
        "new pseudonym": second.participation.rater,
    }[named_by]
    assert "has 2 dialogues. This covers their part in" in text_of(console.post("erase/", who=who))
    console.confirm("erase/", who=who)
    assert tables_holding("marmalade") == set()
    assert tables_holding("porridge") == others

    page = console.text(f"dialogues/{dialogue.pk}/")
    assert "was erased" in page and "Include again" not in page and "belief" not in page
    assert "DiscoveryScore" not in console.text(f"dialogues/{dialogue.pk}/belief/")


def test_a_preview_participants_exclusion_reason_is_erased(console):
    study = make_study(questions=QUESTIONS)
    worker = Worker(enter_preview(study))
    confide(worker)
    erase(find_person(study, worker.participation.rater), "researcher")
    assert tables_holding("marmalade") == set()


@pytest.mark.parametrize("has_finished", [True, False])
def test_what_a_partner_wrote_about_them_is_erased(console, has_finished):
    study = make_study(bots={"a": ECHO, "people": {"kind": "human"}}, questions=QUESTIONS)
    people = Arm.objects.get(name="people")
    leaver, partner = pair = [Worker.entering(study, arm=people).start() for _ in range(2)]
    Participation.objects.update(waiting_since=timezone.now() - timedelta(seconds=30))
    leaver.post()
    for worker in 2 * sorted(pair, key=lambda each: each.seat.side):
        worker.say(f"marmalade number {Message.objects.count()}")
    for worker in pair:
        room.finish_chat(worker.place)
        worker.answer(engagingness_reason="All about marmalade")
    assert "marmalade" in partner.page()
    if has_finished:
        partner.answer(comment="porridge")
    erase(find_person(study, leaver.participation.worker_id), "researcher")
    if not has_finished:
        assert "has been removed from the study" in partner.page()
        partner.answer(comment="porridge")
    assert tables_holding("marmalade") == set() and tables_holding("porridge")


def test_another_study_is_named_and_left_alone(console):
    study = make_study()
    for each in (study, clone_study(study, "trial-replaced-0")):
        Worker.entering(each, worker_id="w1")
    assert "also took part in trial-replaced-0" in text_of(console.post("erase/", who="w1"))
    console.confirm("erase/", who="w1")
    assert Participation.objects.get(worker_id="w1").study.name == "trial-replaced-0"


def test_search_ignores_case_accents_and_distance(console):
    study = make_study(questions=QUESTIONS)
    confide(Worker.entering(study, worker_id="AB12"), "porridge")
    worker = Worker.entering(study, worker_id="Zoë@Example.org").start()
    worker.chat(["Émile keeps a tame owl", "Мой дом is on Große Straße"]).answer()
    found = worker.seat.dialogue_id
    worker.answer(comment="The page FROZE, it’s naïve")
    for query in (
        *("émile", "EMILE", "e\u0301mile", "МОЙ", "strasse", "owl émile", "owl дом", '"tame owl"'),
        *("froze", "it's naive", "zoë@example.ORG", worker.participation.rater.upper()),
    ):
        assert listed(console, q=query) == [found], query
    for query in ("owl porridge", '"owl tame"', "example.org"):
        assert listed(console, q=query) == [], query
    assert "The page FROZE" in console.text("dialogues/", q="froze")
    assert "About the whole sitting Comment The page FROZE" in console.text(f"dialogues/{found}/")
