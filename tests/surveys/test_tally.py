"""The running counts say what the trials say, whatever has happened to those."""

import random
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from surveys.models import Showing, Tally, Trial
from surveys.sitting.demand import places_of
from surveys.sitting.entry import Refusal
from surveys.sitting.leaving import leave
from surveys.studies.erasure import erase, find_person
from tests.support.sitting import Worker
from tests.support.studies import ECHO, make_study
from tests.surveys.test_transcripts import log_of, reading

pytestmark = pytest.mark.django_db
VOTES = {"side_by_side": True, "questions": [{"type": "vote"}]}
CHATS = {"bots": dict.fromkeys("xyz", ECHO), "personas": "none", "tasks": "builtin"}
STUDIES = {
    "chats": lambda folder: make_study(**CHATS),
    "pairs of chats": lambda folder: make_study(**CHATS, **VOTES),
    "transcripts": lambda folder: reading(log_of(folder, "xyz"), dialogues_per_sitting=1),
    "pairs of transcripts": lambda folder: reading(
        log_of(folder, "xyz"), dialogues_per_sitting=1, **VOTES
    ),
}


def check_against_the_trials(study):
    places = places_of(study, "pilot")
    showings = Showing.objects.filter(trial__in=Trial.objects.counted())
    assert places.taken == Counter(showings.values_list("seat__dialogue__arm", flat=True))
    assert places.tally.entered == study.participations.count()
    fresh = places.count(places.trials)
    for kind in ("order", "task", "pair"):
        assert places.tally.by_arm_and(kind) == fresh.by_arm_and(kind)
    if not study.protocol.trial_kind.is_live:
        seats = Counter(showings.values_list("seat", flat=True))
        assert places.shown.tolist() == [seats[seat] for seat in places.stock.seat]


@pytest.mark.parametrize("kind", STUDIES)
def test_it_follows_arrivals_leavers_exclusions_and_erasures(kind, tmp_path):
    study, rng, workers = STUDIES[kind](tmp_path), random.Random(kind), []
    moves = ["arrive"] * 8 + ["leave", "exclude", "include"] * 2 + ["erase", "forget"]
    for move in ["arrive", "arrive", *rng.sample(moves, len(moves))]:
        if move == "arrive":
            try:
                workers.append(Worker.entering(study).start())
            except Refusal:
                continue
        elif move == "leave":
            with rng.choice(workers).participation.locked() as sitting:
                if sitting.is_active:
                    leave(sitting, "abandoned", "timed_out_chatting")
        elif move == "erase":
            erase(find_person(study, workers.pop(0).participation.rater), "ada")
        elif move == "forget":
            Tally.objects.all().delete()
        else:
            reason = "Careless" if move == "exclude" else ""
            rng.choice(workers).participation.trials.update(excluded_reason=reason)
        check_against_the_trials(study)


@pytest.mark.parametrize("kind", STUDIES)
def test_letting_a_worker_in_reads_nobody_elses_trials(kind, tmp_path):
    study = STUDIES[kind](tmp_path)
    Worker.entering(study).start()
    with CaptureQueriesContext(connection) as queries:
        Worker.entering(study).start()
    about_trials = [each["sql"] for each in queries if 'FROM "surveys_trial"' in each["sql"]]
    assert all('"surveys_trial"."participation_id" = ' in sql for sql in about_trials)
    assert Trial.objects.count() == 2
