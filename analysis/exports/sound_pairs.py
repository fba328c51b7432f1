"""The question-and-answer pairs that a label, or else the problem detector, calls sound."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from analysis.dataset import View
from analysis.exports.labelled_exchanges import is_usable, known_problem
from analysis.exports.records import Piece, Records
from analysis.exports.spreadsheets import SOURCE_COLUMNS, Row, header_line, row_line, source_cells
from analysis.items import item_of
from analysis.metrics.problems import problem_probabilities
from chatbots.conversation import Turn
from chatbots.errors import UserError
from chatbots.self_assessment.availability import unavailable_reason
from chatbots.self_assessment.detector import load_detector
from chatbots.self_assessment.exchanges import find_exchanges
from chatbots.words import plural

HEADER = [
    *("dialogue", "bot", "message", "question", "answer"),
    *("problem_probability", "judged_by", "steps", "task", "item", *SOURCE_COLUMNS, "origin"),
]
LAST = "the detector needs the person's next message, and a chat's last answer has none"
OFF = "the problem detector is off"


def sound_pair_pieces(records: Records) -> Iterator[Piece]:
    """A known label wins over the detector, and with labels the detector may be off."""
    tally: Counter[str] = Counter()
    written: set[str] = set()
    name = f"{records.study.name}-sound-pairs.csv"
    yield name, header_line(HEADER, records.has_simulated)
    for batch in records.batches():
        # Several people may have rated one transcript, whose pairs are written only once.
        views = {view.dialogue.id: view for view in batch.views() if is_usable(view)}
        for row in _sound([view for id_, view in views.items() if id_ not in written], tally):
            yield name, row_line(row, records.has_simulated)
        written.update(views)
    if not tally["label"] and (reason := unavailable_reason()):
        raise UserError(reason)
    records.remarks += [
        f"Left out {plural(tally[why], 'answer')} without a label, because {why}."
        for why in (LAST, OFF)
        if tally[why]
    ]


def _sound(views: Sequence[View], tally: Counter[str]) -> Iterator[Row]:
    # An empty message at the end makes the last answer an exchange like the others.
    pairs = [
        (index, exchange, known_problem(view, exchange.position))
        for index, view in enumerate(views)
        for exchange in find_exchanges([*view.transcript, Turn("human", "")])
    ]
    needs_detector = any(label is None for _, _, label in pairs) and not unavailable_reason()
    detector = load_detector() if needs_detector else None
    found = problem_probabilities(detector, views) if detector else []
    for index, exchange, is_problem in pairs:
        verdict: tuple[float | None, str] | None = None
        if is_problem is not None:
            tally["label"] += 1
            verdict = None if is_problem else (None, "label")
        elif detector is None:
            tally[OFF] += 1
        elif (p := found[index][exchange.position]) is None:
            tally[LAST] += 1
        elif detector.is_sound(p):
            verdict = round(p, 3), f"{detector.signature}. {detector.statement}"
        if verdict:
            view = views[index]
            pair = (exchange.position, exchange.question, exchange.answer)
            steps = view.dialogue.messages[exchange.position].steps
            written = json.dumps([step.as_json() for step in steps]) if steps else ""
            where = (view.task, item_of(view), *source_cells(view.dialogue), view.trial.origin)
            yield [view.dialogue.id, view.dialogue.bot, *pair, *verdict, written, *where]
