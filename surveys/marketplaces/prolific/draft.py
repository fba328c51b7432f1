"""The study that a post creates on Prolific."""

import html
from typing import Any

from surveys.marketplaces.prolific.recruiter import ProlificRecruiter, allowed_minutes
from surveys.models import LedgerEntry, Posting, Recruitment, Submission
from surveys.sitting.capacity import capacity_for
from surveys.sitting.demand import sittings_allowed
from surveys.study_file.language import in_language_of, translated
from surveys.study_file.recruiting import Range


def draft_for(recruitment: Recruitment, entry: LedgerEntry) -> dict[str, Any]:
    protocol, recruiter = recruitment.study.protocol, ProlificRecruiter(recruitment)
    chosen = recruiter.settings
    with in_language_of(protocol):
        worded = {
            "name": translated(protocol.title),
            "description": html.escape(translated(protocol.recruiting.description)),
            "completion_codes": recruiter.completion_codes(),
        }
    draft = {
        **worded,
        "external_study_url": recruiter.study_url(),
        "prolific_id_option": "url_parameters",
        "total_available_places": entry.places,
        "reward": entry.posting.reward,
        "estimated_completion_time": protocol.pay.minutes,
        "maximum_allowed_time": allowed_minutes(protocol),
        "device_compatibility": list(chosen.devices),
        "submissions_config": {
            "max_submissions_per_participant": sittings_allowed(
                protocol, recruitment.study.tasks.count()
            ),
            "max_concurrent_submissions": capacity_for(protocol),
        },
    }
    optional = {
        "project": recruiter.project(),
        "is_external_study_url_secure": chosen.secure_url,
        "filter_set_id": chosen.filter_set,
        "filters": [] if chosen.filter_set else _filters(recruitment),
    }
    return draft | {name: value for name, value in optional.items() if value}


def _filters(recruitment: Recruitment) -> list[dict[str, Any]]:
    """The study's own filters, and two that hide it from people whom we would turn away."""
    study = recruitment.study
    alike = Recruitment.objects.filter(
        via=recruitment.via,
        endpoint=recruitment.endpoint,
        sandbox_url=recruitment.sandbox_url,
    )
    blocked = Submission.objects.filter(posting__recruitment__in=alike, blocked=True)
    earlier = Posting.objects.filter(
        recruitment__in=alike.filter(study=study), submissions__isnull=False
    )
    filters = dict(study.protocol.recruiting.prolific.filters)
    if study.follows_id:
        filters["participant_group_allowlist"] = (recruitment.group_id,)
    for name, ids in (
        ("custom_blocklist", blocked.exclude(worker_id="").values_list("worker_id", flat=True)),
        ("previous_studies_blocklist", earlier.values_list("remote_id", flat=True)),
    ):
        if ids:
            own = filters.get(name)
            filters[name] = tuple(sorted({*ids, *(own if isinstance(own, tuple) else ())}))
    return [
        {"filter_id": name, "selected_range": choice.model_dump(exclude_none=True)}
        if isinstance(choice, Range)
        else {"filter_id": name, "selected_values": list(choice)}
        for name, choice in filters.items()
    ]
