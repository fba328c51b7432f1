"""How the belief about one person's facts moved, turn by turn."""

from dataclasses import dataclass

from analysis.dataset import Dataset
from analysis.metrics.scoring import Scorer
from chatbots.discovery import fact_probabilities


@dataclass(frozen=True)
class Belief:
    seat: int
    facts: list[str]
    is_true: list[bool]
    messages: list[str]
    probabilities: list[list[float]]  # Row 0 is the prior; row t follows the person's turn t.
    scores: list[float]  # DiscoveryScore at each row.
    fact_precision: float
    signature: str
    k: int = 3

    @property
    def discovery_score(self) -> float:
        return self.scores[-1]


def beliefs_and_warning(dataset: Dataset) -> tuple[list[Belief], str]:
    """One for each person in the dataset who had a persona, rated or not, unless it is withheld."""
    scorer, views = Scorer(dataset), list(dataset.views())
    scores, beliefs = scorer.scores_and_warning(views), []
    for view, score in zip(views, scores.each, strict=True):
        if score and (evidence := scorer.evidence(view)):
            [turns] = scorer.log_likelihoods([evidence])
            prefixes = (turns[:count] for count in range(len(turns) + 1))
            beliefs.append(
                Belief(
                    seat=view.side,
                    facts=evidence.facts,
                    is_true=evidence.is_true,
                    messages=[message for _, message in evidence.exchanges],
                    probabilities=[fact_probabilities(p, score.k).tolist() for p in prefixes],
                    scores=score.by_turn,
                    fact_precision=score.fact_precision,
                    signature=scorer.signature,
                    k=score.k,
                )
            )
    return beliefs, scores.warning
