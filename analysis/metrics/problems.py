"""Running the problem detector over a dataset's dialogues."""

from collections.abc import Sequence
from math import nan
from statistics import fmean

from analysis.dataset import View
from analysis.metrics.base import Batch, Metric
from analysis.metrics.cache import cached_map
from chatbots.self_assessment.availability import SETTING, unavailable_reason
from chatbots.self_assessment.detector import Detector, load_detector


def problem_probabilities(detector: Detector, views: Sequence[View]) -> list[list[float | None]]:
    """For each message, how likely it is to be a bad reply; None where that cannot be judged."""
    return cached_map(
        detector.score_transcripts,
        [view.transcript for view in views],
        model=detector.signature,
        activity=f"Looking for problems ({SETTING}=off skips this)",
    )


def problem_rate(detector: Detector, probabilities: Sequence[float | None]) -> float:
    judged = [detector.is_suspect(p) for p in probabilities if p is not None]
    return 100 * fmean(judged) if judged else nan


def _has_replies(batch: Batch) -> bool:
    return any(view.replies for view in batch.views)


def _detector(batch: Batch) -> Detector | None:
    return load_detector() if _has_replies(batch) and not unavailable_reason() else None


def _rates(batch: Batch) -> list[float] | None:
    if not (detector := batch.once(_detector)):
        return None
    return [problem_rate(detector, each) for each in problem_probabilities(detector, batch.views)]


def _signature(batch: Batch) -> str:
    return f"detector:{detector.signature}" if (detector := batch.once(_detector)) else ""


def _accuracy_or_cure(batch: Batch) -> str:
    if detector := batch.once(_detector):
        return detector.statement
    return (unavailable_reason() or "") if _has_replies(batch) else ""


PROBLEM_RATE = Metric(
    "Suspect replies, %",
    1,
    _rates,
    highest=100,
    signature=_signature,
    caveat=_accuracy_or_cure,
    caveat_column="detector_accuracy",
    subject="The rate of suspect replies",
    is_always_told=True,
)
