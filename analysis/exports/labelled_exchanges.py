"""Exchanges whose quality is known, from a study or from a file, for the problem detector."""

from pathlib import Path

from analysis.dataset import Dataset, View
from analysis.sources import STUDY_NAME, read_source
from chatbots.errors import UserError
from chatbots.self_assessment.exchanges import Example, LabelledData, find_exchanges
from chatbots.self_assessment.sources import read_labelled

CAVEATS = {
    "simulated": "The askers were simulated, so these figures are not evidence for the method.",
    "pilot": "These are pilot dialogues.",
}


def load_labelled(source: str, origin: str | None = None) -> LabelledData:
    """SOURCE is a study, its jsonl export, or whatever `read_labelled` reads."""
    path = Path(source).expanduser()
    is_export = path.name.lower().endswith((".jsonl", ".jsonl.gz"))
    if is_export or (STUDY_NAME.fullmatch(source) and not _holds_json(path)):
        return from_study(read_source(source), origin)
    if origin:
        raise UserError(f"Only a study has origins, and {source} is not one. Leave out --origin.")
    return read_labelled(path)


def _holds_json(path: Path) -> bool:
    return path.is_file() or any(path.rglob("*.json*"))


def from_study(dataset: Dataset, origin: str | None = None) -> LabelledData:
    """Of one origin."""
    chosen = dataset.choose_origin(origin)
    examples = [
        Example(exchange, problem, view.dialogue.id, view.dialogue.bot)
        for view in dataset.only(chosen).views()
        if is_usable(view)
        for exchange in find_exchanges(view.transcript)
        if (problem := known_problem(view, exchange.position)) is not None
    ]
    if not examples:
        raise UserError(
            f"{dataset.study.name} has no labelled {chosen} exchanges. Labels come from a wizard "
            '(the preset interactive-qa), or from answers to "Did that answer help?".'
        )
    notes = [CAVEATS[chosen]] if chosen in CAVEATS else []
    return LabelledData(examples, f"the study {dataset.study.name} ({chosen})", notes)


def is_usable(view: View) -> bool:
    """A chat that was left unrated still counts, and an excluded one or a check does not."""
    return not (view.excluded_reason or view.trial.is_check) and view.partner.kind != "human"


def known_problem(view: View, position: int) -> bool | None:
    """The wizard's label, as corrected, or else the worker's word. None if there is neither."""
    if view.partner.kind == "wizard":
        return view.dialogue.messages[position].details.get("wizard", {}).get("problem")
    helped = [a.value for a in view.answers_to("answer_helped") if a.message == position]
    return helped[0] == "No" if helped else None
