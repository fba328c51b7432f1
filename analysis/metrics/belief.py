"""How the belief about one person's facts moved, turn by turn."""

from dataclasses import dataclass

from analysis.dataset import Dataset
from analysis.metrics.scoring import Evidence, Score, Scorer
from chatbots.discovery import fact_probabilities


@dataclass(frozen=True)
class Belief:
    seat: int
    evidence: Evidence
    score: Score
    probabilities: list[list[float]]  # Row 0 is the prior; row t follows the person's turn t.
    signature: str


def beliefs_and_warning(dataset: Dataset) -> tuple[list[Belief], str]:
    """One for each person in the dataset who had a persona, rated or not, unless it is withheld."""
    scorer, views = Scorer(dataset), list(dataset.views())
    scores, beliefs = scorer.scores_and_warning(views), []
    for view, score in zip(views, scores.each, strict=True):
        if score and (evidence := scorer.evidence(view)):
            [turns] = scorer.log_likelihoods([evidence])
            prefixes = (turns[:count] for count in range(len(turns) + 1))
            probabilities = [fact_probabilities(each, score.k).tolist() for each in prefixes]
            beliefs.append(Belief(view.side, evidence, score, probabilities, scorer.signature))
    return beliefs, scores.warning
