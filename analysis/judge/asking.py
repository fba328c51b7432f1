"""Asking a judge about one case."""

from dataclasses import dataclass
from math import ceil

from analysis.judge.cases import Case
from analysis.judge.form import read_answers
from analysis.judge.prompt import REMINDER
from analysis.records import Answer
from chatbots.bots.base import Bot, BotError, Conversation, Reply, Turn, total_tokens
from chatbots.bots.registry import why_cut_off
from chatbots.words import some_of

BYTES_PER_TOKEN = 3.5  # Roughly so for English in JSON, and for Chinese and Japanese too.
TOKENS_PER_ANSWER = 8


@dataclass(frozen=True)
class Verdict:
    case: Case
    answers: list[Answer]
    replies: list[Reply]  # All that were paid for.
    error: BotError | None = None

    @property
    def is_complete(self) -> bool:
        return len(self.answers) == len(self.case.fields)

    @property
    def tokens(self) -> dict[str, int]:
        """Of every attempt, as far as the server counts them."""
        wasted = self.error.details if self.error else {}
        return total_tokens(*(reply.details for reply in self.replies), wasted)

    @property
    def fault(self) -> str:
        if self.is_complete:
            return ""
        if self.error:
            return str(self.error)
        last = self.replies[-1]
        given = {(answer.question, answer.message, answer.turn) for answer in self.answers}
        lacking = some_of((each.key for each in self.case.fields if each.place not in given), 4)
        return why_cut_off(last) or f"It gave no valid answer to {lacking}: {last.text[:200]!r}"


def ask(judge: Bot, case: Case, seed: int = 0) -> Verdict:
    """A reply that lacks valid answers gets one reminder, unless it was cut off or filtered."""
    transcript = (Turn("human", case.text),)
    verdict = Verdict(case, [], [])
    for _ in range(2):
        try:
            reply = judge.reply(Conversation(transcript, seed=seed))
        except BotError as error:
            return Verdict(case, verdict.answers, verdict.replies, error)
        answers = max(read_answers(reply.text, case.fields, case.shown), verdict.answers, key=len)
        verdict = Verdict(case, answers, [*verdict.replies, reply])
        if verdict.is_complete or why_cut_off(reply):
            break
        # The reminder joins the same message, because a local model with a short context would drop
        # an earlier one.
        transcript = (Turn("human", f"{case.text} {REMINDER}"),)
    return verdict


def expected_tokens(case: Case, system_prompt: str) -> tuple[int, int]:
    """How many the judge reads, and how many it writes if it does not reason first."""
    size = len((system_prompt + case.text).encode(errors="replace"))
    return ceil(size / BYTES_PER_TOKEN), TOKENS_PER_ANSWER * len(case.fields)
