"""A study from the database, in a fixed number of queries."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.models import Count, F, Q, Sum

from analysis import records
from analysis.dataset import Dataset
from analysis.readers.database_records import ANSWER_FIELDS, exclusion, grouped, read_records
from analysis.readers.judgements import read_judgements
from analysis.readers.waves import from_assignment
from chatbots.discovery.facts import hash_facts
from chatbots.errors import UserError
from surveys import models
from surveys.database import describe_database, prepare_database
from surveys.marketplaces.money import minor_units
from surveys.models.participation import AFTER, SCREENING
from surveys.payments.costs import cost_by_sitting
from surveys.payments.exclusions import RETURNED
from surveys.studies import get_study
from surveys.studies.materials import design_hash
from surveys.study_file.prices import prices_of
from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import NumericQuestion

Status = models.Participation.Status
WHEN = {SCREENING: "before", AFTER: "after"}  # By the page of an answer.


def study_exists(name: str) -> bool:
    """Creates no database to find out."""
    if not _database_exists():
        return False
    prepare_database()
    return models.Study.objects.filter(name=name.lower()).exists()


def named_study(name: str) -> models.Study:
    if not _database_exists():
        raise UserError(
            f"There is no study {name!r}, since there is no database at {describe_database()}. "
            "Make one with `study create`, set EVALSITE_HOME, or name a log file."
        )
    prepare_database()
    return get_study(name)


def read_study(study: models.Study) -> Dataset:
    """Every origin, finished or not. Workers appear under pseudonyms."""
    dialogues, trials = read_records(study.dialogues.all())
    trials += read_judgements(study, dialogues)
    return replace(read_head(study), dialogues=dialogues, trials=trials)


def read_head(study: models.Study, *, platform_ids: bool = False) -> Dataset:
    """The study and its sittings, without any dialogue or trial."""
    sittings = _sittings(study, platform_ids)
    if study.follows_id:
        first = _sittings(study.earlier[-1], platform_ids)
        sittings = list(from_assignment(study, sittings, first))
    return Dataset(read_design(study), [], sittings)


def read_dialogue(dialogue: models.Dialogue) -> Dataset:
    """The dialogue with its trials, and whatever those show beside it."""
    trials = models.Trial.objects.showing(dialogue)
    beside = models.Showing.objects.filter(trial__in=trials).values_list("seat__dialogue")
    ids = {dialogue.pk, *(pk for (pk,) in beside)}
    dialogues, rated = read_records(models.Dialogue.objects.filter(pk__in=ids), trials)
    return Dataset(read_design(dialogue.study), dialogues, trials=rated)


def _database_exists() -> bool:
    return connection.vendor != "sqlite" or Path(connection.settings_dict["NAME"]).is_file()


def read_design(study: models.Study) -> records.Study:
    """The study alone, without anything that a worker did."""
    protocol, discovery = study.protocol, study.protocol.discovery
    latest = {look.origin: look for look in study.looks.all()} if protocol.stopping else {}
    questions = [
        each.model_dump(mode="json")
        | ({} if each.type in records.VALUE_KINDS else {"value_kind": each.value_kind})
        for each in protocol.questions
    ]
    return records.Study(
        name=study.name,
        questions=questions,
        measures=measures_of(protocol),
        bots=tuple(protocol.bots),
        contrasts=[each.model_dump() for each in protocol.contrasts],
        scoring=records.Scoring(
            **discovery.model_dump(include={"human_model", "pool_size", "k"}),
            seed=protocol.seed,
            weights_hash=study.weight_hashes.get(discovery.human_model, ""),
            fact_set=hash_facts(
                chain.from_iterable(study.personas.values_list("facts", flat=True))
            ),
        ),
        currency=protocol.pay.currency,
        protocol=protocol,
        status=study.status,
        design_hash=design_hash(study),
        tasks=tuple(study.tasks.values("name", "text", "context", "expected")),
        usage=_usage(study),
        decisions=tuple(each for look in latest.values() for each in look.decisions),
    )


def measures_of(protocol: Protocol) -> list[records.Measure]:
    scales = {q.name: q for q in protocol.questions if isinstance(q, NumericQuestion)}
    return [
        records.Measure(
            **scales[items[0].removeprefix("-")].model_dump(include={"type", "min", "max"}),
            name=name,
            after=items,
            before=items,
            is_in_protocol=True,
        )
        for name, items in protocol.outcomes.items()
    ]


def _usage(study: models.Study) -> tuple[records.Usage, ...]:
    kinds = study.usage.filter(bot__in=prices_of(study.protocol)).values(
        "bot", "origin", is_rated=Q(dialogue__status=models.Dialogue.Status.RATED)
    )
    rows = kinds.annotate(
        chats=Count("dialogue", distinct=True),
        read=Sum("prompt_tokens"),
        written=Sum("completion_tokens"),
    )
    return tuple(
        records.Usage(
            **row | {"origin": row["origin"] or None, "is_rated": bool(row["is_rated"])},
            prompt_tokens=row["read"],
            completion_tokens=row["written"],
        )
        for row in rows.order_by("bot", "origin")
    )


def _sittings(study: models.Study, platform_ids: bool) -> list[records.Sitting]:
    fields = ["rater", "origin", "source", "status", "reason", "skips_delays"]
    fields += ["entered_at", "consented_at", "ended_at"]
    fields += ["worker_id", "session_id"] if platform_ids else []
    priced = ("pk", "submission__posting__reward", "submission__status")
    sittings = study.participations.order_by("pk").annotate(parameters=F("arrival"))
    rows = list(sittings.values(*priced, *fields, "parameters", "arm__name"))
    trials = models.Trial.objects.filter(
        participation__study=study, participation__arm__isnull=False
    )
    exclusions = dict(
        trials.exclude(excluded_reason="").values_list("participation", "excluded_reason")
    )
    returned = models.Submission.objects.filter(models.Submission.WITHDREW)
    withdrew = set(sittings.filter(submission__in=returned).values_list("pk", flat=True))
    closing = models.Answer.objects.about_sitting().filter(participation__study=study)
    closing = closing.exclude(participation__in=withdrew)
    if len(study.waves) > 1:  # They may have withdrawn by returning another wave.
        closing = closing.exclude(participation__trials__excluded_reason=RETURNED)
    answers = grouped(
        closing.values("participation_id", "page", *ANSWER_FIELDS), "participation_id"
    )
    bonuses, stated = _bonuses(study), minor_units(study.protocol.pay.reward)

    def pay(row: dict[str, Any]) -> int | None:
        """What a finished sitting earned, whether or not it has been paid yet."""
        if row["status"] != Status.FINISHED or row["pk"] in withdrew:
            return None
        posted = row["submission__posting__reward"]
        is_rejected = row["submission__status"] == models.Submission.Status.REJECTED
        reward = 0 if is_rejected else stated if posted is None else posted
        return reward + bonuses.get(row["pk"], 0)

    costs = cost_by_sitting(study)
    return [
        records.Sitting(
            **row,
            id=str(row["pk"]),
            pay=pay(row),
            cost=costs.get(row["pk"]),
            bot=row["arm__name"] or "",
            excluded_reason=exclusion(exclusions.get(row["pk"], "")),
            answers=[each | {"when": WHEN.get(each["page"])} for each in answers[row["pk"]]],
        )
        for row in rows
    ]


def _bonuses(study: models.Study) -> dict[int, int]:
    entry = models.LedgerEntry
    bonuses = entry.objects.filter(
        submission__participation__study=study,
        kind=entry.Kind.BONUS,
        status__in=(entry.Status.DONE, entry.Status.LISTED),
    )
    totals = bonuses.order_by().values_list("submission__participation").annotate(Sum("amount"))
    return dict(totals)
