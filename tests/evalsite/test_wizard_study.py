"""From a wizard's exchanges to corrected labels, Table 1 and a detector."""

import io
import json
import random

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from analysis.exports.labelled_exchanges import load_labelled
from chatbots.self_assessment.detector import Detector
from surveys.chat import room
from surveys.models import Dialogue, Message, Trial
from surveys.rehearsal.run import rehearse
from surveys.study_file.scenario import read_scenario
from surveys.wizard import desk
from surveys.wizard.desk import report_in
from tests.support.console import make_researcher
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db

TOPICS = ("everest", "marie-curie")
HTMX = {"headers": {"HX-Request": "true"}}


def wizard_study(turns=4):
    bots = {name: {"kind": "wizard", "scenario": name} for name in TOPICS}
    return make_study(personas="none", bots=bots, chat={"min_turns": turns, "max_turns": turns})


def simulate_askers(study, count):
    """They ask again, in other words, until they get the bank's answer."""
    rng = random.Random(0)
    for _ in range(count):
        worker = Worker.entering(study, origin="simulated").start()
        wanted = rng.sample(read_scenario(worker.seat.dialogue.arm.name).bank[1:4], 3) * 2
        while not worker.state()["ended"]:
            worker.say(rng.choice(wanted[0].questions))
            run_owed_replies()
            if worker.state()["messages"][-1]["text"] == wanted[0].answer:
                wanted.pop(0)
        room.finish_chat(worker.place)
        worker.answer()


def run(*args):
    call_command(*args, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_a_study_gives_table_1_and_a_detector_both_marked_as_simulated(tmp_path):
    simulate_askers(wizard_study(turns=5), 18)
    result = json.loads(run("evaluate", "problems", "--data", "trial", "--json"))

    rows = {(row["features"], row["classifier"]): row for row in result["rows"]}
    assert (result["exchanges"], len(rows)) == (18 * 4, 1 + 5 * 3 + 1)
    assert rows["Baseline", "majority"]["auc"] == 0.5
    assert rows["TM, SQ, SA", "maxent"]["auc"] > 0.7
    assert "not evidence" in result["notes"][0]

    said = run("detector", "train", "--data", "trial", "--out", str(tmp_path / "mine"))
    assert "not evidence" in said
    assert Detector.read(tmp_path / "mine").card.auc == pytest.approx(
        rows["MiniLM", "maxent"]["auc"]
    )
    with pytest.raises(CommandError, match="exists already"):
        run("detector", "train", "--data", "trial", "--out", str(tmp_path / "mine"))


def test_a_reviewers_correction_reaches_the_data_and_the_export(client, tmp_path):
    simulate_askers(study := wizard_study(), 2)
    Trial.objects.showing(Dialogue.objects.latest("pk")).update(excluded_reason="Spam")
    before = [example.problem for example in load_labelled("trial").examples]
    assert len(before) == 3

    client.force_login(make_researcher())
    first = desk.wizard_answers(study).earliest("pk")
    address = reverse("console:wizard_relabel", args=["trial", first.pk])
    assert "corrected" in client.post(address, {"problem": int(not before[0])}, **HTMX).text
    page = client.get(reverse("console:wizard", args=["trial"]), {"show": "corrected"})
    assert [message.pk for message in page.context["page"]] == [first.pk]

    run("export", "trial", "--format", "jsonl", "--out", str(path := tmp_path / "trial.jsonl"))
    for source in ("trial", str(path)):
        after = [example.problem for example in load_labelled(source).examples]
        assert after == [not before[0], *before[1:]]


def test_rehearsed_askers_keep_to_their_scenario(site):
    assert rehearse(study := wizard_study(), 4, [site.url]).went_well
    assert [m.details["wizard"]["answerable"] for m in desk.wizard_answers(study)] == [True] * 16


def test_a_study_without_labels_says_where_they_come_from():
    Worker.entering(make_study()).complete()
    with pytest.raises(CommandError, match="interactive-qa"):
        run("evaluate", "problems", "--data", "trial")


def test_the_review_page_takes_no_more_queries_as_the_study_grows(client):
    study = wizard_study()
    client.force_login(make_researcher())
    counts = []
    for askers in (1, 3):
        simulate_askers(study, askers)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse("console:wizard", args=["trial"])).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_only_a_researcher_can_answer_and_only_with_something(client):
    study = wizard_study()
    report_in(study.pk)
    Worker.entering(study).start().say("Who was she?")
    (job,) = desk.waiting_jobs(study)
    address = reverse("console:wizard_answer", args=["trial", job.pk])

    assert client.post(address, {"send": "bank-0"}).status_code == 302
    client.force_login(make_researcher())
    assert "Type an answer first" in client.post(address, {"send": "typed-sound"}, **HTMX).text
    assert "Choose one of" in client.post(address, {"send": "bank-9"}, **HTMX).text
    assert desk.waiting_jobs(study) == [job]

    client.post(address, {"send": "distractor-1"}, **HTMX)
    assert "answered already" in client.post(address, {"send": "bank-0"}, **HTMX).text
    run_owed_replies()
    assert Message.objects.get(position=1).details["wizard"]["source"] == "distractor"
