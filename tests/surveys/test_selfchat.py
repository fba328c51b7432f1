import io
import json

import pytest
import tomli_w
from django.core.management import CommandError, call_command

from chatbots.bots.registry import build_bot
from chatbots.errors import UserError
from surveys.models import Usage
from tests.support.agent import serving_shop
from tests.support.fake_openai import FakeOpenAI
from tests.support.studies import ECHO, RATING, make_study
from tests.surveys.test_tasks import TASKS, write_tasks

pytestmark = pytest.mark.django_db


@pytest.fixture
def server(tmp_path):
    with FakeOpenAI() as server:
        model = {"kind": "openai", "model": "big", "base_url": server.url, "retries": 0}
        make_study(bots={"a": model, "b": ECHO}, tasks=write_tasks(tmp_path))
        yield server


def selfchat(path, *flags):
    call_command("selfchat", "trial", "--out", path, *flags, stdout=(said := io.StringIO()))
    return said.getvalue()


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_it_states_its_tokens_before_it_sends_anything(server, tmp_path):
    said = selfchat(tmp_path / "out.jsonl", "--check")
    assert "Chats to simulate: 6" in said and "big will read about" in said
    assert not server.requests and not (tmp_path / "out.jsonl").exists()


def test_its_file_can_be_rated_side_by_side(server, tmp_path):
    selfchat(path := tmp_path / "out.jsonl")
    written = records(path)
    assert {each["provenance"] for each in written} == {"model-written"}
    assert len({(each["item"], each["messages"][0]["content"]) for each in written}) == 3
    prompts = [request["messages"][0]["content"] for request in server.requests]
    assert not any(TASKS[0].context in each and TASKS[0].text in each for each in prompts)
    assert all(any(part in each for each in prompts) for part in (TASKS[0].context, TASKS[0].text))

    keys = {"name": "read", "side_by_side": True, "questions": [{"type": "vote"}]}
    study = make_study(tomli_w.dumps({"transcripts": str(path), **keys}))
    assert study.dialogues.count() == 6
    assert dict(study.tasks.values_list("name", "text")) == {t.name: t.text for t in TASKS}


def test_it_resumes_after_an_outage_and_a_line_cut_short(server, tmp_path):
    path = tmp_path / "out.jsonl"
    server.script(*["Fine."] * 5)
    server.outage = 500
    with pytest.raises(CommandError, match=r"Wrote 2\. Run the command again for the other 4"):
        selfchat(path, "--parallel", "1")
    before = path.read_text()
    path.write_text(before + before[:50])
    server.outage = None
    assert "Written already: 2" in selfchat(path)
    assert path.read_text().startswith(before)
    assert len({each["id"] for each in records(path)}) == len(records(path)) == 6
    sent = len(server.requests)
    assert "holds 6 model-written" in selfchat(path) and len(server.requests) == sent
    with pytest.raises(CommandError, match="from other settings"):
        selfchat(path, "--turns", "3")


@pytest.mark.parametrize("text", ["my notes", '{"model": "a", "messages": []}\n'])
def test_it_never_writes_into_somebody_elses_file(server, tmp_path, text):
    (path := tmp_path / "out.jsonl").write_text(text)
    with pytest.raises(CommandError, match="did not write it"):
        selfchat(path)
    assert path.read_text() == text


def test_a_bot_that_cannot_be_loaded_loses_no_other_bots_chats(server, tmp_path, monkeypatch):
    def build(spec):
        if spec.kind == "echo":
            raise UserError("It needs an extra.")
        return build_bot(spec)

    monkeypatch.setattr("surveys.selfchat.talking.build_bot", build)
    with pytest.raises(CommandError, match=r"b: It needs an extra\.\nWrote 3\."):
        selfchat(path := tmp_path / "out.jsonl")
    assert [each["model"] for each in records(path)] == ["a"] * 3


def test_reasoning_and_filtered_turns_are_logged_and_all_tokens_are_counted(server, tmp_path):
    filtered = {"content": "Two words", "finish_reason": "content_filter"}
    server.script("Hi.", "<think>Hm.</think>Yes.", "More?", filtered)
    selfchat(path := tmp_path / "out.jsonl", "--parallel", "1", "--items", "1")
    _, first, _, second = records(path)[0]["messages"]
    assert first == {"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."}
    assert second["content"] == "[A content filter stopped this reply.]"
    assert "Hm." not in str(server.requests)
    assert Usage.objects.filter(bot="a", purpose="selfchat").count() == len(server.requests)


def test_an_agents_calls_are_logged_and_read_back_as_steps(tmp_path):
    (tasks := tmp_path / "tasks.csv").write_text("text\nRefund A1 and B2\n")
    with serving_shop() as shop:
        make_study(bots={"shop": {"kind": "ag-ui", "url": shop.url}}, tasks=str(tasks))
        said = selfchat(path := tmp_path / "out.jsonl", "--user", "echo", "--turns", "1", "--yes")
    assert "The agent shop will get 1 turn," in said and "no tokens" not in said
    study = make_study(
        tomli_w.dumps({"name": "read", "transcripts": str(path), "questions": [RATING]})
    )
    steps = study.dialogues.get().messages.get(position=1).steps
    assert [(step["kind"], step.get("is_error")) for step in steps] == [
        ("reasoning", None),
        ("text", None),
        ("tool", False),
        ("tool", True),
    ]
