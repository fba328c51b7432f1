"""Creating, changing and trying a study in the console."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile as Upload

from chatbots.bots.echo import EchoBot
from evalsite.console.setup.editor import MAX_ATTACHED_BYTES, line_of
from surveys.models import Message, Participation, ReplyJob, Study
from surveys.studies import create_study
from surveys.study_file.reading import MAX_FILE_BYTES, parse_study_file, preset_names, preset_text
from tests.support.console import Console, soup_of, table_of, text_of
from tests.support.fake_openai import FakeOpenAI
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study, study_text
from tests.surveys.test_tasks import TASKS, write_tasks

NEW = "/console/new/"
SAY = "/console/playground/say/"


@pytest.fixture
def console(db):
    return Console()


def editor_text(response):
    return soup_of(response).select_one("textarea").text.removeprefix("\n")


def endpoint(server, **settings):
    return {"kind": "openai", "model": "m", "base_url": server.url, "retries": 0, **settings}


@pytest.mark.parametrize("preset", preset_names())
def test_each_preset_becomes_a_study_whose_pages_open(console, preset):
    text = editor_text(console.get(NEW, preset=preset))
    home = console.post(NEW, text=text.replace("\n", "\r\n"), action="save")["HX-Redirect"]
    assert Study.objects.get(name=preset).source == text
    overview = console.get(home)
    assert "Nobody has entered yet" in overview.text
    for tab in soup_of(overview).select(".tabs a"):
        assert console.get(tab["href"]).status_code == 200


def test_faults_are_shown_beside_the_text_with_their_line(console):
    text = study_text(chat={"max_wrods": 9})
    response = console.post(NEW, text=text, action="save")
    line = text.splitlines().index("max_wrods = 9") + 1
    assert f"did you mean max_words? Go to line {line}" in text_of(response)
    assert editor_text(response) == text
    assert not Study.objects.exists()


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("name: use letters", 1),
        ("questions[2].text: is missing; add it", 5),
        ("questions[2].min: must be a whole number", 6),
        ("it is not valid TOML: Invalid value (at line 4, column 2)", 4),
        ("two questions are called 'a'; rename one", None),
    ],
)
def test_a_fault_is_traced_to_its_line(fault, line):
    assert (
        line_of(fault, 'name = "?"\n[[questions]]\nname = "a"\nmin = 1\n[[questions]]\nMin = ""')
        == line
    )


def test_an_uploaded_study_can_name_its_attachments_and_nothing_else(console, tmp_path):
    personas = "\n".join(
        " | ".join(f"I own {n} hats of kind {k}." for k in "abcd") for n in range(9)
    )
    (tmp_path / "own.txt").write_text(personas)
    outside = study_text(personas=str(tmp_path / "own.txt"))
    assert "only files uploaded with it" in console.post(NEW, text=outside, action="save").text

    file = Upload("study.toml", study_text(personas="own.txt").encode("utf-8-sig"))
    console.post(NEW, file=file, attachments=Upload("own.txt", personas.encode()), action="save")
    assert Study.objects.get().personas.count() == 9

    console.post("settings/", text=study_text(personas="own.txt", quotas={"a": 7}), action="save")
    assert Study.objects.get().protocol.quota("a") == 7


@pytest.mark.parametrize(
    ("field", "content", "complaint"),
    [
        ("file", b"#" * (MAX_FILE_BYTES + 1), "is over 200,000 bytes"),
        ("file", "name".encode("utf-16"), "Save it as UTF-8"),
        ("attachments", b"#" * (MAX_ATTACHED_BYTES + 1), "Attach at most"),
    ],
    ids=["large", "utf-16", "large attachment"],
)
def test_a_bad_upload_is_refused_and_the_text_kept(console, field, content, complaint):
    response = console.post(NEW, text=study_text(), action="save", **{field: Upload("x", content)})
    assert complaint in response.text
    assert editor_text(response) == study_text()


def test_checking_pings_each_bot_and_stores_nothing(console):
    with FakeOpenAI() as server:
        server.script(500)
        text = study_text(bots={"sound": ECHO, "broken": endpoint(server)})
        checks = soup_of(console.post(NEW, text=text, action="check")).select(".checks li")
    assert ["failed" in check.text for check in checks] == [False, True]
    assert not Study.objects.exists()


def test_quotas_change_in_place_and_a_frozen_protocol_does_not(console):
    Worker.entering(make_study(), origin="live").complete()
    console.post("settings/", text=study_text(dialogues_per_bot=7), action="save")
    refusal = console.post("settings/", text=study_text(seed=1), action="save")
    assert "its protocol is frozen" in refusal.text
    protocol = Study.objects.get().protocol
    assert (protocol.dialogues_per_bot, protocol.seed) == (7, 0)


def test_pause_clone_and_close(console):
    make_study()
    console.post("status/", status="paused")
    assert "Resume it to rehearse" in console.post("rehearse/", workers=1, via="link").text
    assert "exists already" in console.post("clone/", name="trial").text
    assert console.post("clone/", name="Second")["HX-Redirect"] == "/console/studies/second/"
    console.post("status/", status="closed")
    assert "closed for good" in console.post("status/", status="open").text
    assert dict(Study.objects.values_list("name", "status")) == {
        "trial": "closed",
        "second": "open",
    }


def test_a_participant_is_erased_only_on_the_second_press(console):
    seat = Worker.entering(make_study(), worker_id="w1").complete().seat
    offer = soup_of(console.post("erase/", who="w1"))
    assert "has 1 dialogue" in offer.text
    assert "hello there" in console.text(f"dialogues/{seat.dialogue_id}/")
    console.post("erase/", who="w1", confirm=offer.select_one("[name=confirm]")["value"])
    assert "hello there" not in console.text(f"dialogues/{seat.dialogue_id}/")
    assert console.get(f"dialogues/{seat.dialogue_id}/belief/").status_code == 200


def test_a_preview_meets_the_chosen_bot_as_pilot_data(console):
    study = make_study()
    for bot in "bba":
        assert console.post("preview/", bot=bot)["HX-Redirect"].startswith("/work/")
        Worker(Participation.objects.latest("pk")).complete()
    met = study.dialogues.order_by("pk").values_list("arm__name", "origin")
    assert list(met) == [("b", "pilot"), ("b", "pilot"), ("a", "pilot")]


def test_progress_counts_each_bot_and_is_sent_only_when_it_changes(console):
    study = make_study(bots={"a": ECHO}, dialogues_per_bot=5)
    Worker.entering(study, origin="simulated").complete()
    Worker.entering(study).complete()
    for position, seconds in ((1, 1.0), (3, 3.0)):
        Message.objects.filter(position=position).update(latency=seconds)
    ReplyJob.objects.filter(position=1).update(errors=["The server answered 500."])
    poll = soup_of(console.get()).select_one("#live")["hx-get"]
    assert console.get(poll).status_code == 204

    Worker.entering(study).start()
    update = console.get(poll)
    assert table_of(update) == [["a", "1 of 5", "1", "0", "2.0 s", "2.9 s", "1"]]
    assert "The server answered 500." in update.text


def test_the_playground_shows_a_rerankers_candidates_best_first(console):
    bot = {"kind": "network", "weights": "seq2seq", "rerank": {"candidates": 4, "simulations": 2}}
    arm = make_study(bots={"curious": bot}).arms.get()
    assert "Your character" in console.text("/console/playground/", bot=f"arm:{arm.pk}")
    response = console.post(SAY, bot=f"arm:{arm.pk}", text="Hello there!")
    candidates = table_of(response)
    gains = [float(gain) for _, gain in candidates]
    assert len(gains) > 1 and gains == sorted(gains, reverse=True)
    said = [field["value"] for field in soup_of(response).select("[name=said]")]
    assert said == ["Hello there!", candidates[0][0]]


def test_the_playground_sends_the_whole_chat_and_names_a_fault(console):
    with FakeOpenAI() as server:
        bot = f"arm:{make_study(bots={'mine': endpoint(server)}).arms.get().pk}"
        server.script("<b>Fine</b>", 500)
        assert "&lt;b&gt;Fine" in console.post(SAY, bot=bot, said=["1", "2"], text="3").text
        assert "The bot did not reply" in console.post(SAY, bot=bot, text="4").text
    sent = [(each["role"], each["content"]) for each in server.requests[0]["messages"][-3:]]
    assert sent == [("user", "1"), ("assistant", "2"), ("user", "3")]


def test_an_open_playground_follows_an_edit_and_sends_a_tasks_context(console, tmp_path):
    with FakeOpenAI() as server:

        def save(prompt):
            bots = {"mine": endpoint(server, system_prompt=prompt)}
            text = study_text(bots=bots, tasks=write_tasks(tmp_path))
            return create_study(parse_study_file(text, tmp_path), replace=True)

        bot = f"arm:{save('Old. {context}').arms.get().pk}"
        study = save("New. {context}")
        console.post(SAY, bot=bot, seed=0, text="Hello")
    assert server.requests[0]["messages"][0]["content"] == f"New. {TASKS[0].context}"
    page = console.text("/console/playground/", bot=bot)
    assert "Be polite, please" in page and "replaced" not in page
    assert study.usage.get().purpose == "playground"


def test_the_playground_gives_an_agent_its_steps_its_session_and_a_typed_answer(console):
    with FakeOpenAI() as server:
        body = {"session": "{session}", "log": "{messages_with_steps}", "why": "{reason}"}
        agent = {"kind": "http", "url": f"{server.url}/chat/completions", "body": body}
        agent |= {"reply": "text", "steps": "calls", "session": "id"}
        reason = {"name": "reason", "when": "before", "type": "text", "text": "Why?"}
        study = make_study(bots={"agent": agent}, questions=[RATING, reason])
        server.outage = (200, {"id": 7, "calls": [{"name": "pay"}]})
        form = {"bot": f"arm:{study.arms.get().pk}", "value-reason": "Habit"}
        first = soup_of(console.post(SAY, text="Pay", **form))
        for name in ("said", "done"):
            form[name] = [field["value"] for field in first.select(f"[name={name}]")]
        console.post(SAY, text="Thanks", **form)
    sent = server.requests[1]
    assert (sent["session"], sent["why"]) == (7, "Habit")
    assert sent["log"][1]["tool_calls"][0]["function"]["name"] == "pay"


def test_the_playground_loads_no_bot_by_path(console):
    for bot in ("chatbots/pretrained/seq2seq", "huggingface:some/model", "arm:1"):
        assert "There is no bot called" in console.post(SAY, bot=bot, text="Hi").text


def test_a_slow_reply_in_the_playground_stalls_nobody(site, monkeypatch):
    asked, released = threading.Event(), threading.Event()
    study, session = make_study(), Console().client.cookies["sessionid"].value

    def slow_reply(bot, conversation):
        asked.set()
        released.wait(120)
        return echo(bot, conversation)

    echo = EchoBot.reply
    monkeypatch.setattr(EchoBot, "reply", slow_reply)
    cookies, form = {"sessionid": session, "csrftoken": "x" * 32}, {"csrfmiddlewaretoken": "x" * 32}
    with httpx.Client(base_url=site.url, cookies=cookies, timeout=60) as http:
        with ThreadPoolExecutor(1) as thread:
            slow = thread.submit(http.post, SAY, data={"bot": "echo", "text": "Hi", **form})
            try:
                assert asked.wait(60)
                assert http.get(Worker.entering(study).path).status_code == 200
                assert http.get("/console/studies/trial/").status_code == 200
                assert not slow.done()
            finally:
                released.set()
        assert slow.result().status_code == 200


def test_the_plan_agrees_with_the_textbook(console):
    form = {"goal": "difference", "amount": 0.5, "bots": 2, "bots_per_rater": 1, "comparisons": 1}
    form |= {"sd": 1, "rater_share": 0, "power": 0.8, "alpha": 0.05, "cost_per_dialogue": 2}
    # A two-sample t-test needs 64 a group to find half a standard deviation.
    result = console.text("/console/plan/result/", **form)
    assert "Dialogues per bot 64" in result and "Cost 256.00" in result
    assert console.get("/console/plan/result/", **{**form, "power": 2}).status_code == 422
    assert "Bots: Enter a whole number" in console.text("/console/plan/result/", bots="x")


def planned(console):
    """The study's Plan tab, and the result that its form asks for as it stands."""
    form = soup_of(console.get("plan/")).select_one("form[hx-get]")
    fields = {each["name"]: each.get("value", "") for each in form.select("input")}
    fields["goal"] = form.select_one("option[selected]")["value"]
    return fields, console.text(form["hx-get"], **fields)


@pytest.mark.parametrize(
    ("preset", "comparisons", "result"),
    [
        ("paper", "24", "Dialogues per bot 495"),
        ("assistant", "1", "detect a difference of 0.15"),
        ("arena", "15", "votes to detect a bot that wins 60%"),
        ("transcripts", "3", "transcripts"),
    ],
)
def test_the_planner_counts_comparisons_as_the_report_does(db, preset, comparisons, result):
    make_study(preset_text(preset))
    fields, text = planned(Console(preset))
    assert fields["comparisons"] == comparisons and result in text
