"""What a pilot, or somebody's log, says about how ratings vary."""

from dataclasses import dataclass
from math import isnan, sqrt

import pandas as pd

from analysis.dataset import Dataset
from analysis.items import with_clusters
from analysis.records import Measure
from analysis.results.model_costs import cost_of_chats
from analysis.results.outcomes import Outcomes
from analysis.results.primary import analysis_plan
from analysis.rows import choose_rating, rating_rows
from analysis.statistics.agreement import agreement
from analysis.statistics.mixed_model import LeniencyModel
from chatbots.errors import UserError
from chatbots.words import plural
from surveys.marketplaces.money import show_cost

BEFORE_FEES = "The cost is the pilot's pay, before fees."
ROUGH = "So few ratings give only a rough SD. Plan with a larger one too."
SMALL_PILOT = 30  # Degrees of freedom. Below this an SD can be off by a quarter.


@dataclass(frozen=True)
class Pilot:
    sd: float
    rater_share: float
    bots: int
    cost_per_dialogue: float | None  # With fees, if the source records them.
    notes: list[str]
    correlation: float = 0.0  # Of a measure before and after the chat.


def variances_from_pilot(
    dataset: Dataset, rating: str | None = None, origin: str | None = None
) -> Pilot:
    """The spread of one rating within bots, and how much of it is the raters'."""
    study, chosen = dataset.study, dataset.choose_origin(origin)
    measures = {each.name.casefold(): each for each in study.measures}
    leading = analysis_plan(study).question
    if isinstance(measure := measures.get(rating.casefold()) if rating else leading, Measure):
        return _from_measure(_of_people(dataset, origin), measure)
    question, views = choose_rating(study, rating), _of_people(dataset, origin).analysed()
    if question is None:
        raise UserError(f"{study.name} has no numeric rating to plan from. State an SD instead.")
    model = LeniencyModel(with_clusters(rating_rows(study, views)), question.name)
    size = int(model.cells.counts.sum())
    freedom = size - len(model.cells.groups)
    if freedom < 2 or model.status == "constant" or not model.cells.squares.any():
        raise UserError(f"{study.name} has too few different ratings per bot. State an SD instead.")

    notes = [f"From {plural(size, 'rating')} of {question.name} in {study.name} ({chosen})."]
    if isnan(model.rater_share):
        sd, share = sqrt(model.cells.squares.sum() / freedom), 0.0
        notes.append("It cannot show how much raters differ: that needs people who rate twice.")
    else:
        sd, share = sqrt(model.rater_variance + model.residual_variance), model.rater_share
    if freedom < SMALL_PILOT:
        notes.append(ROUGH)
    cost = cost_from_pilot(dataset.only(chosen))
    if cost and any(each.pay and each.cost is None for each in dataset.only(chosen).sittings):
        notes.append(BEFORE_FEES)
    cost = _with_models(dataset.only(chosen), cost, notes)
    return Pilot(sd, round(share, 4), max(2, len(study.bots)), cost, notes)


def _from_measure(dataset: Dataset, measure: Measure) -> Pilot:
    """The spread after the chat within arms, and how much of it the answer before explains."""
    study, frame = dataset.study, Outcomes(dataset).of(measure)[0].frame
    answers = frame[["before", "value"]]
    within = answers - answers.groupby(frame["bot"]).transform("mean")
    freedom, squares = len(frame) - frame["bot"].nunique(), (within["value"] ** 2).sum()
    if freedom < 3 or not squares:
        raise UserError(f"{study.name} has too few different answers per arm. State an SD instead.")
    varies = within["before"].std() > 0
    correlation = float(within.corr().iloc[0].clip(-0.99, 0.99)["value"]) if varies else 0.0
    notes = [f"From {plural(len(frame), 'answer')} on {measure.name} in {study.name}."]
    notes += [ROUGH] * (freedom < SMALL_PILOT)
    spread, cost = sqrt(squares / freedom), _with_models(dataset, cost_from_pilot(dataset), notes)
    return Pilot(spread, 0, max(2, len(study.bots)), cost, notes, round(correlation, 3))


def _with_models(dataset: Dataset, workers: float | None, notes: list[str]) -> float | None:
    """Add what the bots' tokens cost for each finished trial, and a note that gives both parts."""
    study = dataset.study
    finished = [each for each in dataset.sittings if each.status == "finished"]
    if not (finished and study.protocol and (total := cost_of_chats(study, finished[0].origin))):
        return workers
    models = total / len(finished) / study.protocol.dialogues_per_sitting
    paid, tokens = (show_cost(each or 0, study.currency) for each in (workers, models))
    notes.append(
        f"In the pilot, each {study.protocol.trial_kind.noun} cost {paid} for the worker and "
        f"{tokens} for the models, which is {models / (models + (workers or 0)):.1%} of the cost."
    )
    return (workers or 0) + models


def cost_from_pilot(dataset: Dataset) -> float | None:
    """Of one trial, from the sittings that finished. An export of 0.1.0 knows no fees."""
    spent = [sitting.cost or sitting.pay for sitting in dataset.sittings if sitting.pay]
    each = dataset.study.protocol.dialogues_per_sitting if dataset.study.protocol else 1
    return sum(filter(None, spent)) / len(spent) / each / 100 if spent else None


def transcript_share_from_pilot(
    dataset: Dataset, rating: str | None = None, origin: str | None = None
) -> float | None:
    """Of a rating's variance within bots. It is None if no transcript had two raters."""
    question = choose_rating(dataset.study, rating)
    if question is None:
        return None
    frame = Outcomes(_of_people(dataset, origin)).of(question)[0].frame
    within = frame["value"] - frame.groupby("bot")["value"].transform("mean")
    alpha = agreement(frame.assign(value=within), "value", "interval").alpha.value
    return None if isnan(alpha) else round(max(alpha, 0), 4)


def ties_from_pilot(dataset: Dataset, origin: str | None = None) -> float:
    scores: pd.Series = Outcomes(_of_people(dataset, origin)).votes["won"]
    if scores.empty:
        raise UserError(f"{dataset.study.name} has no votes to plan from. Use --ties instead.")
    return round(float((scores == 0.5).mean()), 4)


def _of_people(dataset: Dataset, origin: str | None) -> Dataset:
    if (chosen := dataset.choose_origin(origin)) == "simulated":
        raise UserError(
            "Simulated workers rate at random or as planted. Pilot with people, or state an SD."
        )
    return dataset.only(chosen)
