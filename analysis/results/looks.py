"""Takes a stopping rule's looks at a study in the database, and stores what each decides."""

from dataclasses import asdict, replace
from math import isnan, nan
from typing import cast

from django.db import transaction

from analysis.dataset import Dataset
from analysis.readers.database import read_head
from analysis.readers.database_records import read_records
from analysis.records import Decision
from analysis.results.best import decide_best, sittings_until
from analysis.results.outcomes import Outcomes
from analysis.results.primary import Difference, analysis_plan, primary_differences
from analysis.statistics.stopping import Evidence, Outcome, Rule, Verdict
from surveys.models import Action, Look, Showing, Study, Trial
from surveys.sitting.looks import Due, describe_look, due_look
from surveys.study_file.protocol import Protocol

FIGURES = ("difference", "low", "high", "standard_error", "p", "own_p")


def take_due_looks(study: Study, origin: str) -> None:
    """Any process may call this at any time. Of two that take the same look, the first stands."""
    while due := due_look(study, origin):
        decisions = _decide(study, origin, due)
        look = Look(study=study, origin=origin, number=due.number, data_until=due.data_until)
        look.decisions = [each.model_dump(mode="json") for each in decisions]
        # A bot in no planned comparison runs for as long as the study does.
        compared = {bot for each in decisions for bot in (*each.first, *each.second)}
        compared.discard(study.protocol.in_every_pair or "")  # So does one that is in every pair.
        done = study.protocol.bots if look.ends_study else compared - look.open_bots
        look.stopped_bots = [bot for bot in study.protocol.bots if bot in done]
        with transaction.atomic():
            if not study.lock().looks.filter(origin=origin, number__gte=due.number).exists():
                look.save()
                text = f"took a look. {describe_look(look)}"
                Action.objects.create(study=study, origin=origin, actor="evalsite", text=text)


def _decide(study: Study, origin: str, due: Due) -> list[Decision]:
    stopping, last = study.protocol.stopping, study.last_look(origin)
    assert stopping
    earlier = [Decision(**each) for each in last.decisions] if last else []
    decide = _find_best if stopping.goal == "best" else _compare
    decisions = decide(_as_it_was(study, origin, due), study.protocol, due.number, earlier)
    now = {"origin": origin, "data_until": due.data_until}
    return [each.model_copy(update=now) if each.look == due.number else each for each in decisions]


def _find_best(
    dataset: Dataset, protocol: Protocol, look: int, earlier: list[Decision]
) -> list[Decision]:
    question = analysis_plan(dataset.study).question
    assert question and protocol.stopping
    [outcome] = Outcomes(dataset).compared(question)
    start = [Decision(first=(bot,), second=(bot,), look=0, outcome="open") for bot in protocol.bots]
    return decide_best(outcome, protocol.stopping, earlier or start, look, look == protocol.looks)


def _compare(
    dataset: Dataset, protocol: Protocol, look: int, earlier: list[Decision]
) -> list[Decision]:
    assert protocol.stopping
    differences = primary_differences(dataset)
    evidence = [Evidence(d.value, d.standard_error, d.degrees_of_freedom) for d in differences]
    rule = Rule(protocol.stopping.smallest_difference, protocol.looks, protocol.stopping.power)
    verdicts = rule.judge(look, evidence, list(map(_verdict, earlier)))
    return [
        _decision(difference, verdict) if verdict.look == look else earlier[at]
        for at, (difference, verdict) in enumerate(zip(differences, verdicts, strict=True))
    ]


def _as_it_was(study: Study, origin: str, due: Due) -> Dataset:
    trials = Trial.objects.of(study, origin).filter(rated_at__lte=due.data_until)
    shown = Showing.objects.filter(trial__in=trials).values("seat__dialogue")
    dialogues, rated = read_records(study.dialogues.filter(pk__in=shown), trials)
    head = read_head(study)
    own = [each for each in head.sittings if each.origin == origin]
    have_rated = set(map(str, trials.values_list("participation", flat=True)))
    sittings = sittings_until(own, due.data_until, have_rated)
    return replace(head, dialogues=dialogues, trials=rated, sittings=sittings)


def _verdict(decision: Decision) -> Verdict:
    figures = {name: getattr(decision, name) for name in FIGURES}
    known = {name: nan if figure is None else figure for name, figure in figures.items()}
    return Verdict(cast(Outcome, decision.outcome), decision.look, **known)


def _decision(difference: Difference, verdict: Verdict) -> Decision:
    fields = asdict(verdict)
    fields |= {name: None if isnan(fields[name]) else float(fields[name]) for name in FIGURES}
    sides = {"first": difference.contrast.bots, "second": difference.contrast.against}
    about = {"question": difference.question, "n": difference.n}
    return Decision.model_validate(fields | sides | about)
