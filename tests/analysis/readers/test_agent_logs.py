"""Logs of bots that call tools."""

import gzip
import json
import random
from pathlib import Path

import pytest

from analysis.api import build_report, load
from chatbots.conversation import Step, Turn
from chatbots.errors import UserError
from chatbots.readers.transcripts import read_transcripts

LOGS = Path(__file__).parents[2] / "fixtures" / "agents"
ASK = {"role": "user", "content": "Go."}
X, BOTH = {"type": "text", "value": "x"}, {"input": {}, "output": "x"}


def calls(*listed):
    made = [{"id": i, "function": {"name": name, "arguments": text}} for i, name, text in listed]
    return {"role": "assistant", "content": None, "tool_calls": made}


def answer(id_, text):
    return {"role": "tool", "tool_call_id": id_, "content": text}


def says(text, **fields):
    return {"role": "assistant", "content": text, **fields}


@pytest.fixture
def turns(write):
    def turns(*messages):
        (found,) = read_transcripts(write("log.jsonl", [{"any": list(messages)}])).transcripts
        return found.turns

    return turns


@pytest.mark.parametrize("log", sorted(LOGS.glob("*.jsonl")), ids=lambda path: path.stem)
def test_what_each_sdk_wrote_is_the_same_chat(log):
    (found,) = read_transcripts(log).transcripts
    texts = ["Refund A17 and B4.", "A17 is refunded, but B4 is not.", "Thanks.", "You are welcome."]
    assert (found.bot, [turn.text for turn in found.turns]) == ("kite", texts)
    before, done, failed = (step for step in found.turns[1].steps if step.kind != "reasoning")
    assert before == Step("text", "Let me check.")
    assert done == Step("tool", name="refund", arguments='{"order": "A17"}', result="refunded")
    assert (failed.arguments, failed.is_error) == ('{"order": "B4"}', True)
    assert failed.result.endswith("too late") and not found.turns[3].steps


def test_results_out_of_order_lost_results_and_bad_arguments_all_survive(turns):
    asked = calls(("1", "a", "{"), ("2", "b", "{}"), ("3", "c", ""))
    found = turns(ASK, asked, answer("2", "two"), answer("1", "one"), answer("9", "whose?"))
    assert found[1].text == ""
    assert [(step.name, step.arguments, step.result) for step in found[1].steps] == [
        ("a", "{", "one"),
        ("b", "{}", "two"),
        ("c", "", None),
        ("", "", "whose?"),
    ]


def test_an_id_that_comes_again_means_the_later_call(turns):
    found = turns(ASK, calls(("1", "a", "")), ASK, calls(("1", "b", "")), answer("1", "done"))
    assert [turn.steps[0].result for turn in found[1::2]] == [None, "done"]


@pytest.mark.parametrize(
    ("text", "is_error"),
    [
        ("ERROR: refund denied", True),
        ("KeyError: 'order'", True),
        ('{"error": "no such order"}', True),
        ('{"error": null, "rows": 3}', False),
        ("requests.exceptions.HTTPError: 500", True),
        ("Error 404: no such order", True),
        ("An error occurred while running the tool. Please try again. Error: late", True),
        ("Terror: A Novel", False),
        ("Errors: 0", False),
        ("Error codes are listed in the manual.", False),
    ],
)
def test_a_result_is_an_error_only_if_it_says_so(turns, text, is_error):
    assert turns(ASK, calls(("1", "a", "")), answer("1", text))[1].steps[0].is_error is is_error


def test_reasoning_refusals_and_images(write):
    looked = {
        "role": "user",
        "content": [{"type": "text", "text": "Broken?"}, {"type": "image_url"}],
    }
    folded = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm.\n</details>'
    chats = [
        [ASK, says("<think>Stall.</think>It left.")],
        [ASK, says(f"{folded}\nIt came.")],
        [{"role": "user", "content": "<think>Mine.</think>"}, says("Use `</think>` to close it.")],
        [looked, says(None, refusal="I cannot judge that.")],
    ]
    file = read_transcripts(write("log.jsonl", [{"messages": chat} for chat in chats]))
    assert file.transcripts[0].turns[1] == Turn("bot", "It left.", (Step("reasoning", "Stall."),))
    assert [[turn.text for turn in each.turns] for each in file.transcripts[1:]] == [
        ["Go.", "It came."],
        ["<think>Mine.</think>", "Use `</think>` to close it."],
        ["Broken?\n[image]", "I cannot judge that."],
    ]
    assert "1 image" in file.account[-1] and "2 blocks of reasoning" in file.account[-2]
    sheet = write("log.csv", "model,prompt,response\nkite,Go.,<think>Stall.</think>It left.\n")
    assert read_transcripts(sheet).transcripts[0].turns == file.transcripts[0].turns


@pytest.mark.parametrize(
    "messages",
    [
        [ASK, {"type": "mcp_call", "id": "1", "name": "a", "arguments": "{}", "output": "x"}],
        [
            {"from": "human", "value": "Go."},
            {"from": "function_call", "value": '{"name": "a", "arguments": {}}'},
            {"from": "observation", "value": "x"},
        ],
        [
            {"type": "human", "content": "Go."},
            {"type": "ai", "content": "", "tool_calls": [{"id": "1", "name": "a", "args": {}}]},
            {"type": "tool", "tool_call_id": "1", "content": "x"},
        ],
        [
            ASK,
            says(None, function_call={"name": "a", "arguments": "{}"}),
            {"role": "function", "name": "a", "content": "x"},
        ],
        [
            {"role": "user", "parts": [{"text": "Go.", "function_call": None}]},
            {
                "role": "model",
                "parts": [{"text": None, "function_call": {"name": "a", "args": {}}}],
            },
            {"role": "user", "parts": [{"functionResponse": {"name": "a", "response": "x"}}]},
        ],
        [
            {"role": "user", "content": [{"text": "Go."}, {"cachePoint": {"type": "default"}}]},
            says([{"toolUse": {"toolUseId": "1", "name": "a", "input": {}}}]),
            ASK | {"content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "x"}]}}]},
        ],
        [
            ASK,
            says([{"type": "tool-call", "toolCallId": "1", "toolName": "a", "input": {}}]),
            {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "1", "output": X}]},
        ],
        [
            ASK,
            says([{"type": "step-start"}, {"type": "tool-a", "toolCallId": "1", **BOTH}]),
        ],
        [
            ASK,
            says(None, toolCalls=calls(("1", "a", "{}"))["tool_calls"]),
            {"role": "tool", "toolCallId": "1", "content": "x"},
        ],
    ],
    ids=[
        *("MCP", "ShareGPT", "LangChain", "functions"),
        *("Gemini", "Bedrock", "Vercel", "Vercel UI", "AG-UI"),
    ],
)
def test_other_ways_to_write_a_call(turns, messages):
    step = Step("tool", name="a", arguments="{}", result="x")
    assert turns(*messages) == (Turn("human", "Go."), Turn("bot", "", (step,)))


def test_the_reasoning_of_gemini_and_bedrock_is_no_part_of_the_reply(turns):
    thoughts = (
        {"text": "Hm.", "thought": True},
        {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
    )
    for thought in thoughts:
        reply = turns(ASK, says([thought, {"text": "Yes."}]))[1]
        assert reply == Turn("bot", "Yes.", (Step("reasoning", "Hm."),))


def test_a_result_that_only_looks_like_a_call_stays_a_result(turns):
    history = [{"type": "phone_call", "id": 3}]
    (step,) = turns(ASK, calls(("1", "a", "")), answer("1", history))[1].steps
    assert json.loads(step.result) == history


@pytest.mark.parametrize(
    "beside",
    [
        {"tools": [{"type": "function", "name": "a", "parameters": {}}]},
        {"participants": [{"role": "agent", "name": "Ann"}, {"role": "customer", "name": "Bo"}]},
        {"expected": [says("No.")]},
        {"expectedOutput": {"calls": [{"name": "refund_all", "order": "A17"}]}},
    ],
    ids=lambda beside: next(iter(beside)),
)
def test_other_lists_are_not_the_chat_and_what_is_expected_may_be_any_value(write, beside):
    log = write("log.jsonl", [{"model": "kite", "input": [ASK, says("Yes.")], **beside}])
    (found,) = read_transcripts(log).transcripts
    assert [turn.text for turn in found.turns] == ["Go.", "Yes."]
    expected = [value for key, value in beside.items() if key.startswith("expected")]
    shown = found.expected.removeprefix("```json").removesuffix("```")
    assert json.loads(f"[{shown}]") == expected


def test_a_file_may_be_bare_lists_of_messages(write):
    file = read_transcripts(write("kite.jsonl", [[ASK, says("One.")], [ASK, says("Two.")]]))
    assert [(t.bot, t.turns[1].text) for t in file.transcripts] == [
        ("kite", "One."),
        ("kite", "Two."),
    ]


def observations(number, messages, rng):
    """A chat as Langfuse's rows, with a trace for each turn. Some apps send only recent history."""
    rows, trace, asked = [], 0, {}
    is_forgetful = rng.random() < 0.5
    for n, message in enumerate(messages):
        trace += message["role"] == "user"
        row = {"id": f"{number}-{n}", "traceId": f"{number}-t{trace}", "sessionId": f"s{number}"}
        row |= {"startTime": f"2026-01-01T00:{n // 60:02}:{n % 60:02}Z", "parentObservationId": "p"}
        if message["role"] == "user":
            start = n if is_forgetful else 0
            rows.append(
                row | {"type": "SPAN", "parentObservationId": None, "input": message["content"]}
            )
        elif message["role"] == "assistant":
            asked |= {each["id"]: each["function"] for each in message.get("tool_calls") or ()}
            texts = {"input": json.dumps(messages[start:n]), "output": json.dumps(message)}
            rows.append(row | texts | {"type": "GENERATION", "model": "kite"})
        elif message["role"] == "tool":
            call = asked[message["tool_call_id"]]
            texts = {"input": call["arguments"], "output": message["content"]}
            rows.append(row | texts | {"type": "TOOL", "name": call["name"]})
    return rows


def test_the_real_tau_bench_results_as_published_and_as_traces(real_data, write):
    path = real_data / "tau-bench" / "gpt-4o-airline.json.gz"
    runs = json.loads(gzip.decompress(path.read_bytes()))
    file = read_transcripts(path, bot_column="file")
    for run, found in zip(runs, file.transcripts, strict=True):
        made = [call["function"] for each in run["traj"] for call in each.get("tool_calls") or ()]
        results = [each["content"] for each in run["traj"] if each["role"] == "tool"]
        steps = [step for turn in found.turns for step in turn.steps if step.kind == "tool"]
        assert [{"name": step.name, "arguments": step.arguments} for step in steps] == made
        assert [step.result for step in steps] == results
        assert found.source_ids == {"task_id": str(run["task_id"]), "trial": str(run["trial"])}
        assert found.log_outcome == {"reward": run["reward"] == 1}
        assert all(action["name"] in found.expected for action in run["info"]["task"]["actions"])
    assert "577 tool calls: 21 errors" in " ".join(file.account)
    assert not load(path).study.questions

    rng = random.Random(0)
    rows = [row for n, run in enumerate(runs[:25]) for row in observations(n, run["traj"], rng)]
    traced = read_transcripts(write("langfuse.jsonl", rng.sample(rows, len(rows)))).transcripts
    assert {each.id: each.turns for each in traced} == {
        f"s{n}": each.turns for n, each in enumerate(file.transcripts[:25])
    }


def test_a_trace_keeps_a_repeated_message_and_leaves_out_a_guardrail(write):
    def trace(number, reply):
        guard = {"input": [{"role": "user", "content": "Is “Yes” rude?"}], "output": says("No")}
        main = {
            "input": [{"role": "user", "content": "Yes"}],
            "output": says(reply),
            "model": "kite",
        }
        inner = [
            {"type": "GENERATION", "parentObservationId": "p", "startTime": f"{number}.{n}", **each}
            for n, each in enumerate((guard, main))
        ]
        own = {"id": f"t{number}", "timestamp": str(number), "sessionId": "s", "input": "Yes"}
        return own | {"observations": inner, "scores": [{"name": "wit", "value": 4}]}

    path = write("traces.json", {"data": [trace(2, "Done."), trace(1, "Sure?")]})
    file = read_transcripts(path)
    assert [turn.text for turn in file.transcripts[0].turns] == ["Yes", "Sure?", "Yes", "Done."]
    assert file.transcripts[0].source_ids["trace_id"] == "t1 t2"
    assert "2 records (a model's call outside the chat" in " ".join(file.account)
    assert [question.name for question in load(path).study.questions] == ["wit"]


def test_a_trace_without_generations_has_its_own_input_and_output(write):
    tool = {"type": "TOOL", "name": "a", "startTime": "2", "input": {}, "output": "x"}
    trace = {"id": "t", "timestamp": "1", "input": "Go.", "output": "Gone.", "observations": [tool]}
    (found,) = read_transcripts(write("traces.json", [trace])).transcripts
    step = Step("tool", name="a", arguments="{}", result="x")
    assert found.turns == (Turn("human", "Go."), Turn("bot", "Gone.", (step,)))


@pytest.mark.parametrize("holder", ["input", "output", "generation"])
def test_a_call_that_both_the_messages_and_a_span_show_counts_once(write, holder):
    chat = [ASK, calls(("1", "a", "{}")), answer("1", "x"), says("Gone.")]
    tool = {"type": "TOOL", "name": "a", "startTime": "2", "input": {}, "level": "ERROR"}
    last = {"type": "GENERATION", "startTime": "3", "input": chat[:3], "output": chat[3]}
    trace = {"id": "t", "input": "Go.", "output": "Gone.", "observations": [tool]} | {
        "input": {"input": chat[:3]},
        "output": {"output": {"messages": chat}},
        "generation": {"observations": [tool, last]},
    }[holder]
    (found,) = read_transcripts(write("traces.json", [trace])).transcripts
    step = Step("tool", name="a", arguments="{}", result="x", is_error=True)
    assert found.turns == (Turn("human", "Go."), Turn("bot", "Gone.", (step,)))


def test_spans_without_content_say_how_to_record_it(write):
    batch = {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "1"}]}]}]}
    with pytest.raises(UserError, match="CAPTURE_MESSAGE_CONTENT"):
        read_transcripts(write("spans.jsonl", [batch]))


@pytest.mark.parametrize("log", sorted(LOGS.glob("*.jsonl")), ids=lambda path: path.stem)
def test_a_damaged_log_is_read_or_refused_with_a_message(log, write):
    def slots(value):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        for key in keys:
            yield value, key
            yield from slots(value[key]) if isinstance(value[key], dict | list) else ()

    rng, outcomes = random.Random(1), set()
    for _ in range(60):
        records = list(map(json.loads, log.read_text().splitlines()))
        holder, key = rng.choice(list(slots(records)))
        holder[key] = rng.choice([None, 7, "x", [], {}, [None], {"type": []}, [{"type": "x_call"}]])
        try:
            outcomes.add(bool(read_transcripts(write("log.jsonl", records)).transcripts))
        except UserError as error:
            assert "log.jsonl" in str(error)
    assert outcomes == {True}


def test_the_report_says_how_often_the_log_and_people_disagree(read):
    verdicts = [(True, [5, 4]), (True, [1, 2]), (True, [2, 3]), (False, [4, 5]), (False, [1, 5])]
    records = [
        {"model": "kite", "success": logged, "ratings": {"solved_it": scores}}
        | {"messages": [ASK, says(f"Reply {n}")]}
        for n, (logged, scores) in enumerate([*verdicts, (False, [1, 1])])
    ]
    report = build_report(read(records, "log.jsonl"))
    disagreement, undecided = report.findings["The log's outcome"]
    assert disagreement.startswith("The log's success and people disagree on 3 of 5 chats (60%")
    assert "a mean above 3 on solved it" in disagreement
    assert disagreement.endswith("Only the log saw a success in 2, and only people in 1.")
    assert undecided == "People were evenly divided or neutral on 1 chat."
    assert len(report.tables["log_outcome"]) == 6


def test_an_outcome_may_have_gaps_and_one_that_is_no_verdict_is_named(write):
    def read(*rewards):
        rows = "".join(f"kite;Go {n}.;Done.;{each}\n" for n, each in enumerate(rewards))
        return read_transcripts(write("log.csv", f"model;prompt;response;reward\n{rows}"))

    found = [each.log_outcome for each in read("1,00", "0.0E+00", "n/a", "NaN").transcripts]
    assert found == [{"reward": True}, {"reward": False}, {}, {}]
    graded = read("1", "0.5")
    assert not graded.transcripts[0].log_outcome
    assert any("since '0.5' is neither 1 nor 0" in line for line in graded.account)
