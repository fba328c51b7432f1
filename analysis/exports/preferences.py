"""Votes and rewrites as preference pairs, in the conversational format of TRL."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from analysis.dataset import View
from analysis.exports.records import Piece, Records
from analysis.records import SIMULATED_NOTICE, Answer, Message
from chatbots.errors import UserError
from chatbots.words import plural

Messages = list[dict[str, Any]]

SET_ASIDE = "from a trial that is excluded, unfinished or a check"
TIED = "that preferred neither reply"
OTHER_HISTORY = "whose two replies answer different histories"
NO_HISTORY = "about a reply that opens its chat, and so has no prompt"
SAME = "whose two replies are the same"
MISSING = "about a reply that is empty or missing"


class Pair(NamedTuple):
    prompt: Messages
    chosen: Messages
    rejected: Messages
    chosen_from: View | None  # None if the rater wrote it.
    rejected_from: View


def preference_pieces(records: Records) -> Iterator[Piece]:
    kinds = {q.name: q.type for q in records.study.questions if q.type in ("vote", "rewrite")}
    if not kinds:
        raise UserError(
            f"{records.study.name} has no question of the type vote or rewrite, so it has no "
            "preferences. Choose another format."
        )
    name, written = f"{records.study.name}-preferences.jsonl", 0
    left_out: Counter[tuple[str, str]] = Counter()
    yield name, ""
    for views in records.views_by_trial():
        given = [(answer, views) for answer in views[0].trial.answers]
        given += [(answer, (view,)) for view in views for answer in view.answers]
        for answer, about in given:
            if not (kind := kinds.get(answer.question)) or answer.value is None:
                continue
            pair = _vote(answer, about) if kind == "vote" else _rewrite(answer, about[0])
            if isinstance(pair, str):
                left_out[kind, pair] += 1
            elif why := _fault(pair, about):
                left_out[kind, why] += 1
            else:
                written += 1
                yield name, json.dumps(_line(pair, kind, answer)) + "\n"
    records.remarks.append(f"The file has {plural(written, 'preference pair')}.")
    records.remarks += [f"Left out {plural(n, kind)} {why}." for (kind, why), n in left_out.items()]


def _vote(answer: Answer, views: Sequence[View]) -> Pair | str:
    """A vote on two whole chats is about one reply only if they differ in nothing else."""
    if answer.value not in ("a", "b"):
        return TIED
    winner, loser = views if answer.value == "a" else views[::-1]
    parts = []
    for view in (winner, loser):
        messages = view.dialogue.messages
        replies = [at for at, message in enumerate(messages) if message.seat != view.side]
        if len(replies) < (answer.turn or 1):
            return MISSING
        at = replies[(answer.turn or 0) - 1]
        parts.append((_as_messages(messages[:at], view), _as_messages([messages[at]], view)))
    (prompt, chosen), (other_prompt, rejected) = parts
    return (
        Pair(prompt, chosen, rejected, winner, loser) if prompt == other_prompt else OTHER_HISTORY
    )


def _rewrite(answer: Answer, view: View) -> Pair | str:
    """The rater changed only the reply's words, so its steps belong to the prompt."""
    if answer.message is None or answer.message >= len(view.dialogue.messages):
        return MISSING
    *before, reply = view.dialogue.messages[: answer.message + 1]
    prompt = _as_messages([*before, reply.model_copy(update={"text": ""})], view)
    chosen, rejected = (_said("assistant", str(text)) for text in (answer.value, reply.text))
    return Pair(prompt, chosen, rejected, None, view)


def _fault(pair: Pair, views: Sequence[View]) -> str:
    faults = {
        SET_ASIDE: any(view.standing != "analysed" for view in views),
        MISSING: not (pair.chosen and pair.rejected),
        NO_HISTORY: not pair.prompt,
        SAME: pair.chosen == pair.rejected,
    }
    return next((why for why, applies in faults.items() if applies), "")


def _as_messages(messages: Iterable[Message], view: View) -> Messages:
    """Reasoning is left out, because no rater saw it."""
    found: Messages = []
    for message in messages:
        for step in message.steps:
            if step.kind == "text":
                found += _said("assistant", step.text)
            elif step.kind == "tool":
                function = {"name": step.name, "arguments": _parsed(step.arguments)}
                # What a bot says before a call is one message with that call.
                if not found or found[-1]["role"] != "assistant" or "tool_calls" in found[-1]:
                    found.append({"role": "assistant", "content": ""})
                found[-1]["tool_calls"] = [{"type": "function", "function": function}]
                if step.result is not None:
                    found.append({"role": "tool", "name": step.name, "content": step.result})
        found += _said("user" if message.seat == view.side else "assistant", message.text)
    return found


def _said(role: str, text: str) -> Messages:
    return [{"role": role, "content": text}] if text.strip() else []


def _parsed(arguments: str) -> Any:
    """Arguments that are not a JSON object stay as the bot wrote them."""
    try:
        value = json.loads(arguments or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        return arguments
    return value if isinstance(value, dict) else arguments


def _line(pair: Pair, kind: str, answer: Answer) -> dict[str, Any]:
    trial = pair.rejected_from.trial
    line: dict[str, Any] = {"prompt": pair.prompt, "chosen": pair.chosen, "rejected": pair.rejected}
    for side, view in (("chosen", pair.chosen_from), ("rejected", pair.rejected_from)):
        own = (view.dialogue.bot, view.dialogue.id, view.dialogue.name) if view else ("", "", "")
        line |= zip((f"{side}_bot", f"{side}_dialogue", f"{side}_name"), own, strict=True)
        # As text, since a table of pairs needs the same type in every row.
        line[f"{side}_source_ids"] = json.dumps(view.dialogue.source_ids if view else {})
    line |= {"kind": kind, "question": answer.question, "task": pair.rejected_from.task}
    line |= {"rater": trial.rater, "trial": trial.id, "origin": trial.origin}
    return line | ({"notice": SIMULATED_NOTICE} if trial.origin == "simulated" else {})
