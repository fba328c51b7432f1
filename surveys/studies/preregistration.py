"""A study's design and analysis plan as Markdown, under the questions that AsPredicted asks."""

import re
from collections.abc import Iterator

from django.utils import timezone

from chatbots.version import VERSION
from surveys.models import Origin, Study, Trial
from surveys.studies.lifecycle import file_text, has_gone_live
from surveys.studies.materials import design_hash
from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import BaseQuestion, Choice, NumericQuestion

TO_FILL_IN = "(For the authors to fill in.)"
SUBJECTS = {
    "partner": "about each dialogue",
    "reply": "about each reply",
    "step": "about each call of a tool",
    "trial": "about each pair",
    "turn": "after each pair of replies",
    "sitting": "at the end",
    "before": "about the worker, after consent",
    "after": "about the worker, afterwards",
    "both": "about the worker, after consent and again afterwards",
}


def preregistration(study: Study) -> str:
    protocol = study.protocol
    sections = {
        "1. Have any data been collected?": _data_so_far(study),
        "2. Hypothesis": [TO_FILL_IN],
        "3. Dependent variables": _variables(protocol),
        "4. Conditions": _conditions(study),
        "5. Analyses": _analyses(protocol),
        "6. Exclusions": _exclusions(protocol),
        "7. Sample size": _sample(protocol),
        "8. The design's hash, and the study file": _appendix(study),
    }
    parts = [f"# Preregistration of {_text(study.name)}"]
    parts.append(
        f"Written by evalsite {VERSION} on {timezone.now():%Y-%m-%d}, from the stored study."
    )
    for heading, paragraphs in sections.items():
        parts += [f"## {heading}", *paragraphs]
    return "\n\n".join(parts) + "\n"


def _text(text: str) -> str:
    """On one line, and with nothing that Markdown would act on."""
    return re.sub(r"([\\`*\[\]<>&#|~!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def _data_so_far(study: Study) -> Iterator[str]:
    live, pilot = (Trial.objects.of(study, o).rated().count() for o in (Origin.LIVE, Origin.PILOT))
    if study.is_frozen:
        yield f"Yes. Live workers have entered, and have completed {live:,} trials so far."
    else:
        yield "No. No live worker has entered."
    if pilot:
        yield f"Pilots and previews have completed {pilot:,} trials, which will not be analysed."


def _variables(protocol: Protocol) -> Iterator[str]:
    primary = protocol.analysis.primary
    kind = "measure" if primary in protocol.outcomes else "question"
    yield f"The primary {kind} is {_text(primary)}." if primary else "No question is primary."
    yield "\n".join(f"- {_question(question)}" for question in protocol.questions)
    for name, items in protocol.measures.items():
        named = (f"{item[1:]} (reversed)" if item.startswith("-") else item for item in items)
        yield _text(f"The measure {name} is the mean of {', '.join(named)}.")


def _question(question: BaseQuestion) -> str:
    form = question.type.replace("_", " ")
    if isinstance(question, NumericQuestion):
        form += f" from {question.min} to {question.max}"
    elif options := getattr(question, "options", ()):
        form += f" of {'; '.join(map(_text, options))}"
    asked = SUBJECTS[question.when or question.about]
    if question.bots:
        asked += f", only with {_text(', '.join(question.bots))}"
    return f"{_text(question.name)}: “{_text(question.text)}” ({form}), {asked}."


def _conditions(study: Study) -> Iterator[str]:
    protocol = study.protocol
    kind = protocol.trial_kind
    if protocol.follows:
        yield (
            f"This is a later wave of {_text(protocol.follows)}. People keep the arm that they "
            "were first assigned to, and their first answers are the values before."
        )
    else:
        yield (
            f"Workers {kind.activity}, {kind.described}, without knowing which is which. "
            f"Trials in a sitting: {protocol.dialogues_per_sitting}."
        )
    kinds = {name: getattr(bot, "model", bot.kind) for name, bot in protocol.bots.items()}
    yield "\n".join(f"- {_text(name)} ({_text(model)})" for name, model in kinds.items())
    if control := protocol.control_arms:
        yield f"Workers in {_text(', '.join(control))} answer the questions and have no chat."
    if protocol.tasks:
        yield f"Tasks are crossed evenly with the bots. The study has {study.tasks.count():,}."
    if protocol.has_personas:
        yield f"Each side plays a persona from a pool of {study.personas.count():,}."


def _analyses(protocol: Protocol) -> Iterator[str]:
    plan, rule = protocol.analysis, protocol.stopping
    if rule and rule.goal == "best":
        yield (
            f"The study names the bot that is {'lowest' if rule.lower_is_better else 'highest'} on "
            f"{_text(plan.primary or '')}. In 95% of studies, that bot is within "
            f"{rule.smallest_difference:g} of the best. All tests between bots are exploratory, "
            "and use only data from the time when both bots ran."
        )
    else:
        yield from _comparisons(protocol)
    yield "Standard errors are clustered by rater, and by task or transcript where those repeat."
    if protocol.outcomes:
        yield (
            "People are analysed in the arm that they were assigned to. An effect on a measure "
            "comes from a regression on the arm, the centred value before and their product (Lin, "
            "2013), with HC2 errors, or CR2 where tasks are shared. A missing value before counts "
            "as the mean. Everyone who leaves after assignment is counted, and if the arms lose "
            "different shares (p < 0.05), Lee's (2009) bounds are given too."
        )
    if plan.subgroups:
        names = _text(", ".join(plan.subgroups))
        yield f"Exploratory subgroups, each with a test of interaction: {names}."


def _comparisons(protocol: Protocol) -> Iterator[str]:
    plan = protocol.analysis
    sides = [
        (each.name, ", ".join(each.first), ", ".join(each.second)) for each in protocol.contrasts
    ]
    planned = ["- " + _text(f"{name}: {first} against {second}") for name, first, second in sides]
    if plan.baseline:
        planned.append(f"- Each other bot against {_text(plan.baseline)}")
    yield "The planned comparisons are:"
    yield "\n".join(planned) or "- Every pair of bots"
    primary = protocol.primary_question
    if primary is None:
        yield "No question is named in advance. The report will say how it shares the error rate."
    else:
        yield (
            f"Each is a two-sided test of the difference in {_measure(primary)}. Together they "
            "have an error rate of 5%, shared by Holm's method. All other tests are exploratory."
        )


def _measure(question: BaseQuestion) -> str:
    if question.type in ("vote", "preference"):
        return "Bradley-Terry strength, with a tie as half a win"
    if isinstance(question, NumericQuestion):
        return f"{'adjusted ' * bool(question.when)}mean {_text(question.name)}"
    if isinstance(question, Choice):
        return "the rate of “yes”, or else of the first option"
    return (
        "the rate of each option" if question.type == "checklist" else "the rate of right guesses"
    )


def _exclusions(protocol: Protocol) -> Iterator[str]:
    fate = "left out" if protocol.follows else "left out and replaced"
    yield (
        f"Unfinished trials and those of workers who withdraw are {fate}. So are "
        "those that the researchers reject or exclude, and the report counts them by reason. "
        "A quality flag alone excludes nobody."
    )
    checks = {
        "A measure counts everyone who answered all of its items afterwards, even if they left on "
        "a later page.": protocol.outcomes,
        "Workers who fail the comprehension check cannot take part.": protocol.comprehension_check,
        "Some answers about the worker end the sitting at its start.": protocol.can_screen_out,
        "A failed attention check raises a flag.": protocol.named_attention_checks,
        "Transcripts with known answers can raise a flag, and never count.": protocol.known_answers,
        "Chats in which a bot stood in for a person are set aside.": protocol.has_human_arm,
    }
    if stated := [sentence for sentence, applies in checks.items() if applies]:
        yield " ".join(stated)
    yield f"The researchers' own grounds for exclusion: {TO_FILL_IN}"


def _sample(protocol: Protocol) -> Iterator[str]:
    if protocol.follows:
        yield f"Everyone who finished {_text(protocol.follows)} with work that counts is invited."
        return
    rule = protocol.stopping
    quotas = ", ".join(f"{protocol.quota(bot):,} of {_text(bot)}" for bot in protocol.bots)
    counted = "finished sittings" if protocol.control_arms else "rated dialogues"
    yield f"The study collects {'at most ' * bool(rule)}these numbers of {counted}: {quotas}."
    if not protocol.trial_kind.is_live:
        yield f"Raters for each transcript: {protocol.raters_per_transcript}."
    if rule is None:
        yield "It has no stopping rule, and ends when those numbers are reached."
        return
    if rule.goal == "best":
        yield (
            f"It has {protocol.looks} equally spaced looks. At each, a bot is dropped if a "
            "sequential test rejects that it leads all the others by "
            f"{rule.smallest_difference:g}. The study ends when one bot is left. If the quota ends "
            "first, the result is the set of bots that are left."
        )
        return
    yield (
        f"It has {rule.looks} equally spaced looks. By the share t of the data, the share t² of "
        "each error rate is spent (Lan and DeMets, 1983). A comparison ends when it is decided, "
        f"or when a difference of {rule.smallest_difference:g} is ruled out, for which "
        f"{1 - rule.power:.0%} is spent. A bot with no open comparison takes no more workers."
    )


def _appendix(study: Study) -> Iterator[str]:
    state = "is frozen" if has_gone_live(study) else "will be frozen when it goes live"
    yield f"`{design_hash(study)}`"
    yield (
        "This SHA-256 hash covers the settings, quotas and analysis plan, and the study's "
        f"personas, tasks, transcripts and weights. The protocol {state}. Its report prints the "
        "same hash unless one of those has changed. Pay, recruiting and the judge are not covered."
    )
    source = file_text(study).strip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    yield f"{fence}toml\n{source}\n{fence}"
