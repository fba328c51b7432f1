"""The questions under a partner's message: which are asked, how they are shown, what is stored."""

from typing import Any

from surveys.chat import help_prompt
from surveys.chat.frames import Rate
from surveys.models import Answer, Message
from surveys.study_file.language import translated
from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import ButtonQuestion
from surveys.study_file.questions.fields import MAX_ANSWER_CHARS


def asked_about(protocol: Protocol, message: Message) -> list[ButtonQuestion]:
    asked = [each for each in protocol.questions_about("reply") if isinstance(each, ButtonQuestion)]
    return [*asked, help_prompt.QUESTION] if help_prompt.ASKED in message.details else asked


def asked_after_each_turn(protocol: Protocol) -> list[ButtonQuestion]:
    return [each for each in protocol.questions_about("turn") if isinstance(each, ButtonQuestion)]


def describe(question: ButtonQuestion, answer: Answer | None) -> dict[str, Any]:
    """What reply-questions.js draws. Call it in the study's language."""
    shown = {"name": question.name, "text": translated(question.text), **question.buttons()}
    if question.help:
        shown["help"] = translated(question.help)
    if question.reason:
        reason = answer.reason if answer else ""
        shown |= {"asks_reason": True, "reason_chars": MAX_ANSWER_CHARS, "reason": reason}
    return {**shown, "value": answer.value if answer else None}


def clean(question: ButtonQuestion, frame: Rate) -> dict[str, Any] | None:
    """The fields of the Answer to store, or None if the frame holds no answer to the question."""
    try:
        value = question.accept(frame.value)
    except ValueError:
        return None
    reason = frame.reason.strip()[:MAX_ANSWER_CHARS] if question.reason else ""
    return {"value": value, "reason": reason}
