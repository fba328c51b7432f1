"""Checks on the keys of a study of effects: `when`, `bots`, [measures] and a control group."""

from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import NumericQuestion, Question

ONE_PARTNER = "a sitting with one chat; remove side_by_side, transcripts and dialogues_per_sitting"


def check_effects(protocol: Protocol) -> None:
    for question in protocol.questions:
        if question.bots:
            _check_limit(protocol, question)
    for name, items in protocol.measures.items():
        _check_measure(protocol, name, [item.removeprefix("-") for item in items])
    if protocol.control_arms:
        _check_control(protocol)


def _check_limit(protocol: Protocol, question: Question) -> None:
    name = question.name
    if unknown := [bot for bot in question.bots if protocol.bots and bot not in protocol.bots]:
        raise ValueError(
            f"{name} is limited to {unknown[0]!r}; use one of {', '.join(protocol.bots)}"
        )
    if question.when in ("before", "both") and name not in protocol.first_answers:
        raise ValueError(
            f'{name} is asked before anyone has an arm; remove its key bots, or set when = "after"'
        )
    if protocol.trial_kind.is_pair:
        raise ValueError(f"side by side, {name} would show which bot is which; remove its key bots")
    if question.about not in ("worker", "sitting") and set(question.bots) <= {
        *protocol.control_arms
    }:
        raise ValueError(f'{name} is about a chat, and its arms have none; set when = "after"')


def _check_measure(protocol: Protocol, name: str, items: list[str]) -> None:
    key, asked = f"measures.{name}", {question.name: question for question in protocol.questions}
    if not protocol.has_one_partner:
        raise ValueError(f"{key} compares arms, which needs {ONE_PARTNER}")
    if name in asked:
        raise ValueError(f"{key} has the name of a question; rename one")
    if len(set(items)) < len(items):
        raise ValueError(f"{key} names an item twice; remove one")
    shapes = set()
    for item in items:
        if (question := asked.get(item)) is None:
            raise ValueError(
                f"{key} names {item!r}, which is not a question; use {', '.join(asked)}"
            )
        if not isinstance(question, NumericQuestion):
            raise ValueError(f"{key} averages numbers; make {item} a scale or a slider")
        if question.when not in ("after", "both"):
            raise ValueError(f'{key} needs {item} after the chat; give it when = "both" or "after"')
        if question.bots:
            raise ValueError(f"{key} needs {item} from every arm; remove that question's key bots")
        shapes.add((question.min, question.max, question.when))
    if len(shapes) > 1:
        raise ValueError(f"{key} averages its items; give them all the same min, max and `when`")


def _check_control(protocol: Protocol) -> None:
    plan = protocol.analysis
    if not protocol.has_one_partner:
        raise ValueError(f'the arm "none" needs {ONE_PARTNER}')
    if protocol.returning_workers:
        raise ValueError('nobody can be in the arm "none" and in another; remove returning_workers')
    if not any(question.about in ("worker", "sitting") for question in protocol.questions):
        raise ValueError('the arm "none" would be asked nothing; add a question with when = "both"')
    is_compared = protocol.stopping or plan.baseline in protocol.control_arms
    if is_compared and plan.primary and plan.primary not in protocol.outcomes:
        raise ValueError(
            f'the arm "none" has no chat, so it cannot be compared on {plan.primary}; '
            "make analysis.primary a measure"
        )
