"""Simulated studies that look for the best bot, all decided by the product's own rule."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.clusters import ITEM
from analysis.statistics.means import GroupMeans
from analysis.statistics.proportions import Rates
from analysis.statistics.selection import Gaps, gaps_of_means, run_studies, selection_z

NO_END = 10_000  # Looks. Every study ends by itself long before.


class IndependentRatings:
    """Many studies at once. `shares[study, bot]` are the chances of each of the `values`."""

    def __init__(self, rng, values, shares, step):
        self.rng, self.values, self.shares, self.step = rng, values, shares, step
        self.truth = shares @ values
        self.counts = np.zeros(shares.shape)

    def gaps_at(self, look, going, running):
        drawn = self.rng.multinomial(self.step, self.shares[going])
        self.counts[going] += drawn * running[..., None]
        return gaps_of_means(*self.moments(going), look * self.step)

    def moments(self, studies=slice(None)):
        counts = self.counts[studies]
        sizes = counts.sum(axis=-1)
        means = counts @ self.values / sizes
        return means, (counts @ self.values**2 - sizes * means**2).clip(0) / (sizes - 1)

    def covered(self):
        """Whether each bot's interval, as the report widens it, holds its true mean."""
        (means, variances), sizes = self.moments(), self.counts.sum(axis=-1)
        widening = selection_z(means.shape[1]) / special.ndtri(0.975)
        margins = widening * special.stdtrit(sizes - 1, 0.975) * np.sqrt(variances / sizes)
        return np.abs(means - self.truth) <= margins


class IndependentVotes:
    """Many studies at once. Between looks, each running bot is in `step` votes on average."""

    def __init__(self, rng, strengths, step):
        self.rng, self.truth, self.step = rng, strengths, step
        bots = strengths.shape[1]
        # A tenth of a tie for each bot keeps the strength of one that has never lost finite.
        self.wins = np.tile((1 - np.eye(bots)) / (20 * bots), (len(strengths), 1, 1))
        self.fitted = np.zeros(strengths.shape)

    def gaps_at(self, look, going, running):
        pairs = np.triu(running[:, :, None] & running[:, None], 1).reshape(len(going), -1)
        votes = running.sum(axis=1) * self.step // 2
        met = self.rng.multinomial(votes, pairs / pairs.sum(axis=1, keepdims=True))
        met = met.reshape(self.wins[going].shape)
        won = self.rng.binomial(met, _chances(self.truth[going]))
        self.wins[going] += won + (met - won).transpose(0, 2, 1)
        return self.fit(going)

    def fit(self, going):
        """Bradley and Terry's model by Newton's method, from the last look's strengths."""
        wins, fitted = self.wins[going], self.fitted[going]
        met = wins + wins.transpose(0, 2, 1)
        for _ in range(50):
            chances = _chances(fitted)
            weights = met * chances * (1 - chances)
            information = weights.sum(axis=2)[..., None] * np.eye(met.shape[1]) - weights
            inverse = np.linalg.inv(information + 1)
            step = (inverse @ (wins - met * chances).sum(axis=2)[..., None])[..., 0]
            fitted += step.clip(-1, 1)
            if np.abs(step).max() < 0.02:
                break
        self.fitted[going], sizes = fitted, met.sum(axis=2)
        own = np.einsum("sii->si", inverse)
        errors = np.sqrt((own[:, None] + own[..., None] - 2 * inverse).clip(0))
        freedoms = sizes[:, None] + sizes[..., None]
        return Gaps(fitted[:, None] - fitted[..., None], errors, freedoms, sizes)


def _chances(strengths):
    return special.expit(strengths[..., None] - strengths[:, None])


def run_many(rule, source):
    """Whether each study kept the promise, its winner, and the answers that each bot had."""
    left, looks = run_studies(rule, len(source.truth), NO_END, source.gaps_at)
    return is_good(source.truth, left, rule), left.argmax(axis=1), looks * source.step


def is_good(truth, left, rule):
    """A bot exactly the smallest difference behind counts as a wrong choice."""
    is_close = truth > truth.max(axis=-1, keepdims=True) - rule.smallest_difference + 1e-9
    return (left & is_close).any(axis=-1)


def hardest(bots, difference, best=0.0):
    """The last bot leads, so that ties go against it."""
    return np.append(np.full(bots - 1, best - difference), best)


@dataclass(frozen=True)
class Crowd:
    """One study at a time, with the report's own estimators. Each variance is a share of 1."""

    measure: str = "rating"
    raters: int = 0  # In the pool that comes back again and again. With 0, nobody rates twice.
    tasks: int = 0
    drift: float = 0.0  # In SDs, by which the crowd grows kinder over `looks` looks.
    looks: int = 20
    step: int = 10

    def run(self, rule, truth, rng):
        """The bots that are left when the rule or the quota ends the study, and its answers."""
        bots, rows, running = len(truth), [], np.ones(len(truth), bool)
        people = self._effects(rng, self.raters, bots, shared=0.25, with_bot=0.05)
        tasks = self._effects(rng, self.tasks, bots, shared=0.15, with_bot=0.05)
        noise = np.sqrt(1 - 0.3 * bool(self.raters) - 0.2 * bool(self.tasks))
        for look in range(1, self.looks + 1):
            names, done = np.flatnonzero(running), sum(len(each["rater"]) for each in rows)
            shown = rng.permuted(np.tile(names, (self.step, 1)), axis=1).ravel()
            size = len(shown) // 2 if self.measure == "vote" else len(shown)
            rater = rng.integers(self.raters, size=size) if self.raters else done + np.arange(size)
            task = rng.integers(max(self.tasks, 1), size=size)
            moment = (look - 1 + np.arange(size) / size) / self.looks
            luck = noise * rng.normal(size=size)

            def liking(bot, rater=rater, task=task):
                return people[rater % len(people), bot] + tasks[task, bot]

            if self.measure == "vote":
                a = shown[:size]
                b = names[
                    (np.searchsorted(names, a) + rng.integers(1, len(names), size)) % len(names)
                ]
                spread = np.sqrt(noise**2 + 0.1 * bool(self.raters) + 0.1 * bool(self.tasks))
                edge = spread * special.ndtri(special.expit(truth[a] - truth[b]))
                row = {"a": a, "b": b, "won": 1.0 * (edge + liking(a) - liking(b) + luck > 0)}
            elif self.measure == "rate":
                chance = truth[shown] + self.drift * (moment - 0.5) / 2
                row = {"bot": shown, "value": 1.0 * (liking(shown) + luck < special.ndtri(chance))}
            else:
                value = truth[shown] + liking(shown) + luck + self.drift * moment
                row = {"bot": shown, "value": value}
            rows.append(row | {"rater": rater, ITEM: task})
            frame = pd.DataFrame(
                {key: np.concatenate([each[key] for each in rows]) for key in rows[0]}
            )
            running[names] = rule.survivors(look, Gaps.from_model(self._model(frame), names))
            if running.sum() == 1:
                break
        return running, len(frame)

    def _model(self, frame):
        if self.measure == "vote":
            return BradleyTerry(frame)
        return (Rates if self.measure == "rate" else GroupMeans)(frame, "value")

    @staticmethod
    def _effects(rng, count, bots, shared, with_bot):
        if not count:
            return np.zeros((1, bots))
        common, own = rng.normal(size=(count, 1)), rng.normal(size=(count, bots))
        return shared**0.5 * common + with_bot**0.5 * own
