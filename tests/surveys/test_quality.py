from datetime import timedelta

import pytest

from surveys.chat import room
from surveys.models import Seat
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db

LINES = ["I went hiking last weekend", "What do you do for a living", "That sounds like hard work"]
JAPANESE_FACT = "私は毎朝公園で犬と散歩をします。"
HUMAN = {"keys": 30, "pasted": 0, "seconds": 8}
CHECK = {"text": "Pick blue.", "options": ["Blue", "Red"], "answer": "Blue"}


def flags(lines=LINES, typing=HUMAN, seconds=30, answers=None, skips_delays=False, **keys):
    study = make_study(chat={"min_turns": 3, "max_turns": 3}, personas="none", **keys)
    worker = Worker.entering(study, skips_delays=skips_delays).start()
    seat, place = worker.seat, worker.place
    Seat.objects.filter(pk=seat.pk).update(persona=["I have two big dogs at home.", JAPANESE_FACT])
    for line in lines:
        worker.say(line, typing)
        run_owed_replies()
    room.finish_chat(place)
    trials = worker.participation.trials
    trials.update(rating_started_at=trials.get().rating_started_at - timedelta(seconds=seconds))
    worker.answer(**(answers or {}))
    assert worker.status == "finished"
    assert not trials.get().excluded_reason
    return {flag.kind: flag.detail for flag in worker.participation.flags.all()}


def test_ordinary_work_has_no_flag():
    assert flags(attention_check=CHECK) == {}


def test_a_persona_copied_with_a_word_slipped_in():
    lines = ["I have two really big dogs at home", "I have two big old dogs at home", LINES[0]]
    assert flags(lines) == {"copied_persona": "2 of 3 messages copied the persona"}


def test_copies_and_repeats_in_a_script_without_spaces():
    own = ["週末は山に登りました。", "お仕事は何ですか？", "それは大変そうですね。"]
    assert flags(own) == {}
    copies = ["私は毎朝近くの公園で犬と散歩をします", "私は毎朝公園で犬と長い散歩をします", own[0]]
    assert list(flags(copies, name="copies")) == ["copied_persona"]
    assert list(flags([own[0]] * 3, name="repeats")) == ["repeated_messages"]
    assert flags(["はい。"] * 3, name="short") == {}


def test_own_words_about_the_persona_are_fine():
    assert flags(["my dogs are big", "I have two of them", "they stay at home"]) == {}


def test_repeated_messages_whatever_their_case_but_not_short_ones():
    assert list(flags(["That is so cool", "that is so cool!", "THAT IS SO COOL"])) == [
        "repeated_messages"
    ]
    assert flags(["me too"] * 3, name="other") == {}


def test_pasted_messages_are_not_also_called_fast():
    assert list(flags(typing={"keys": 2, "pasted": 30, "seconds": 0.5})) == ["pasted_messages"]


def test_fast_typing_and_a_threshold_from_the_study_file():
    quick = {"keys": 30, "pasted": 0, "seconds": 1}
    assert flags(typing=quick) == {"fast_typing": "Typed 79 characters in 3.0 seconds"}
    assert flags(typing=quick, quality={"max_characters_per_second": 30}, name="other") == {}


def test_a_script_that_reports_no_typing_is_timed_by_the_server():
    assert "fast_typing" in flags(typing=None, quality={"max_characters_per_second": 0.5})


def test_rushed_ratings_unless_it_is_a_rehearsal():
    slow = {"min_seconds_per_question": 60}
    assert list(flags(seconds=0, quality=slow)) == ["rushed_ratings"]
    assert flags(seconds=0, typing=None, quality=slow, skips_delays=True, name="other") == {}


def test_identical_ratings():
    keys = {
        "questions": [{**RATING, "name": name} for name in "abc"],
        "quality": {"identical_ratings": 3},
    }
    assert flags(**keys) == {"identical_ratings": "Gave 1 in all 3 ratings"}
    assert flags(answers={"b": 4}, name="other", **keys) == {}


def test_a_failed_attention_check():
    assert list(flags(attention_check=CHECK, answers={"attention_check": 1})) == [
        "failed_attention_check"
    ]


def test_several_attention_checks_are_each_asked_and_counted():
    answers = {"attention_check": 1, "attention_check_3": 1}
    found = flags(attention_check=CHECK, attention_checks=[CHECK, CHECK], answers=answers)
    assert found == {"failed_attention_check": "Failed 2 of 3 attention checks"}
