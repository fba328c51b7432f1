"""People's answers and a judge's about the same dialogues or pairs, in one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.dataset import View
from analysis.items import cluster_rows
from analysis.records import JUDGE, Question
from analysis.results.outcomes import Outcome, Outcomes
from analysis.results.votes import votes_of
from analysis.rows import answer_of, option_share
from analysis.statistics.means import one_rater_as_independent
from chatbots.text import count_words

# A judge whose scores span this much of people's range is taken to use points of the same size.
SAME_SPAN = (0.5, 1.4)


@dataclass(frozen=True, eq=False)
class Paired:
    """One outcome. A `unit` is a transcript, or for votes a pair of them or one turn of a pair.

    Both frames have the columns of `cluster_rows`, and `judge` for its mean score of the unit.
    `rated` has a row for each answer by a person, with their `value`. `unrated` has one for each
    unit that no person saw. A vote is the score of `bot`, which was A, `against` B.
    """

    outcome: Outcome
    rated: pd.DataFrame
    unrated: pd.DataFrame
    rescaled: str = ""  # How the judge's scores were put on people's scale, if they had to be.
    both_orders: int = 0  # The pairs that the judge saw both ways round.
    same_in_both: int = 0  # Those of them on which it gave the same verdict.

    @property
    def is_vote(self) -> bool:
        return self.outcome.measure == "vote"

    @cached_property
    def both(self) -> pd.DataFrame:
        return self.rated[self.rated["judge"].notna()]

    def by_bot(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each vote stands twice, once for each of its bots."""
        if not self.is_vote:
            return frame
        scores = {name: 1 - frame[name] for name in ("value", "judge") if name in frame}
        return pd.concat([frame, frame.assign(bot=frame["against"], **scores)], ignore_index=True)


def pair_up(outcomes: Outcomes, metrics: pd.DataFrame) -> Iterator[Paired]:
    """Each outcome that the judge answered. `metrics` has a row for each of `outcomes.views`."""
    checks = outcomes.dataset.check_ids()
    trials = [
        tuple(map(_as_the_trial_it_copies, views))
        for views in outcomes.dataset.views_by_trial(judges=True)
        if all(view.standing == "analysed" and view.dialogue.id not in checks for view in views)
    ]
    views = [view for each in trials for view in each if view.answers]
    asked = {answer.question for view in views for answer in view.answers}
    asked |= {answer.question for each in trials for answer in each[0].trial.answers}
    clusters = cluster_rows([(view,) for view in (*outcomes.views, *views)]) if views else None
    metrics = metrics.reset_index(drop=True)
    for question in outcomes.dataset.study.questions:
        for outcome in outcomes.compared(question) if question.name in asked else ():
            if question.is_vote:
                yield _votes(outcomes, outcome, trials, metrics)
            elif clusters is not None:
                yield _ratings(outcomes, outcome, views, clusters, metrics)


def _as_the_trial_it_copies(view: View) -> View:
    """Where a file names no item, only the id says that a judge's vote is on a person's pair."""
    id_ = view.trial.id.removesuffix(f":{JUDGE}")
    return replace(view, trial=view.trial.model_copy(update={"id": id_}))


def _ratings(
    outcomes: Outcomes,
    outcome: Outcome,
    judged: Sequence[View],
    clusters: pd.DataFrame,
    metrics: pd.DataFrame,
) -> Paired:
    views, question = [*outcomes.views, *judged], outcome.question
    values = [
        option_share(view, question, outcome.option)
        if outcome.option
        else answer_of(view, question)
        for view in views
    ]
    frame = clusters.assign(
        bot=[view.dialogue.bot for view in views],
        value=pd.Series(values, dtype=float),
        is_stored=[view.dialogue.is_stored for view in views],
    )
    is_judge = np.arange(len(frame)) >= len(outcomes.views)
    if frame[is_judge].groupby("unit")["value"].nunique().max() > 1:
        # The item is then a prompt with several dialogues of one bot, and not one transcript.
        frame["unit"] = pd.factorize(pd.Series([(v.dialogue.id, v.side) for v in views]))[0]
    people, judge = frame[~is_judge], frame[is_judge].dropna(subset="value")
    lengths = [_mean_words(view) for view in outcomes.views]
    rated = people.join(metrics).assign(length=np.log2(lengths)).dropna(subset="value")
    rescaled = ""
    shared = judge.loc[judge["unit"].isin(rated["unit"]), "value"]
    if outcome.measure == "rating" and len(shared):
        scores, rescaled = _on_peoples_scale(judge["value"], shared, rated["value"], question)
        judge = judge.assign(value=scores)
    scores = judge.groupby("unit")["value"].mean()
    unseen = judge[judge["is_stored"] & ~judge["unit"].isin(people["unit"])]
    unrated = unseen.drop_duplicates("unit").drop(columns="value")
    rated, unrated = (each.assign(judge=each["unit"].map(scores)) for each in (rated, unrated))
    return Paired(outcome, one_rater_as_independent(rated), unrated, rescaled)


def _mean_words(view: View) -> float:
    words = sum(count_words(reply.text) for reply in view.replies)
    return words / len(view.replies) if words else np.nan


def _on_peoples_scale(
    scores: pd.Series, shared: pd.Series, ratings: pd.Series, question: Question
) -> tuple[pd.Series, str]:
    """Only the size of a point matters, since no result depends on the judge's overall level.

    `shared` holds those of its scores that are of what people rated.
    """
    low = ratings.min() if question.min is None else question.min
    high = ratings.max() if question.max is None else question.max
    least, most = shared.min(), shared.max()
    is_within = low <= least and (low + high) / 2 <= most <= high
    if least == most or low == high or is_within:
        return scores, ""
    if SAME_SPAN[0] <= (most - least) / (high - low) <= SAME_SPAN[1]:
        return scores, ""
    moved = low + (scores - least) * (high - low) / (most - least)
    return moved, f"from {least:g}–{most:g} to {low:g}–{high:g}"


def _votes(
    outcomes: Outcomes, outcome: Outcome, judged: Sequence[tuple[View, ...]], metrics: pd.DataFrame
) -> Paired:
    frame = votes_of([*outcomes.trials, *judged], [outcome.question])
    is_judge = np.arange(len(frame)) >= len(outcome.frame)
    frame = frame.rename(columns={"a": "bot", "b": "against", "won": "value"})
    frame["unit"] = frame.groupby(["unit", "turn"], dropna=False).ngroup()
    # Scores are turned to face one way for each unit, and turned back for each person's vote.
    frame["is_turned"] = frame["bot"] != frame.groupby("unit")["bot"].transform("first")
    frame["facing"] = _turned(frame["value"], frame["is_turned"])
    frame = frame[frame["bot"] != frame["against"]]
    people, judge = frame[~is_judge[frame.index]], frame[is_judge[frame.index]]
    by_unit = judge.groupby("unit")
    shares = pd.crosstab(judge["unit"], judge["facing"], normalize="index").stack()

    def with_judge(rows: pd.DataFrame) -> pd.DataFrame:
        scores = rows["unit"].map(by_unit["facing"].mean())
        return rows.assign(judge=_turned(scores, rows["is_turned"]))

    places = {(view.trial.id, view.position): row for row, view in enumerate(outcomes.views)}
    first, second = (
        metrics.reindex([places.get((trial, side)) for trial in people["trial"]]) for side in (0, 1)
    )
    leads = pd.DataFrame(
        first.to_numpy(float) - second.to_numpy(float), people.index, first.columns
    )
    matches = shares.reindex(pd.MultiIndex.from_frame(people[["unit", "facing"]]), fill_value=0)
    rated = with_judge(people.join(leads)).assign(
        length=np.log2(people["words_a"].clip(lower=1) / people["words_b"].clip(lower=1)),
        judge_for_a=people["unit"].map(by_unit["value"].mean()),
        matches=matches.to_numpy(),
    )
    unseen = judge[~judge["unit"].isin(people["unit"])].drop_duplicates("unit")
    if outcomes.dataset.study.protocol:  # In a study, these were skipped or excluded, not unseen.
        unseen = unseen[:0]
    in_both = by_unit["is_turned"].nunique() == 2
    same = int((by_unit["facing"].nunique() == 1)[in_both].sum())
    unrated = with_judge(unseen).drop(columns="value")
    return Paired(outcome, one_rater_as_independent(rated), unrated, "", int(in_both.sum()), same)


def _turned(scores: pd.Series, is_turned: pd.Series) -> pd.Series:
    return scores.where(~is_turned, 1 - scores)
