"""What a later wave takes from the study that it follows."""

from typing import Any

from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import Question
from surveys.study_file.section import plain_keys

Table = dict[str, Any]
SHAPE = {"type", "about", "min", "max", "options"}  # What two answers must share to be compared.


def continued(table: Table, earlier: Protocol) -> Protocol:
    """The wave that `table` describes, with the arms and first questions of the earlier study."""
    if not earlier.has_one_partner or earlier.returning_workers:
        raise ValueError(
            f"follows: people in {earlier.name} have no one arm to keep; name a study in which "
            "each person has one chat, or none"
        )
    given = earlier.model_dump(mode="json")
    if "questions" not in table and (repeated := _items(earlier, *earlier.outcomes)):
        table = table | {"questions": [q for q in given["questions"] if q["name"] in repeated]}
    if "language" not in table:
        table = {"language": earlier.language, "wording": earlier.wording} | table
    table = {"quality": given["quality"]} | table
    own = Protocol.model_validate(table)
    _check_keys(own, earlier)
    kept = {each.name: each for each in earlier.questions_asked("before")}
    if earlier.follows:  # What a later wave asks first comes after assignment.
        kept = {name: kept[name] for name in earlier.first_answers}
    asked_now = {each.name for each in own.questions_asked("after")}
    measures = {
        name: items
        for name, items in earlier.measures.items()
        if _items(earlier, name) <= asked_now
    }
    recruiting = plain_keys(table.get("recruiting", {}))
    parameters = (*earlier.recruiting.keep_parameters, *own.recruiting.keep_parameters)
    taken_over = {
        "bots": dict.fromkeys(earlier.bots, "none") | own.bots,
        "dialogues_per_bot": earlier.dialogues_per_bot,
        "quotas": earlier.quotas,
        "questions": _questions(own, kept),
        "first_answers": list(kept),
        "recruiting": recruiting | {"keep_parameters": list(dict.fromkeys(parameters))},
    }
    return _with_plan(Protocol.model_validate({"measures": measures} | table | taken_over), earlier)


def describe_wave(protocol: Protocol) -> list[str]:
    """What was taken over, as lines for a terminal."""
    if not protocol.follows:
        return []
    chatting = [bot for bot in protocol.bots if bot not in protocol.control_arms]
    chats = f"There is a chat in {', '.join(chatting)}." if chatting else "Nobody has a chat."
    lines = [f"It is for all who finish {protocol.follows}, each in the arm that they had. {chats}"]
    if kept := ", ".join(protocol.first_answers):
        lines.append(f"They keep their first answers, and are not asked for them again: {kept}.")
    return lines


def _items(protocol: Protocol, *outcomes: str) -> set[str]:
    return {item.removeprefix("-") for name in outcomes for item in protocol.outcomes[name]}


def _check_keys(own: Protocol, earlier: Protocol) -> None:
    if own.name == earlier.name:
        raise ValueError("name: a later wave is a study of its own; give it another name")
    if unknown := [bot for bot in own.bots if bot not in earlier.bots]:
        raise ValueError(
            f"bots.{unknown[0]}: nobody in {earlier.name} has that arm; "
            f"use one of {', '.join(earlier.bots)}"
        )
    refused = {
        "side_by_side": own.side_by_side,
        "transcripts": own.transcripts,
        "dialogues_per_sitting": own.dialogues_per_sitting > 1,
        "returning_workers": own.returning_workers,
        "stopping": own.stopping,
        "recruiting.prolific.filter_set": own.recruiting.prolific.filter_set,
    }
    for key in filter(refused.get, refused):
        raise ValueError(
            f"{key}: a later wave is for all who finished, once each and in their own arm; "
            "remove this key"
        )
    if own.has_human_arm:
        raise ValueError('bots: people come back one by one; give the human arm a bot, or "none"')


def _questions(own: Protocol, kept: dict[str, Question]) -> list[Table]:
    """Its own, and the first ones of the first wave, which rule nobody out a second time."""
    if all(each.name in kept and each.when == "before" for each in own.questions):
        raise ValueError('questions: all of them are answered already; add one with when = "after"')
    tables = {each.name: each.model_dump(mode="json") for each in own.questions}
    for name, table in tables.items():
        if name not in kept and table.get("when") == "both":
            raise ValueError(
                f"{name} was not asked before people had their arms, so it cannot adjust an "
                'effect; set when = "after", and give a first question another name'
            )
    for name, question in kept.items():
        first = question.model_dump(mode="json")
        table = tables.get(name, first | {"when": "before", "bots": []})
        if changed := sorted(key for key in SHAPE if table.get(key) != first.get(key)):
            raise ValueError(
                f"{name} has another {changed[0]} than in {own.follows}, so its answers cannot be "
                "compared; copy that question, or rename this one"
            )
        tables[name] = {key: table[key] for key in table if key != "screen_out"}
        tables[name]["when"] = "before" if table["when"] == "before" else "both"
    return list(tables.values())


def _with_plan(protocol: Protocol, earlier: Protocol) -> Protocol:
    """An arm without a chat in this wave is not thereby the control group."""
    plan, before, changes = protocol.analysis, earlier.analysis, {}
    primary = plan.primary or (before.primary if before.primary in protocol.outcomes else None)
    compares_measures = protocol.outcomes and primary in (None, *protocol.outcomes)
    baseline = plan.baseline or (before.baseline if compares_measures else None)
    if compares_measures and "contrasts" not in protocol.model_fields_set:
        changes = {"contrasts": earlier.contrasts}
    plan = plan.model_copy(update={"primary": primary, "baseline": baseline})
    return protocol.model_copy(update={"analysis": plan, **changes})
