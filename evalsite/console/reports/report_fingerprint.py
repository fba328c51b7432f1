"""A short text that changes whenever a study's report would."""

import hashlib

from django.db.models import Count, Max, Sum

from chatbots.self_assessment.availability import detector_folder, unavailable_reason
from surveys import models
from surveys.study_file.prices import prices_of


def fingerprint(study: models.Study) -> str:
    """Rows are only added, moved between statuses or erased, so counts are enough to tell."""
    sittings = study.participations.order_by()
    trials = models.Trial.objects.filter(participation__study=study).order_by()
    entries = models.LedgerEntry.objects.filter(posting__recruitment__study=study).order_by()
    submissions = models.Submission.objects.filter(posting__recruitment__study=study).order_by()
    added = [
        models.Answer.objects.filter(participation__study=study),
        models.Flag.objects.filter(participation__study=study),
        models.Message.objects.filter(dialogue__study=study),
        study.dialogues.all(),
        study.looks.all(),
        study.usage.filter(bot__in=prices_of(study.protocol)),
    ]
    state = [
        models.Study.objects.filter(pk=study.pk).values().get(),
        study.judgements.aggregate(Count("pk"), Max("created_at"), Sum("completion_tokens")),
        study.follows and fingerprint(study.follows),
        (unavailable_reason(), detector_folder()),
        trials.aggregate(Count("pk"), Count("rated_at"), Count("left_at")),
        sorted(trials.exclude(excluded_reason="").values_list("pk", "excluded_reason")),
        sorted(sittings.values_list("status").annotate(Count("pk"), Sum("pk"))),
        sorted(submissions.values_list("status").annotate(Count("pk"), Sum("pk"))),
        sorted(entries.values_list("status").annotate(Count("pk"), Sum("pk"))),
        *(rows.aggregate(Count("pk"), Max("pk")) for rows in added),
    ]
    return hashlib.sha256(repr(state).encode()).hexdigest()
