"""The parts of replies that raters marked: how much, where, and how far they agree."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.dataset import View
from analysis.records import Answer, Question
from analysis.results.outcomes import Outcomes
from analysis.statistics.agreement import FEWEST_UNITS, agreement
from analysis.statistics.clusters import ITEM
from analysis.statistics.estimate import Estimate

ANY = ""  # In the place of a label: a mark with whichever label.


class Span(NamedTuple):
    start: int  # In code points of the stored text.
    end: int  # Excluded.
    label: str


class Reading(NamedTuple):
    """One rater's marks on one reply."""

    row: int  # Of `Outcomes.views`.
    message: int
    text: str
    spans: Sequence[Span]

    def marked(self, label: str = ANY) -> np.ndarray:
        is_marked = np.zeros(len(self.text), bool)
        for span in self.spans:
            is_marked[span.start : span.end] |= label in (ANY, span.label)
        return is_marked


def spans_of(answer: Answer, text: str) -> list[Span]:
    """Cut to the text, since an export from elsewhere may run past its end."""
    marks = answer.value if isinstance(answer.value, tuple) else ()
    spans = (
        Span(max(each["start"], 0), min(each["end"], len(text)), each.get("label") or "")
        for each in marks
    )
    return [span for span in spans if span.start < span.end]


def marked_replies(view: View, question: str) -> Iterator[tuple[int, str, list[Span]]]:
    """The position, text and spans of each reply that the rater read."""
    for answer in view.answers_to(question):
        if answer.message is not None and answer.value is not None:
            text = view.dialogue.messages[answer.message].text
            yield answer.message, text, spans_of(answer, text)


@dataclass(frozen=True)
class Marks:
    outcomes: Outcomes
    question: Question

    @cached_property
    def readings(self) -> list[Reading]:
        return [
            Reading(row, *reply)
            for row, view in enumerate(self.outcomes.views)
            for reply in marked_replies(view, self.question.name)
            if reply[1]
        ]

    @property
    def labels(self) -> list[str]:
        return [ANY, *self.question.options] if len(self.question.options) > 1 else [ANY]

    def characters(self, label: str = ANY) -> pd.DataFrame:
        """The clusters of each reading, with its `total` characters and the `count` marked."""
        return self._clusters([each.row for each in self.readings]).assign(
            count=[each.marked(label).sum() for each in self.readings],
            total=[len(each.text) for each in self.readings],
        )

    def alpha(self, label: str = ANY) -> Estimate:
        """Krippendorff's alpha on whether each character is marked.

        A run of characters that every rater treats alike is one unit, weighted by its length.
        """
        rows: list[int] = []
        parts: list[np.ndarray] = [np.zeros((0, 3))]
        units = 0
        for readings in self._shared:
            marked = np.array([each.marked(label) for each in readings])
            starts, lengths = _runs(marked)
            rows += [each.row for each in readings for _ in starts]
            columns = np.broadcast_arrays(
                marked[:, starts], units + np.arange(len(starts)), lengths
            )
            parts.append(np.reshape(columns, (3, -1)).T)
            units += len(starts)
        value, run, length = np.concatenate(parts).T
        frame = self._clusters(rows).assign(value=value, run=run, length=length)
        alpha = agreement(frame, "value", "interval", unit="run", weight="length").alpha
        # Runs in one transcript are not independent, so an interval needs several of those.
        return alpha if frame[ITEM].nunique() >= FEWEST_UNITS else Estimate(alpha.value)

    @property
    def shared_replies(self) -> int:
        return len(self._shared)

    def passages(self) -> pd.DataFrame:
        """Those that the most people marked come first."""
        records = []
        for readings in self._by_reply.values():
            first = readings[0]
            dialogue = self.outcomes.views[first.row].dialogue
            counts = np.sum([each.marked() for each in readings], axis=0)
            for start, end, most in _peaks(counts):
                there = (s for r in readings for s in r.spans if s.start < end and s.end > start)
                labels = ", ".join(sorted({span.label for span in there} - {""}))
                where = (self.question.name, dialogue.bot, dialogue.id, first.message, start, end)
                text = self.outcomes.dataset.quote(first.text, start, end)
                records.append((*where, text, labels, most, len(readings)))
        columns = ["question", "bot", "dialogue", "message", "start", "end", "text", "labels"]
        frame = pd.DataFrame(records, columns=[*columns, "marked_by", "raters"])
        return frame.sort_values(["marked_by", "raters"], ascending=[False, True], kind="stable")

    @cached_property
    def _by_reply(self) -> dict[Hashable, list[Reading]]:
        units = self.outcomes.clusters["unit"].to_numpy()
        found: dict[Hashable, list[Reading]] = defaultdict(list)
        for reading in self.readings:
            found[units[reading.row], reading.message].append(reading)
        return found

    @cached_property
    def _shared(self) -> list[list[Reading]]:
        return [readings for readings in self._by_reply.values() if len(readings) > 1]

    def _clusters(self, rows: Sequence[int]) -> pd.DataFrame:
        return self.outcomes.clusters.iloc[list(rows)].reset_index(drop=True)


def _runs(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run of equal columns."""
    starts = np.flatnonzero(np.append(True, (marked[:, 1:] != marked[:, :-1]).any(axis=0)))
    return starts, np.diff(starts, append=marked.shape[1])


def _peaks(counts: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The start, end and height of each, where it is more than half as high as its top."""
    counts = counts.copy()
    while most := int(counts.max()):
        peak, edges = counts.argmax(), np.flatnonzero(2 * np.pad(counts, 1) <= most)
        after = np.searchsorted(edges, peak + 1)
        start, end = int(edges[after - 1]), int(edges[after]) - 1
        yield start, end, most
        # The fringe that fewer raters added to this passage is no passage of its own.
        while start and 0 < counts[start - 1] <= counts[start]:
            start -= 1
        while end < len(counts) and 0 < counts[end] <= counts[end - 1]:
            end += 1
        counts[start:end] = 0
