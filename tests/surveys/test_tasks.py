import csv
import io
import json
from collections import Counter

import pytest
from django.core.management import CommandError, call_command

from surveys.models import Dialogue
from surveys.sitting.entry import Refusal
from surveys.studies import clone_study, create_study
from surveys.study_file.reading import StudyFileError, parse_protocol, parse_study_file
from surveys.study_file.tasks import Task, read_tasks
from tests.support.fake_openai import FakeOpenAI
from tests.support.sitting import Worker
from tests.support.studies import ECHO, make_study, study_text

TASKS = [
    Task("refund", "Ask for a **refund**.\n\n- Be polite, please", "Refunds take {14} days."),
    Task("größe", "Frag nach der Größe."),
    Task("late", "Your parcel is late."),
]


def write_tasks(folder, tasks=TASKS):
    path = folder / "tasks.jsonl"
    path.write_text("".join(json.dumps(vars(task)) + "\n" for task in tasks))
    return str(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", 'Name;Text;Context\n\na;"One\n\ntwo";c\nb;Three;\n'),
        ("t.jsonl", '{"id":"a","TEXT":"One\\n\\ntwo","context":"c"}\n\n{"id":"b","text":"Three"}'),
        ("t.toml", '[tasks.a]\ntext = "One\\n\\ntwo"\ncontext = "c"\n[tasks.b]\ntext = "Three"'),
    ],
)
def test_each_format_gives_the_same_tasks(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_tasks(tmp_path / name) == [Task("a", "One\n\ntwo", "c"), Task("b", "Three")]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"tasks": "missing.csv"}, "there is no file missing.csv"),
        ({"tasks": "builtin", "bots": {"a": ECHO, "p": "human"}}, "either tasks or the human arm"),
        ({"analysis": {"subgroups": "task"}}, "subgroups names 'task'"),
        ({"side_by_side": True, "bots": {"a": ECHO}}, "only one"),
        ({"known_answers": {"x": {"engagingness": 1}}}, "about a file of transcripts"),
        ({"transcripts": "builtin"}, "remove either bots or transcripts"),
    ],
)
def test_keys_that_do_not_fit_the_kind_of_trial_are_refused(tmp_path, keys, fault):
    with pytest.raises(StudyFileError, match=fault):
        parse_study_file(study_text(**keys), tmp_path)


def test_only_a_study_of_assistants_gets_their_defaults():
    bots = {
        "a": {"kind": "openai", "model": "m"},
        "b": {"kind": "openai", "model": "m", "max_tokens": 9},
    }
    plain, tasks = (parse_protocol(study_text(bots=bots, **k)) for k in ({}, {"tasks": "builtin"}))
    assert (plain.personas, plain.bots["a"].max_reply_chars) == ("builtin", 1000)
    assert (tasks.personas, tasks.bots["a"].max_reply_chars) == ("none", 20_000)
    assert tasks.bots["b"].max_tokens == 9
    assert (
        type(tasks).model_validate_json(tasks.model_dump_json()).model_dump() == tasks.model_dump()
    )


def test_tasks_are_crossed_evenly_with_bots_and_nobody_meets_one_twice(db, tmp_path):
    keys = {"dialogues_per_bot": 12, "dialogues_per_sitting": 2, "chat": {"min_turns": 1}}
    study = make_study(tasks=write_tasks(tmp_path), **keys)
    for _ in range(12):
        met = Worker.entering(study).complete().participation.seats.values_list("dialogue__task")
        assert len(set(met)) == 2
    cells = Counter(Dialogue.objects.values_list("arm__name", "task__name"))
    assert len(cells) == 6 and set(cells.values()) == {4}

    call_command("export", "trial", "--format", "csv", "--out", tmp_path)
    rows = list(csv.DictReader((tmp_path / "dialogues.csv").open(encoding="utf-8-sig")))
    assert Counter(row["task"] for row in rows) == {task.name: 8 for task in TASKS}


def test_someone_who_has_had_every_task_cannot_return(db, tmp_path):
    study = make_study(tasks=write_tasks(tmp_path, TASKS[:1]), returning_workers=True)
    Worker.entering(study, worker_id="w", session_id="1").complete()
    with pytest.raises(Refusal, match="already done everything"):
        Worker.entering(study, worker_id="w", session_id="2")


def test_the_worker_gets_the_text_and_only_the_bot_gets_the_context(db, tmp_path):
    with FakeOpenAI() as server:
        bot = {"kind": "openai", "model": "m", "base_url": server.url}
        bots = {
            "a": bot | {"system_prompt": "Policy: {context}"},
            "b": bot | {"system_prompt": "Hi"},
        }
        (path := tmp_path / "study.toml").write_text(
            study_text(bots=bots, tasks=write_tasks(tmp_path, TASKS[:1]))
        )
        call_command("study", "check", path, stdout=(said := io.StringIO()))
        system, user = (message["content"] for message in server.requests[0]["messages"])
        assert (system, user) == ("Policy: Refunds take {14} days.", TASKS[0].text)
        assert "Read 1 task, 1 with a context" in said.getvalue()
        assert "The prompt of b has no {context}" in said.getvalue()

        study = make_study(path.read_text())
        worker = Worker.entering(study, arm=study.arms.first()).start()
        assert "<strong>refund</strong>" in worker.page() and "Refunds take" not in worker.page()
        assert "<strong>refund</strong>" in worker.chat().page()
        assert server.requests[-1]["messages"][0]["content"] == system


def test_a_study_keeps_its_own_tasks_and_they_are_frozen_with_it(db, tmp_path):
    text = study_text(tasks=write_tasks(tmp_path))
    study = make_study(text)
    Worker.entering(study, origin="live")
    write_tasks(tmp_path, TASKS[:2])
    assert clone_study(study, "copy").tasks.count() == 3
    with pytest.raises(Exception, match="frozen, but the file changes tasks"):
        create_study(parse_study_file(text, tmp_path), replace=True)


def test_unknown_placeholders_are_refused_and_an_unused_column_is_named(db, tmp_path):
    (tmp_path / "tasks.csv").write_text("name,text,context,Owner\nrefund,Ask.,No refunds.,Ada\n")
    prompt = 'They believe {belief}. {contxt} {task} {{fine}} {"json": {}}'
    bot = {
        "kind": "openai",
        "model": "m",
        "base_url": "http://127.0.0.1:9",
        "system_prompt": prompt,
    }
    (path := tmp_path / "study.toml").write_text(study_text(bots={"a": bot}, tasks="tasks.csv"))
    for action in ("create", "check"):
        with pytest.raises(CommandError) as raised:
            call_command("study", action, path, stdout=(said := io.StringIO()))
        _, belief, context = str(raised.value).splitlines()
        assert "{belief}" in belief and "{contxt}; did you mean {context}?" in context
    assert "Left out of the study: `Owner`" in said.getvalue()
