"""Questions before and after a chat, a control group, and answers that reach the bot."""

import io
import json
from collections import Counter
from html import escape

import numpy as np
import pytest
from django.core.management import call_command

from analysis.api import build_report, load
from evalsite.server import serve_in_thread
from surveys.models import Message, Participation
from surveys.payments import review
from surveys.payments.standing import books
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.planting import attitude_answers
from surveys.rehearsal.run import rehearse
from surveys.sitting.demand import sittings_needed
from surveys.sitting.entry import Refusal
from surveys.studies.preregistration import preregistration
from surveys.studies.progress import progress
from surveys.study_file.reading import StudyFileError, parse_protocol, preset_text
from tests.support.clock import pass_time
from tests.support.console import Console
from tests.support.fake_openai import FakeOpenAI
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import ECHO, RATING, make_study, study_text

pytestmark = pytest.mark.django_db

SUPPORT = {"name": "support", "text": "I support it.", "when": "both"}
HARMFUL = {"name": "harmful", "text": "It is harmful.", "when": "both"}
REASON = {"name": "reason", "type": "text", "text": "Why so?", "when": "before"}
CHECK = {"text": "Pick blue.", "options": ["Red", "Blue"], "answer": "Blue"}
EFFECT = {
    "bots": {"control": "none", "a": ECHO},
    "questions": [SUPPORT, HARMFUL, REASON],
    "measures": {"attitude": ["support", "-harmful"]},
}
HOSTILE = 'No "way".\n{support} {context} <script>x</script> **[a](https://example.org)**'


def effect_study(**keys):
    return make_study(**EFFECT | keys)


def assigned(study, arm, **first_answers):
    worker = Worker.entering(study, arm=arm and study.arms.get(name=arm))
    worker.post(consent="yes")
    worker.answer(**first_answers)
    worker.post()
    return worker


def answers(worker):
    return list(worker.participation.answers.values_list("page", "question", "value"))


@pytest.mark.parametrize("arm", ["control", "a"])
def test_haste_before_or_after_is_flagged_alike_in_every_arm(arm):
    study = effect_study(quality={"min_seconds_per_question": 50, "max_characters_per_second": 0})

    def flags(before, after):
        worker = Worker.entering(study, arm=study.arms.get(name=arm))
        worker.post(consent="yes")
        pass_time(before)
        worker.answer()
        worker.post()
        if arm == "a":
            worker.chat()
        pass_time(after)
        assert worker.answer() and worker.status == "finished"
        return [flag.detail.split(" in ")[0] for flag in worker.participation.flags.all()]

    assert flags(110, 110) == []
    assert flags(0, 110) == flags(110, 0) == ["Answered 2 questions"]


def test_a_question_is_asked_again_without_the_chat_or_the_first_answer():
    study = effect_study(questions=[SUPPORT, HARMFUL, REASON, RATING])
    worker = assigned(study, "a", support=2, harmful=4, reason="Marmalade").chat()
    page = worker.page()
    assert "I support it." in page and "How engaging" not in page
    assert not any(each in page for each in ("Marmalade", "Why so?", "You said", " checked"))
    worker.answer(support=5, harmful=1)
    assert worker.answer(engagingness=3) and worker.status == "finished"
    assert answers(worker) == [
        ("screening", "support", 2),
        ("screening", "harmful", 4),
        ("screening", "reason", "Marmalade"),
        ("after", "support", 5),
        ("after", "harmful", 1),
        ("rating", "engagingness", 3),
    ]
    late = worker.client.post(worker.path, {"step": "after.0.0", "support": 1, "harmful": 1})
    assert late.url.endswith("answered_before")


def test_the_arms_see_the_same_pages_until_they_are_assigned():
    study, seen = effect_study(), set()
    for arm in study.arms.all():
        worker = Worker.entering(study, arm=arm)
        pages = [worker.page(), worker.post(consent="yes") and worker.page()]
        pages.append(worker.answer() and worker.page())
        assert worker.participation.arm is None
        seen.add(tuple(page.partition("<main")[2] for page in pages))
        worker.post()
        assert worker.participation.arm == arm
    assert len(seen) == 1 and "Chance decides" in pages[2]


def test_a_control_group_fills_its_quota_and_one_who_leaves_frees_the_place():
    study = effect_study(dialogues_per_bot=2, attention_check=CHECK)
    workers = [assigned(study, None) for _ in range(4)]
    assert Counter(worker.status for worker in workers) == {"after": 2, "chatting": 2}
    with pytest.raises(Refusal, match="places in this study are taken"):
        Worker.entering(study)
    careless, leaver = (worker for worker in workers if worker.status == "after")
    careless.answer(attention_check=0)
    kinds = sorted(flag.kind for flag in careless.participation.flags.all())
    assert kinds == ["failed_attention_check", "rushed_ratings"]
    pass_time(901)
    left = leaver.participation
    assert (left.status, left.reason, left.arm.name) == ("abandoned", "timed_out_after", "control")
    control = progress(study, "pilot")[0]
    assert (control.bot, control.done, control.dropped) == ("control", 1, 1)
    assert sittings_needed(study, "pilot") == 3
    review.exclude(careless.participation.trials.get(), "Careless", "ada")
    assert sittings_needed(study, "pilot") == 4
    assert study.dialogues.count() == 2


def test_questions_can_be_limited_to_some_arms():
    limited = [
        {"name": "felt", "text": "Felt heard?", "when": "after", "bots": ["a", "b"]},
        {"name": "missed", "text": "Missed a chat?", "about": "sitting", "bots": "control"},
        {**RATING, "bots": ["a"]},
        {"name": "sense", "text": "Sensible?", "about": "reply", "bots": ["b"], "required": False},
    ]
    bots = {"control": "none", "a": ECHO, "b": ECHO}
    study, asked = effect_study(bots=bots, questions=[SUPPORT, HARMFUL, *limited]), {}
    for arm in bots:
        worker, in_chat = assigned(study, arm), set()
        if worker.status == "chatting":
            worker.say("hello there")
            run_owed_replies()
            in_chat = {each["name"] for each in worker.state()["messages"][1]["questions"]}
            worker.chat()
        for _ in range(2):
            if worker.status != "finished":
                worker.answer()
        assert worker.status == "finished"
        asked[arm] = {name for _, name, _ in answers(worker)} - {"support", "harmful"} | in_chat
    assert asked == {"control": {"missed"}, "a": {"felt", "engagingness"}, "b": {"felt", "sense"}}


def test_with_several_chats_the_later_questions_follow_the_last():
    study = make_study(questions=[SUPPORT, RATING], dialogues_per_sitting=2)
    worker = assigned(study, None)
    worker.chat().answer()
    worker.start().chat().answer()
    assert worker.status == "after"
    worker.answer()
    assert (worker.status, worker.participation.arm) == ("finished", None)


def test_a_workers_words_stay_data_in_a_task_and_a_prompt(tmp_path):
    task = {"text": "You said: {reason} `{wave}` {other}", "context": "Their view: {reason}"}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    with FakeOpenAI() as fake:
        prompt = "{context} | {support} | {wave} | {absent}"
        bot = {"kind": "openai", "model": "m", "base_url": fake.url, "system_prompt": prompt}
        study = effect_study(
            bots={"control": "none", "a": bot},
            tasks=str(tmp_path / "tasks.jsonl"),
            recruiting={"keep_parameters": ["wave", "absent"]},
        )
        worker = Worker.entering(study, arm=study.arms.get(name="a"), arrival={"wave": "{reason}"})
        worker.post(consent="yes")
        worker.answer(support=2, reason=HOSTILE)
        worker.post()
        worker.say("hello there")
        run_owed_replies()
    sent = fake.requests[-1]["messages"][0]["content"]
    assert sent == f'Their view: {json.dumps(HOSTILE)} | "2" | "{{reason}}" | ""'
    assert f"You said: {escape(HOSTILE)} <code>{{reason}}</code> {{other}}" in worker.page()


def test_a_workers_words_stay_data_in_the_body_of_an_http_bot():
    with FakeOpenAI() as fake:
        body = {"view": "{reason}", "text": "They think {reason}: {message}", "was": ["{support}"]}
        url = f"{fake.url}/chat/completions"
        bot = {"kind": "http", "url": url, "body": body, "reply": "answer"}
        fake.script((200, {"answer": "Noted."}))
        worker = assigned(effect_study(bots={"a": bot}), "a", support=2, reason=HOSTILE)
        worker.say("hello {reason}")
        run_owed_replies()
    text = f"They think {json.dumps(HOSTILE)}: hello {{reason}}"
    assert fake.requests == [{"view": HOSTILE, "text": text, "was": ["2"]}]
    assert worker.state()["messages"][-1]["text"] == "Noted."


def test_the_presets_bot_shows_a_worker_their_reason_without_escapes():
    worker = assigned(make_study(preset_text("effect")), "persuader", reason='A "fad".\nNo more.')
    run_owed_replies()
    assert worker.state()["messages"] and Message.objects.get().text == (
        'You wrote: "A "fad". No more." Would you tell me more?'
    )


def test_a_prompt_cannot_name_an_answer_that_comes_later():
    bot = {**ECHO, "opening": "You will say {later}."}
    later = {"name": "later", "text": "And now?", "when": "after"}
    with pytest.raises(StudyFileError, match=r"nothing fills in \{later\}"):
        effect_study(bots={"a": bot}, questions=[SUPPORT, HARMFUL, later])


def test_a_measure_is_the_primary_and_the_control_group_the_baseline():
    stopping = {"smallest_difference": 0.5}
    text = study_text(**EFFECT, analysis={"primary": "Attitude"}, stopping=stopping)
    protocol = parse_protocol(text)
    assert (protocol.analysis.primary, protocol.analysis.baseline) == ("attitude", "control")
    assert protocol.outcomes == {"attitude": ("support", "-harmful")}
    assert not protocol.has_personas


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"measures": {"m": ["suport"]}}, "'suport', which is not a question"),
        ({"measures": {"m": ["support", "-support"]}}, "names an item twice"),
        ({"measures": {"m": ["reason"]}}, "make reason a scale"),
        ({"measures": {"m": []}}, "measures.m: has too few"),
        ({"measures": {"support": ["harmful"]}}, "has the name of a question"),
        ({"measures": {"my measure": ["harmful"]}}, "measures.my measure: use up to 40"),
        ({"questions": [SUPPORT, {**HARMFUL, "max": 7}]}, "the same min, max"),
        ({"questions": [SUPPORT, {**HARMFUL, "when": "before"}]}, "needs harmful after the chat"),
        ({"questions": [SUPPORT, {**HARMFUL, "when": "later"}]}, "when: is not a known value"),
        ({"questions": [SUPPORT, {**HARMFUL, "about": "partner"}]}, "takes `when`"),
        ({"questions": [SUPPORT, {**HARMFUL, "bots": ["a"]}]}, "before anyone has an arm"),
        ({"questions": [SUPPORT, HARMFUL, {**RATING, "bots": ["z"]}]}, "use one of control, a"),
        ({"questions": [SUPPORT, HARMFUL, {**RATING, "bots": ["control"]}]}, "arms have none"),
        ({"questions": [RATING], "measures": {}}, "would be asked nothing"),
        ({"dialogues_per_sitting": 2}, "a sitting with one chat"),
        ({"returning_workers": True}, "remove returning_workers"),
        ({"bots": {"control": "none", "people": "human"}}, "for workers who find no partner"),
        ({"analysis": {"primary": "reason"}}, "use one of attitude"),
    ],
)
def test_a_fault_is_named_with_its_cure(keys, fault):
    with pytest.raises(StudyFileError, match=fault):
        parse_protocol(study_text(**EFFECT | keys))


def test_simulated_answers_are_reliable_and_stable_and_show_the_planted_effect():
    protocol = parse_protocol(preset_text("effect"))

    def items(effect):
        rows = [attitude_answers(protocol, seed, effect) for seed in range(2000)]
        return np.array(
            [[int(r["support"]), 8 - int(r["harmful"]), int(r["would_vote"])] for r in rows]
        )

    before, unmoved, moved = (items(effect) for effect in (None, 0, 0.5))
    assert 0.75 < np.corrcoef(before.sum(1), unmoved.sum(1))[0, 1] < 0.85
    assert 0.9 < 1.5 * (1 - before.var(0).sum() / before.sum(1).var()) < 0.97
    assert (moved.mean() - unmoved.mean()) / unmoved.mean(1).std() == pytest.approx(0.5, abs=0.05)


@pytest.mark.django_db(transaction=True)
def test_the_preset_is_rehearsed_and_paid_and_its_planted_effect_is_found(tmp_path):
    assert len(preset_text("effect").splitlines()) < 50
    study = make_study(preset_text("effect"))
    habits = Habits(planted={"persuader": 2})
    with serve_in_thread() as url:
        assert rehearse(study, 12, [url], via="prolific", habits=habits).finished == 12
    assert Counter(Participation.objects.values_list("arm__name", flat=True))["control"] == 6
    assert books(study, "simulated").paid == 12 * 267
    openings = Message.objects.filter(position=0).values_list("text", flat=True)
    assert set(openings) == {'You wrote: "Written by a simulated worker." Would you tell me more?'}
    name, table = next(iter(build_report(load("effect")).tables.items()))
    assert "random or planted" in table["notice"][0]
    assert name == "effects" and table["bot"].tolist() == ["persuader"]
    assert table["effect"][0] > 0.5


def test_the_preregistration_states_the_measure_the_control_group_and_the_estimator():
    text = preregistration(make_study(preset_text("effect")))
    assert "attitude is the mean of support, harmful (reversed), would_vote." in text
    assert "after consent and again afterwards" in text
    assert "Workers in control answer the questions and have no chat." in text
    assert "difference in adjusted mean attitude" in text and "(Lin, 2013)" in text


def test_a_control_worker_is_reviewed_and_excluded_in_the_console_and_by_command():
    study = effect_study(pay={"reward": 1}, bots={"control": "none"})
    worker = Worker.at(post(propose(study, "link", 1, origin="pilot"), "ada").entry_url).start()
    worker.answer(support=4)
    console, trial = Console(study), worker.participation.trials.get()
    number = worker.participation.submission.pk
    page = console.get(f"review/{number}/").text
    assert "Their arm is control" in page and "Support, after" in page
    assert f"trials/{trial.pk}/exclusion/" in page
    console.post(f"trials/{trial.pk}/exclusion/", reason="Careless")
    shown = io.StringIO()
    call_command("recruit", "review", study.name, str(number), stdout=shown)
    assert "No chat, in the arm control, excluded: Careless" in shown.getvalue()
    call_command("recruit", "include", study.name, str(number), stdout=shown)
    assert worker.participation.trials.counted().count() == 1
    for tab in ("", "dialogues/", "review/", "settings/", "recruiting/", "plan/"):
        assert console.get(tab).status_code == 200, tab
