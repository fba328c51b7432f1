from datetime import timedelta

import pytest

from chatbots.discovery import normalise_fact
from surveys.chat import room
from surveys.chat.rules import MessageRefused
from surveys.models import Answer, Participation
from surveys.models.status import ForbiddenMove
from surveys.sitting import entry
from tests.support.clock import pass_time
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db

CHECK = {"text": "Pick blue.", "options": ["Red", "Blue"], "answer": "Blue"}


def test_a_sitting_needs_no_cookie_and_its_last_page_reloads():
    worker = Worker.entering(make_study()).complete()
    assert not worker.client.cookies
    assert "Your answers are saved" in worker.page()


def test_declining_consent_opens_no_dialogue():
    worker = Worker.entering(make_study())
    worker.post(consent="no")
    assert worker.status == "declined"
    assert not worker.participation.seats.exists()


def test_a_form_sent_twice_counts_once():
    worker = Worker.entering(make_study(dialogues_per_sitting=2)).start().chat()
    for rating in (4, 1):
        worker.client.post(worker.path, {"step": "rating.0.0", "engagingness": rating})
    assert [answer.value for answer in Answer.objects.all()] == [4]
    assert worker.status == "briefing"


def test_questions_cannot_be_answered_before_the_chat_is_done():
    worker = Worker.entering(make_study()).start()
    worker.client.post(worker.path, {"step": "rating.0.0", "engagingness": 5})
    with pytest.raises(MessageRefused, match="at least 2 turns"):
        room.finish_chat(worker.place)
    assert not Answer.objects.exists()


def test_a_bad_answer_keeps_the_others_on_the_page():
    questions = [{**RATING, "reason": True}]
    worker = Worker.entering(make_study(questions=questions)).start().chat()
    page = worker.post(engagingness=6, engagingness_reason="<b>dull</b>").text
    assert "&lt;b&gt;dull&lt;/b&gt;" in page
    assert worker.status == "rating"
    assert not Answer.objects.exists()


def test_every_kind_of_question_is_stored_with_its_target():
    questions = [
        {**RATING, "reason": True},
        {"name": "warmth", "type": "slider", "text": "Warm?"},
        {"name": "who", "text": "Who?", "options": ["Person", "Bot"]},
        {"name": "sense", "text": "Sense?", "options": ["Yes", "No"], "about": "reply"},
        {"type": "preference"},
        {"name": "comments", "type": "text", "text": "Else?", "about": "sitting"},
    ]
    one_turn = {"min_turns": 1, "max_turns": 1}
    worker = Worker.entering(
        make_study(questions=questions, dialogues_per_sitting=2, chat=one_turn)
    )
    for _ in range(2):
        worker.start().say("hello there")
        run_owed_replies()
        with pytest.raises(MessageRefused, match="answer the question under"):
            room.finish_chat(worker.place)
        for value in ("No", "Yes"):
            worker.rate_reply(1, "sense", value)
        worker.chat().answer(engagingness=4, engagingness_reason="Fun.", warmth=0, who=1)
    worker.answer(preference=1, comments="Thanks")

    seat = worker.seat
    assert list(seat.answers.values_list("question", "value", "reason", "message__position")) == [
        ("sense", "No", "", 1),
        ("engagingness", 4, "Fun.", None),
        ("warmth", 0, "", None),
        ("who", "Bot", "", None),
    ]
    about_sitting = Answer.objects.filter(seat=None).values_list("question", "value")
    assert dict(about_sitting) == {"preference": seat.dialogue.arm.name, "comments": "Thanks"}


def test_the_guess_offers_the_partner_and_a_stranger_in_either_order():
    study = make_study(questions=[{"type": "persona_guess"}], chat={"min_turns": 1})
    right_options = set()
    for _ in range(8):
        worker = Worker.entering(study).start().chat()
        seat = worker.seat
        right = seat.guess_options.index(seat.partner().persona)
        facts = [*seat.persona, *seat.guess_options[0], *seat.guess_options[1]]
        assert len(set(map(normalise_fact, facts))) == len(facts)
        assert set(seat.persona) < set(seat.fact_pool)
        assert len(seat.fact_pool) == 30
        worker.answer(persona_guess=0)
        assert seat.answers.get().correct == (right == 0)
        right_options.add(right)
    assert right_options == {0, 1}


@pytest.mark.parametrize(("tries", "status"), [([0, 1], "chatting"), ([0, 0], "screened_out")])
def test_the_comprehension_check_allows_a_second_try(tries, status):
    worker = Worker.entering(make_study(comprehension_check=CHECK))
    worker.post(consent="yes")
    for option in tries:
        worker.post(comprehension=option)
    assert worker.status == status


def test_a_failed_attention_check_is_recorded_and_stops_nobody():
    worker = Worker.entering(make_study(attention_check=CHECK)).complete(attention_check=0)
    assert Answer.objects.get(question="attention_check").correct is False
    assert worker.status == "finished"


def test_markdown_cannot_carry_code_or_call_other_sites():
    consent = "**Hi** <script>x()</script> [a](javascript:x()) ![b](https://example.org/b.png)"
    page = Worker.entering(make_study(consent=consent)).page()
    assert "<strong>Hi</strong> &lt;script&gt;" in page
    assert 'href="javascript' not in page
    assert "<img" not in page


def test_forged_and_expired_tokens_open_nothing(client, monkeypatch):
    study = make_study()
    mine, theirs = Worker.entering(study), Worker.entering(study)
    forged = mine.path.replace(mine.participation.key, theirs.participation.key)
    assert client.get(forged).status_code == 404
    assert client.get(mine.path).status_code == 200
    monkeypatch.setattr(entry, "TOKEN_LIFETIME", timedelta(seconds=-1))
    assert client.get(mine.path).status_code == 404


def test_a_silent_worker_times_out_and_keeps_their_record():
    worker = Worker.entering(make_study()).start()
    worker.say("hello there")
    run_owed_replies()
    pass_time(200)
    assert worker.status == "chatting"
    pass_time(41)
    assert (worker.status, worker.participation.reason) == ("abandoned", "timed_out_chatting")
    assert worker.seat.dialogue.messages.count() == 2
    with pytest.raises(MessageRefused):
        room.say(worker.place, 2, "too late now", None)


def test_a_time_out_on_the_questions_stores_no_answer():
    worker = Worker.entering(make_study()).start().chat()
    pass_time(901)
    assert (worker.status, worker.seat.dialogue.status) == ("abandoned", "abandoned")
    assert not Answer.objects.exists()


def test_waiting_for_a_bot_never_counts_against_the_worker():
    worker = Worker.entering(make_study()).start()
    worker.say("hello there")
    pass_time(500)
    assert worker.status == "chatting"
    pass_time(500)
    assert (worker.status, worker.participation.reason) == ("failed", "bot_failed")


def test_giving_up_on_a_very_late_reply_is_our_fault():
    worker = Worker.entering(make_study()).start()
    worker.say("hello there")
    pass_time(100)
    run_owed_replies()
    pass_time(241)
    assert worker.status == "failed"


def test_an_outage_stops_the_clock_and_those_it_drove_away_are_not_to_blame():
    study = make_study()
    patient, gone = Worker.entering(study).start(), Worker.entering(study).start()
    pass_time(3600, site_up=False)
    assert patient.chat().answer() and patient.status == "finished"
    pass_time(241)
    assert (gone.status, gone.participation.reason) == ("failed", "site_down")


def test_a_status_moves_only_along_its_table():
    worker = Worker.entering(make_study())
    stale = Participation.objects.get()
    worker.post(consent="no")
    with pytest.raises(ForbiddenMove, match="cannot go from declined to finished"):
        worker.participation.move("finished")
    with pytest.raises(ForbiddenMove, match="no longer under_way"):
        stale.move("abandoned")


def test_votes_after_each_turn_alone_need_no_page_of_questions():
    vote = {"type": "vote", "name": "better", "about": "turn"}
    study = make_study(side_by_side=True, questions=[vote], chat={"min_turns": 1, "max_turns": 1})
    worker = Worker.entering(study).start()
    assert "Go to the questions" not in worker.page()
    worker.say("hello there")
    run_owed_replies()
    worker.rate_reply(1, "better", "a")
    assert worker.chat().status == "finished"
    assert worker.participation.trials.counted().rated().count() == 1
