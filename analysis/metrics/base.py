"""What an automatic metric is, and what it is computed from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf, nan
from typing import Any, TypeVar

from analysis.dataset import Dataset, View

Result = TypeVar("Result")


@dataclass(frozen=True)
class Batch:
    """The views to measure, and the dataset that they come from."""

    dataset: Dataset
    views: Sequence[View]
    _results: dict[Any, Any] = field(default_factory=dict)

    def once(self, work: Callable[["Batch"], Result]) -> Result:
        """Lets several metrics share one slow step, such as running a model."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]


def _no_text(batch: Batch) -> str:
    return ""


@dataclass(frozen=True)
class Metric:
    """A number of at least zero for each dialogue, which a report sets against the ratings."""

    label: str
    digits: int
    # One value for each view, or NaN where there is none. None means that the metric is off.
    compute: Callable[[Batch], Sequence[float] | None]
    highest: float = inf
    # The model or settings that the values depend on, for the report's signature.
    signature: Callable[[Batch], str] = _no_text
    # A sentence that stands wherever the values do, or that says why the metric is off.
    caveat: Callable[[Batch], str] = _no_text
    caveat_column: str = "caveat"  # The heading of that sentence in CSV files.
    definition: str = ""  # A sentence for the note under the table of metrics.
    subject: str = ""  # What a sentence calls it, if not by the label.
    is_always_told: bool = False  # Its correlation gets a sentence even if none is detected.


def of_replies(measure: Callable[[Sequence[str]], float]) -> Callable[[Batch], list[float]]:
    """Makes a `compute` from a function of the judged side's messages in one dialogue."""

    def compute(batch: Batch) -> list[float]:
        texts = ([reply.text for reply in view.replies] for view in batch.views)
        return [measure(replies) if replies else nan for replies in texts]

    return compute
