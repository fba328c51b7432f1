"""The table of automatic metrics. Each name is a column of the report's files."""

from analysis.metrics import problems, scoring, text
from analysis.metrics.base import Batch, Metric, of_replies

__all__ = ["FIXED_COLUMNS", "METRICS", "Batch", "Metric", "of_replies"]

METRICS = {
    "discovery_score": scoring.DISCOVERY_SCORE,
    "fact_precision": scoring.FACT_PRECISION,
    "question_pct": text.QUESTION_RATE,
    "mean_length": text.LENGTH,
    "repetition_pct": text.REPETITION,
    "problem_pct": problems.PROBLEM_RATE,
}
# A row of the report has these beside a column per question, so no question may take their names.
FIXED_COLUMNS = {*METRICS, "dialogue", "bot", "rater", "origin", "turns", "flagged", "signature"}
