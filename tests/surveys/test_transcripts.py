import json
import random
from collections import Counter

import pytest
import tomli_w
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from analysis.api import build_report, load
from surveys.chat import room
from surveys.models import Answer, Dialogue, Message, Participation, Showing, Study, Trial
from surveys.payments import review
from surveys.rehearsal.run import rehearse
from surveys.sitting.demand import places_of, sittings_needed
from surveys.sitting.entry import Refusal
from surveys.sitting.leaving import leave
from surveys.sitting.looks import describe_stopping, due_look
from surveys.sitting.seating import start_chats
from surveys.studies import clone_study, lifecycle, save_study
from surveys.studies.erasure import erase, find_person
from surveys.studies.materials import Materials, design_hash
from surveys.studies.progress import progress
from surveys.study_file.reading import StudyFileError, parse_study_file
from tests.support.console import Console, text_of
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study

pytestmark = pytest.mark.django_db


def log_of(folder, bots="xy", items=3, **fields):
    records = [
        {
            "id": f"{bot}{item}",
            "model": f"bot-{bot}",
            "item": f"item-{item}",
            "messages": [
                {"role": "user", "content": f"Question {item}"},
                {"role": "assistant", "content": f"Answer {item}{bot}\n<b>two</b>"},
            ],
            **{key: value(bot, item) for key, value in fields.items()},
        }
        for item in range(items)
        for bot in bots
    ]
    (path := folder / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    return str(path)


def text_for(transcripts, **keys):
    return tomli_w.dumps(
        {"name": "trial", "transcripts": transcripts, "questions": [RATING], **keys}
    )


def reading(transcripts, **keys):
    return make_study(text_for(str(transcripts), **keys))


def read_all(worker, **answers):
    worker.start()
    while worker.status == "rating":
        worker.answer(**answers)
    return worker


def raters_of_each(origin="pilot"):
    counted = Trial.objects.counted().rated().filter(participation__origin=origin)
    shown = Showing.objects.filter(trial__in=counted)
    pairs = list(shown.values_list("seat__dialogue__name", "trial__participation__rater"))
    assert len(pairs) == len(set(pairs)), "Somebody rated a transcript twice."
    return Counter(name for name, _ in pairs)


@pytest.mark.parametrize("seed", range(3))
def test_each_gets_exactly_its_raters_however_they_arrive_leave_or_are_excluded(tmp_path, seed):
    study = reading(log_of(tmp_path), dialogues_per_sitting=4, seed=seed)
    rng, present = random.Random(seed), []
    while sittings_needed(study, "pilot") or present:
        move = rng.choices(["arrive", "rate", "leave", "exclude"], [3, 12, 1, 1])[0]
        rated = list(Trial.objects.counted().rated())
        if move == "arrive" and sittings_needed(study, "pilot"):
            try:
                present.append(Worker.entering(study).start())
            except Refusal:
                assert present
        elif move == "rate" and present:
            rng.choice(present).answer()
        elif move == "leave" and present:
            with rng.choice(present).participation.locked() as worker:
                leave(worker, Participation.Status.ABANDONED, "timed_out_rating")
        elif move == "exclude" and rated:
            trial = rng.choice(rated)
            review.exclude(trial.dialogues()[0], "Careless", "ada", trial.participation)
        present = [each for each in present if each.participation.is_active]
    assert list(raters_of_each().values()) == [3] * 6


def test_the_page_is_blind_and_asks_under_each_reply(tmp_path):
    sense = {"name": "sense", "text": "Sense?", "about": "reply", "options": ["Yes", "No"]}
    worker = Worker.entering(reading(log_of(tmp_path), questions=[RATING, sense])).start()
    page = worker.page()
    assert "&lt;b&gt;two" in page and "bot-" not in page and "item-" not in page
    assert "not been sent yet" in worker.post(engagingness=4).text
    worker.post(engagingness=4, **{"m1-sense": 1})
    assert Answer.objects.get(message__position=1).value == "No"
    assert worker.status == "finished"


def test_nobody_rates_their_own_chat_from_another_studys_export(tmp_path):
    chats = make_study(name="chats")
    for name in ("ann", "bo"):
        Worker.entering(chats, worker_id=name).start().chat([f"I am {name} here"]).answer()
    call_command("export", "chats", "--out", tmp_path / "chats.jsonl")
    study = reading(tmp_path / "chats.jsonl", dialogues_per_sitting=2)
    ann = read_all(Worker.entering(study, worker_id="ann"))
    (trial,) = ann.participation.trials.all()
    assert trial.dialogues()[0].messages.first().text == "I am bo here"

    bo = find_person(chats, "bo")
    assert "copies of their chats in trial" in bo.reach()
    erase(bo, "ada")
    assert not Message.objects.filter(text__contains="I am bo").exists()
    assert not ann.participation.answers.exists()
    assert sittings_needed(study, "pilot") == 3
    assert not Message.objects.filter(
        dialogue__study=clone_study(study, "copy"), text__contains="bo"
    )


def test_the_author_of_a_log_can_be_erased_by_the_name_in_it(tmp_path):
    study = reading(log_of(tmp_path, user_id=lambda bot, item: f"U{item}"))
    erase(find_person(study, "u1"), "ada")
    assert Message.objects.count() == 8 and not Message.objects.filter(text__contains="1")


def test_erasing_a_rater_covers_what_the_log_says_they_wrote_in_any_case(tmp_path):
    names = {"x0": "ANN", "y0": "Ann", "x1": "BO", "y1": "Bo"}
    fields = {"user_id": lambda b, i: names.get(f"{b}{i}", "cy"), "item": lambda b, i: f"I am {i}"}
    study = reading(log_of(tmp_path, **fields, task_text=lambda bot, item: f"Do {item}."))
    clone_study(study, "copy")
    read_all(Worker.entering(study, worker_id="ann"))
    for name in ("ann", "bo"):
        erase(person := find_person(study, name), "ada")
        assert person.reach() == "Transcripts in copy name them too; erase them there."
    assert Message.objects.filter(dialogue__study=study).count() == 4
    assert {each.item for each in study.dialogues.filter(item__contains="I am")} == {"I am 2"}
    assert [each.name for each in study.tasks.filter(name__contains="I am")] == ["I am 2"]
    assert [arm.quota for arm in progress(study, "pilot")] == [3, 3]
    for _ in range(2):
        read_all(Worker.entering(study))
    assert "still running" in build_report(load("trial")).warnings[0]
    for _ in range(sittings_needed(study, "pilot")):
        read_all(Worker.entering(study))
    assert not build_report(load("trial")).warnings


def test_both_people_of_a_copied_chat_are_its_authors(tmp_path):
    chat = {"min_turns": 1, "max_turns": 1}
    bots = {"a": ECHO, "people": {"kind": "human"}}
    chats = make_study(name="chats", bots=bots, chat=chat, personas="none")
    pair = [Worker.entering(chats, worker_id=name).start() for name in ("ann", "bo")]
    start_chats(
        places_of(chats, "pilot"),
        [chats.arms.get(name="people")],
        [each.participation for each in pair],
    )
    for each in sorted(pair, key=lambda each: each.seat.side):
        each.say("hello over there")
    for each in pair:
        room.finish_chat(each.place)
        each.answer()
    call_command("export", "chats", "--out", tmp_path / "chats.jsonl")
    study = reading(tmp_path / "chats.jsonl")
    for name in ("ann", "bo"):
        with pytest.raises(Refusal, match="already done everything"):
            Worker.entering(study, worker_id=name)
    judged = max(pair, key=lambda each: each.seat.side).participation
    erase(find_person(chats, judged.worker_id), "ada")
    assert not Message.objects.exists()


def test_an_erased_transcript_comes_back_neither_from_its_file_nor_from_an_open_page(tmp_path):
    path = log_of(tmp_path, "x", 1, user_id=lambda *_: "ann")
    worker = Worker.entering(study := reading(path)).start()
    erase(find_person(study, "ann"), "ada")
    worker.answer()
    assert worker.status == "finished" and not Answer.objects.exists()
    saved = save_study(parse_study_file(text_for(path, title="Anew"), tmp_path), replace=True)
    assert "These transcripts were erased, and stay out: x0." in saved.notes
    assert not Message.objects.exists() and not sittings_needed(saved.study, "pilot")


def test_an_edit_reads_the_transcripts_once_and_before_workers_must_wait(tmp_path):
    reading(path := log_of(tmp_path))
    file = parse_study_file(text_for(path, raters_per_transcript=5), tmp_path)
    with CaptureQueriesContext(connection) as captured:
        assert save_study(file, replace=True).study.protocol.raters_per_transcript == 5
    queries = [each["sql"] for each in captured]
    [read] = [at for at, sql in enumerate(queries) if 'FROM "surveys_message"' in sql]
    assert read < next(at for at, sql in enumerate(queries) if sql.startswith("SAVEPOINT"))


def test_a_transcript_that_is_erased_during_an_edit_stays_out(tmp_path, monkeypatch):
    study = reading(path := log_of(tmp_path, "x", 1, user_id=lambda *_: "ann"))
    lock = lifecycle._lock_by_name

    def lock_after_an_erasure(name):
        erase(find_person(study, "ann"), "ada")
        return lock(name)

    monkeypatch.setattr(lifecycle, "_lock_by_name", lock_after_an_erasure)
    saved = save_study(parse_study_file(text_for(path, title="Anew"), tmp_path), replace=True)
    assert saved.study != study and not Message.objects.exists()


@pytest.mark.parametrize("erased_in", ["trial", "again"])
def test_an_export_of_stored_transcripts_keeps_their_authors_under_pseudonyms(tmp_path, erased_in):
    first = reading(log_of(tmp_path, "x", 2, user_id=lambda _, item: ["Ann-7", "Bo-8"][item]))
    call_command("export", "trial", "--out", export := tmp_path / "export.jsonl")
    assert "ann-7" not in export.read_text().lower()
    again = reading(export, name="again", dialogues_per_sitting=2)
    (trial,) = read_all(Worker.entering(again, worker_id="bo-8")).participation.trials.all()
    assert trial.dialogues()[0].messages.first().text == "Question 0"
    call_command("export", "trial", "--platform-ids", "--out", export)
    assert '"author": "Ann-7"' in export.read_text()

    erase(person := find_person(Study.objects.get(name=erased_in), "ann-7"), "ada")
    left = Message.objects.filter(text="Question 0").values_list("dialogue__study", flat=True)
    assert list(left) == ([] if erased_in == "trial" else [first.pk])
    assert ("Transcripts in trial name them too" in person.reach()) == bool(left)
    assert Message.objects.filter(text="Question 1").count() == 2


@pytest.mark.parametrize("keys", [{}, {"side_by_side": True, "questions": [{"type": "vote"}]}])
def test_a_rater_whose_transcript_is_erased_is_told_so_and_goes_on(tmp_path, keys):
    path = log_of(tmp_path, user_id=lambda bot, item: f"{bot}{item}")
    worker = Worker.entering(study := reading(path, dialogues_per_sitting=2, **keys)).start()
    erase(find_person(study, worker.participation.trials.get().dialogues()[-1].name), "ada")
    page = worker.page()
    assert "has been removed from the study" in page and 'type="radio"' not in page
    worker.post()
    assert "removed from the study" not in worker.page() and "Answer" in worker.page()
    assert "We kept the answers" not in worker.post(step="rating.0.0").text
    worker.answer()
    assert worker.status == "finished"


def test_bots_are_dealt_evenly_and_looks_allow_for_an_erasure(tmp_path):
    path = log_of(tmp_path, "xy", 12, user_id=lambda b, i: "ann" if b == "x" and i < 2 else "")
    keys = {"analysis": {"primary": "engagingness"}, "raters_per_transcript": 1}
    keys["stopping"] = {"smallest_difference": 1, "looks": 2}
    study = reading(path, dialogues_per_sitting=11, **keys)
    erase(find_person(study, "ann"), "ada")
    assert "each running bot has 5 to 6 done" in describe_stopping(study, "pilot")
    read_all(Worker.entering(study))
    assert [(arm.done, arm.quota) for arm in progress(study, "pilot")] == [(5, 10), (6, 12)]
    assert due_look(study, "pilot").number == 1


def test_checks_flag_and_never_count(tmp_path):
    known = {"x0": {"engagingness": [1, 2]}}
    study = reading(log_of(tmp_path), known_answers=known, dialogues_per_sitting=5)
    careful, careless = (read_all(Worker.entering(study), engagingness=n) for n in (2, 5))
    assert careful.participation.trials.count() == 6
    assert not careful.participation.flags.filter(kind="missed_known_answers")
    assert careless.participation.flags.get(kind="missed_known_answers")
    counts = build_report(load("trial")).tables["table3"].set_index("bot")["n"]
    assert counts.to_dict() == {"bot-x": 4, "bot-y": 6}
    rows = "".join(f"{bot}{item},{item + 1}\n" for bot in "xy" for item in range(3))
    (scores := tmp_path / "judge.csv").write_text(f"id,engagingness\n{rows}")
    tables = build_report(load("trial", judge_file=scores)).tables
    assert tables["judge"]["n"].item() == 5 and "judge_assisted" not in tables
    with pytest.raises(StudyFileError, match="names 'z9', which is not among their ids"):
        reading(log_of(tmp_path), name="other", known_answers={"z9": known["x0"]})


def test_side_by_side_they_are_matched_on_the_item_and_take_each_side(tmp_path):
    path = log_of(tmp_path, "xyz", 4, item=lambda b, i: "alone" if (b, i) == ("z", 3) else f"q{i}")
    keys = {"questions": [{"type": "vote"}], "raters_per_transcript": 2, "dialogues_per_sitting": 3}
    study = reading(path, side_by_side=True, **keys)
    assert study.dialogues.count() == 11
    while sittings_needed(study, "pilot"):
        read_all(Worker.entering(study))
    pairs = [trial.dialogues() for trial in Trial.objects.all()]
    assert all(a.item == b.item and a.arm != b.arm for a, b in pairs)
    assert min(raters_of_each().values()) == 2 and max(raters_of_each().values()) <= 3
    sides = Counter((a.arm.name, b.arm.name) for a, b in pairs)
    assert all(abs(count - sides[b, a]) <= 1 for (a, b), count in sides.items())


def test_side_by_side_a_task_stands_in_for_a_missing_item(tmp_path):
    path = log_of(tmp_path, item=lambda *_: "", task_text=lambda bot, item: f"Do {item}.")
    study = reading(path, side_by_side=True, questions=[{"type": "vote"}], dialogues_per_sitting=3)
    for _ in range(3):
        read_all(Worker.entering(study))
    assert [a.task == b.task for a, b in map(Trial.dialogues, Trial.objects.all())] == [True] * 9


def test_sittings_are_counted_by_the_pairs_that_one_worker_can_get(tmp_path):
    path = log_of(tmp_path, "wxyz", item=lambda b, i: "alone" if i and b in "yz" else f"q{i}")
    keys = {"side_by_side": True, "questions": [{"type": "vote"}], "raters_per_transcript": 2}
    keys["analysis"] = {"baseline": "bot-w"}
    with pytest.raises(StudyFileError, match="lower it to 3"):
        reading(path, dialogues_per_sitting=4, **keys)
    study = reading(path, dialogues_per_sitting=3, **keys)
    for needed in range(6, 0, -1):
        assert sittings_needed(study, "pilot") == needed
        read_all(Worker.entering(study))
    assert sittings_needed(study, "pilot") == 0


def test_a_rating_is_excluded_alone_and_the_study_outlives_its_file(tmp_path):
    path = log_of(tmp_path, "x", 1, task_text=lambda *_: "Ask *it*.")
    study, console = reading(path), Console()
    first, second = (read_all(Worker.entering(study), engagingness=n) for n in (1, 5))
    dialogue, trial = Dialogue.objects.get(), first.participation.trials.get()
    console.post(f"trials/{trial.pk}/exclusion/", reason="Rushed")
    assert list(Trial.objects.values_list("excluded_reason", flat=True)) == ["Rushed", ""]
    page = console.text(f"dialogues/{dialogue.pk}/")
    assert second.participation.rater in page and "Task: task-1 Ask it" in page
    assert "Dialogue" in console.text("dialogues/", q="answer 0x", mark="excluded")

    Worker.entering(study, origin="live")
    before = design_hash(study)
    (tmp_path / "log.jsonl").unlink()
    text = text_for(path, raters_per_transcript=4)
    saved = console.client.post(console.root + "settings/", {"text": text, "action": "save"})
    assert saved.status_code == 302, text_of(saved)
    study = Study.objects.get()
    assert sittings_needed(study, "live") == 4 and design_hash(study) != before
    copy = clone_study(study, "copy")
    assert Materials.of_study(copy) == Materials.of_study(study)
    assert design_hash(copy) == design_hash(study)
    (tmp_path / "study.toml").write_text(text_for(path, raters_per_transcript=5))
    call_command("study", "create", tmp_path / "study.toml", "--replace")
    assert sittings_needed(Study.objects.get(name="trial"), "live") == 5


@pytest.mark.django_db(transaction=True)
def test_the_125_fed_dialogues_get_exactly_three_raters_each(site, real_data):
    path = real_data / "fed" / "fed_human_annotations.json.gz"
    study = reading(path, dialogues_per_sitting=25)
    assert study.dialogues.count() == 125
    assert rehearse(study, 15, [site.url], via="prolific").finished == 15
    # A slow worker can find that the last place is on a transcript which they have read.
    while needed := sittings_needed(study, "simulated"):
        assert rehearse(study, needed, [site.url], via="prolific").finished
    assert list(raters_of_each("simulated").values()) == [3] * 125
    (agreement,) = build_report(load("trial")).tables["agreement"].to_dict("records")
    assert agreement["items"] == 125 and agreement["raters"] >= 15
