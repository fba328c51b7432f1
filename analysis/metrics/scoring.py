"""DiscoveryScore and fact precision for the dialogues of a dataset."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np

from analysis.dataset import Dataset, View
from analysis.metrics.base import Batch, Metric
from analysis.metrics.cache import cached_map, digest, evalsite_home
from analysis.metrics.withholding import (
    WITHHELD,
    to_withhold,
    unknown_words_warning,
    untrained_language_warning,
)
from chatbots.discovery import build_fact_pool, exchanges, normalise_fact
from chatbots.discovery.facts import hash_facts
from chatbots.discovery.listeners import KnownWords
from chatbots.discovery.posterior import follow_dialogue, share_true
from chatbots.errors import UserError
from chatbots.hub import ModelUnavailable, require_torch
from chatbots.networks.weights import locate_weights, weights_hash
from chatbots.version import VERSION


@dataclass(frozen=True)
class Evidence:
    """All of a dialogue that its score depends on."""

    exchanges: list[tuple[str, str]]
    facts: list[str]
    is_true: list[bool]

    def persona_size(self, k: int | Literal["persona"]) -> int:
        """How many facts the listener is told are true."""
        return sum(self.is_true) if k == "persona" else k


@dataclass(frozen=True)
class Score:
    by_turn: list[float]  # Before the first of the rater's turns, and after each.
    fact_precision: float
    pool_size: int
    k: int = 3

    @property
    def discovery_score(self) -> float:
        return self.by_turn[-1]

    @property
    def highest(self) -> float:
        """The entropy of the prior, which is all that DiscoveryScore can take away."""
        return math.log(math.comb(self.pool_size, self.k))


@dataclass(frozen=True)
class Scores:
    each: list[Score | None]  # One for each view.
    withheld: int = 0
    warning: str = ""  # Why scores are withheld, or should be doubted.


class Scorer:
    """Scores with a dataset's own settings. Loads torch only for what is not cached."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.settings = dataset.study.scoring

    @cached_property
    def has_personas(self) -> bool:
        protocol = self.dataset.study.protocol
        return bool(protocol and protocol.has_personas) or any(
            view.dialogue.seats[view.side].persona for view in self.dataset.views()
        )

    @cached_property
    def weights_hash(self) -> str:
        return self.settings.weights_hash or weights_hash(self.settings.human_model)

    @property
    def model_name(self) -> str:
        return Path(self.settings.human_model).name

    @property
    def signature(self) -> str:
        """Two numbers are comparable when their signatures are equal."""
        settings = self.settings
        model = f"{self.model_name}|hash:{self.weights_hash[:12]}" if self.has_personas else "none"
        return (
            f"evalsite:{VERSION}|model:{model}|pool:{settings.pool_size}|k:{settings.k}"
            f"|seed:{settings.seed}"
            + (f"|facts:{self._fact_set}" if self.has_personas else "")
            + (f"|temperature:{settings.temperature:g}" if settings.temperature != 1 else "")
        )

    @cached_property
    def _fact_set(self) -> str:
        """Distractors change a score, and those of a log come from all of its personas."""
        seats = [view.dialogue.seats[view.side] for view in self.dataset.views()]
        is_log = any(seat.persona and not seat.fact_pool for seat in seats)
        parts = [self.settings.fact_set, hash_facts(self._all_facts) if is_log else ""]
        # Exports of release 0.1.0 hold each dialogue's pool, but not the study's personas.
        return "+".join(filter(None, parts)) or hash_facts(f for s in seats for f in s.fact_pool)

    def scores_and_warning(self, views: Sequence[View]) -> Scores:
        """A score is None if the rater had no persona, the pool is too small, or it is withheld."""
        found = {index: item for index, view in enumerate(views) if (item := self.evidence(view))}
        if not found:
            return Scores([None] * len(views))
        unreadable = to_withhold([not self._can_read(item) for item in found.values()])
        jobs = {index: found[index] for index, no in zip(found, unreadable, strict=True) if not no}
        warning = unknown_words_warning(self.model_name, sum(unreadable), len(found))
        if self._known_words.words is None:
            warning = untrained_language_warning(self.dataset.study)
        model = f"{VERSION} {self.weights_hash} {self.settings.k} {self.settings.temperature}"
        try:
            results = cached_map(
                self._score, [*jobs.values()], model=model, activity="Scoring dialogues"
            )
        except ModelUnavailable as error:  # The ratings can be reported all the same.
            reason = f"{WITHHELD}, because the listener {self.model_name} cannot run. {error}"
            return Scores([None] * len(views), len(found), reason)
        scored = {index: Score(**result) for index, result in zip(jobs, results, strict=True)}
        return Scores(list(map(scored.get, range(len(views)))), sum(unreadable), warning)

    def _can_read(self, evidence: Evidence) -> bool:
        replies = (reply for _, reply in evidence.exchanges)
        return self._known_words.cover(replies) and self._known_words.cover(evidence.facts)

    @cached_property
    def _known_words(self) -> KnownWords:
        return KnownWords(self.weights)

    def evidence(self, view: View) -> Evidence | None:
        if not view.dialogue.seats[view.side].persona:
            return None
        said = exchanges(view.transcript)
        facts = list(view.seat.fact_pool) or self._draw_pool(view.seat.persona, said)
        true_facts = {normalise_fact(fact) for fact in view.seat.persona}
        evidence = Evidence(said, facts, [normalise_fact(fact) in true_facts for fact in facts])
        return evidence if 0 < evidence.persona_size(self.settings.k) < len(facts) else None

    def log_likelihoods(self, chunk: list[Evidence]) -> list[np.ndarray]:
        """Turns × facts for each dialogue, already divided by the temperature."""
        require_torch()
        from chatbots.discovery.human_model import load_human_model

        dialogues = [(evidence.exchanges, evidence.facts) for evidence in chunk]
        tables = load_human_model(self.weights).log_likelihoods_many(dialogues)
        return [table / self.settings.temperature for table in tables]

    def _score(self, chunk: list[Evidence]) -> list[dict[str, object]]:
        scores = []
        for evidence, turns in zip(chunk, self.log_likelihoods(chunk), strict=True):
            k = evidence.persona_size(self.settings.k)
            by_turn, probabilities = follow_dialogue(turns, k)
            precision = share_true(probabilities, evidence.is_true, k)
            score = Score(by_turn, precision, len(evidence.facts), k)
            scores.append(vars(score))
        return scores

    @cached_property
    def weights(self) -> str:
        """The folder of the very weights that the dataset names."""
        name, wanted = self.settings.human_model, self.weights_hash
        frozen = evalsite_home() / "weights" / wanted
        if wanted.isalnum() and frozen.is_dir():
            return str(frozen)
        if weights_hash(name) != wanted:
            raise UserError(
                f"This study is scored by {name} with the hash {wanted[:12]}, and the one here "
                f"differs. Copy the study's folder weights/{wanted} into {frozen.parent}, "
                f"or pass --human-model {name} to score with the one here."
            )
        return str(locate_weights(name))

    @cached_property
    def _all_facts(self) -> list[str]:
        seats = (seat for dialogue in self.dataset.dialogues for seat in dialogue.seats)
        facts = sorted({fact for seat in seats for fact in seat.persona})
        return list({key: fact for fact in facts if (key := normalise_fact(fact))}.values())

    def _draw_pool(self, persona: Sequence[str], said: list[tuple[str, str]]) -> list[str]:
        # Seeded by content, so that neither a file's name nor its order changes a score.
        seed = int(digest([self.settings.seed, persona, said]), 16)
        size = self.settings.pool_size
        # Shortlisting keeps the cost of one pool independent of the size of the log.
        shortlist = random.Random(seed).sample(self._all_facts, min(size, len(self._all_facts)))
        return build_fact_pool(persona, shortlist, seed + 1, size)


def score_batch(batch: Batch) -> Scores:
    return Scorer(batch.dataset).scores_and_warning(batch.views)


def _each(figure: str, batch: Batch) -> list[float]:
    return [getattr(score, figure) if score else math.nan for score in batch.once(score_batch).each]


DISCOVERY_SCORE = Metric(
    "DiscoveryScore",
    2,
    compute=partial(_each, "discovery_score"),
    signature=lambda batch: Scorer(batch.dataset).signature,
    is_always_told=True,
)
FACT_PRECISION = Metric("Fact precision", 2, partial(_each, "fact_precision"), highest=1)
