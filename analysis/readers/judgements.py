"""What a study's judge has answered, as trials that are marked as a judge's."""

from collections.abc import Sequence

from analysis import records
from surveys import models
from surveys.payments.exclusions import RETURNED


def read_judgements(
    study: models.Study, dialogues: Sequence[records.Dialogue]
) -> list[records.Trial]:
    """Only the judge that the study file names now. An earlier one's answers stay stored."""
    origins = {dialogue.id: dialogue.origin for dialogue in dialogues}
    trials = []
    withdrawn = models.Seat.objects.filter(participation__trials__excluded_reason=RETURNED)
    rows = models.Judgement.objects.by_present_judge(study)
    for row in rows.exclude(dialogue__in=withdrawn.values("dialogue")).defer("reply"):
        answers = tuple(map(records.Answer.model_validate, row.answers))
        first = {"dialogue": str(row.dialogue_id), "judged": row.side}
        second = {"dialogue": str(row.beside_id), "judged": row.beside_side}
        is_vote = row.beside_id is not None
        if answers and str(row.dialogue_id) in origins:
            trial = {
                "id": f"{row.pk}:{records.JUDGE}",
                "shown": (first, second) if is_vote else (first | {"answers": answers},),
                "answers": answers if is_vote else (),
                "origin": origins[str(row.dialogue_id)],
                "ended_at": row.created_at,
            }
            trials.append(records.Trial(**trial, rater=records.JUDGE, is_judge=True))
    return trials
