from datetime import timedelta

import pytest
from django.utils import timezone

from chatbots.bots.base import Conversation, Turn
from chatbots.errors import UserError
from surveys.models import Message
from surveys.studies import clone_study, create_study
from surveys.study_file.reading import StudyFileError, parse_study_file, read_study_file
from surveys.study_file.scenario import built_in_names, read_scenario
from surveys.wizard import desk
from surveys.wizard.answering import Wizard
from surveys.wizard.desk import report_in
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import make_study, study_text

pytestmark = pytest.mark.django_db

OWN_SCENARIO = """
title = "Our library"
task = "Find out the **opening hours**."
bank = "bank.csv"
distractors = "other.txt"
"""


def wizard_keys(**arm):
    arm = {"kind": "wizard", "scenario": "everest", "problem_rate": 0, **arm}
    return {"personas": "none", "bots": {"topic": arm}}


def ask(scenario, question, rate=0, seed=0):
    conversation = Conversation((Turn("human", question),), seed=seed)
    return Wizard(read_scenario(scenario), rate).reply(conversation)


@pytest.mark.parametrize("name", built_in_names())
def test_every_question_in_a_bank_finds_its_own_answer(name):
    for entry in read_scenario(name).bank:
        for question in entry.questions:
            assert (question, ask(name, question).text) == (question, entry.answer)


def test_a_wrong_answer_is_on_the_subject_of_the_question():
    reply = ask("everest", "who was the first woman up everest", rate=1)
    assert "first woman to climb Mont Blanc" in reply.text
    assert reply.details["wizard"] == {
        **{"draw": "problem", "problem": True, "answerable": True},
        **{"source": "distractor", "chosen_by": "match", "corrections": []},
    }


@pytest.mark.parametrize("question", ["What do yaks eat on Everest?", "hello", "???", "你好"])
def test_a_question_that_the_bank_cannot_answer_is_a_problem_whatever_the_draw(question):
    record = ask("everest", question).details["wizard"]
    assert (record["draw"], record["answerable"], record["problem"]) == ("correct", False, True)


def test_draws_are_seeded_and_follow_the_rate():
    wizard = Wizard(read_scenario("everest"), problem_rate=0.3)

    def draws():
        asked = (Conversation((Turn("human", "How high is it?"),), seed=s) for s in range(600))
        return [wizard.advise(conversation).draw for conversation in asked]

    assert draws() == draws()
    assert draws().count("problem") / 600 == pytest.approx(0.3, abs=0.05)


def test_a_worker_does_all_four_scenarios_and_learns_of_the_draw_only_afterwards():
    study = create_study(read_study_file("interactive-qa"))
    worker = Worker.entering(study).start()
    scenario = read_scenario(worker.seat.dialogue.arm.name)
    worker.say("How long is it?")
    run_owed_replies()
    seen = worker.page() + str(worker.state())
    assert f"Your task: {scenario.title}" in seen
    assert not any(word in seen for word in ("wizard", "draw", "on purpose", "distractor"))

    worker.chat().answer()
    assert "on purpose" in worker.complete().page()
    assert {seat.dialogue.arm.name for seat in worker.participation.seats.all()} == {
        *built_in_names()
    }
    assert desk.wizard_answers(study).count() == 4 * 8


def asking(study, question="How high is Everest?"):
    worker = Worker.entering(study).start()
    worker.say(question)
    run_owed_replies()
    return worker


def test_a_question_waits_for_a_live_wizard_and_takes_only_the_first_choice():
    study = make_study(**wizard_keys())
    report_in(study.pk)
    worker = asking(study)
    assert len(worker.state()["messages"]) == 1

    question = desk.open_question(*desk.waiting_jobs(study))
    desk.send(question, desk.typed_passage("Quite\nhigh.", problem=True))
    with pytest.raises(UserError, match="answered already"):
        desk.send(question, question.advice.best)
    run_owed_replies()

    answer = Message.objects.get(position=1)
    record = answer.details["wizard"]
    assert answer.text == "Quite high."
    assert (record["draw"], record["chosen_by"], record["problem"]) == ("correct", "wizard", True)


def test_the_best_match_stands_once_the_wizards_time_is_up(monkeypatch):
    study = make_study(**wizard_keys(wait_seconds=30))
    report_in(study.pk)
    worker = asking(study)
    question = desk.open_question(*desk.waiting_jobs(study))

    later = timezone.now() + timedelta(seconds=31)
    monkeypatch.setattr(timezone, "now", lambda: later)
    run_owed_replies()
    assert "8,849 metres" in worker.state()["messages"][1]["text"]
    with pytest.raises(UserError, match="answered already"):
        desk.send(question, question.advice.distractors[0])

    worker.say("Where is it?")  # By now the wizard counts as gone.
    assert desk.waiting_jobs(study) == []


def test_a_correction_keeps_the_draw_and_is_recorded_once():
    asking(make_study(**wizard_keys()))
    for _ in range(2):
        desk.correct_label(Message.objects.get(position=1), problem=True)
    record = Message.objects.get(position=1).details["wizard"]
    assert (record["draw"], record["problem"], len(record["corrections"])) == ("correct", True, 1)


@pytest.fixture
def folder(tmp_path):
    (own := tmp_path / "topics").mkdir()
    (own / "library.toml").write_text(OWN_SCENARIO)
    (own / "bank.csv").write_text(
        "Question;Answer\nWhen do you open?;At nine.\nOpening hours?;At nine."
    )
    (own / "other.txt").write_text("The pool opens at six.\n\nParking is free.\n")
    return tmp_path


def own_study(folder, **options):
    text = study_text(**wizard_keys(scenario="topics/library.toml"))
    return parse_study_file(text, folder, **options)


def test_a_study_and_its_clone_outlive_the_scenario_files(folder):
    study = clone_study(create_study(own_study(folder)), "copy")
    (folder / "topics/bank.csv").unlink()
    worker = asking(study, "when does the library open")
    assert worker.state()["messages"][1]["text"] == "At nine."
    assert "<strong>opening hours</strong>" in worker.page()


def test_a_changed_bank_is_a_changed_protocol(folder):
    Worker.entering(create_study(own_study(folder)), origin="live")
    (folder / "topics/bank.csv").write_text("question,answer\nWhen do you open?,At ten.")
    with pytest.raises(UserError, match="frozen"):
        create_study(own_study(folder), replace=True)


def test_an_uploaded_scenario_cannot_name_files_elsewhere(folder):
    (folder / "topics/library.toml").write_text(OWN_SCENARIO.replace("other.txt", "../../x.txt"))
    with pytest.raises(StudyFileError, match="only files uploaded with it"):
        own_study(folder, confined=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("library.toml", "title = ", "not valid TOML"),
        ("library.toml", OWN_SCENARIO.replace("task", "tusk"), "task: Field required"),
        ("library.toml", "format = 2", "Upgrade"),
        ("bank.csv", "question,answer\nWhy?,", "line 2, lacks"),
        ("other.txt", "At nine.", "also an answer"),
    ],
)
def test_a_bad_scenario_names_the_cause(folder, name, content, message):
    (folder / "topics" / name).write_text(content)
    with pytest.raises(StudyFileError, match=f"bots.topic.scenario: .*{message}"):
        own_study(folder)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (wizard_keys(scenario="evrest"), "one of apollo-11, everest"),
        (wizard_keys() | {"personas": "builtin"}, 'personas = "none"'),
        (wizard_keys() | {"chat": {"first_speaker": "bot"}}, "only answers"),
    ],
)
def test_settings_that_do_not_suit_a_wizard_are_refused(keys, message):
    with pytest.raises(StudyFileError, match=message):
        make_study(**keys)
