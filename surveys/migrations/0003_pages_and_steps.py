"""A sitting's page is kept apart from its status, and a message has steps."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.db import migrations, models
from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.utils import timezone

from surveys.models.study import new_key

PAGES = ["entered", "screening", "briefing", "waiting", "chatting", "rating", "closing"]
TOKENS = ["prompt_tokens", "completion_tokens", "reasoning_tokens"]


def fill_in_pages(apps: Any, editor: Any) -> None:
    Study, Participation, Trial, Seat, Answer = (
        apps.get_model("surveys", name).objects.using(editor.connection.alias)
        for name in ("Study", "Participation", "Trial", "Seat", "Answer")
    )
    # Where a sitting stopped was not stored, so it is inferred. Each line overrides those above.
    trial = Trial.filter(participation=OuterRef("pk"), order=OuterRef("order"))
    for page, condition in [
        ("briefing", Q(consented_at__isnull=False)),
        ("screening", Q(reason__startswith="answer_to_")),
        ("chatting", Exists(trial)),
        ("rating", Exists(trial.exclude(rating_started_at=None))),
        ("closing", Q(status="finished")),
        *((page, Q(status=page) | Q(reason=f"timed_out_{page}")) for page in PAGES),
    ]:
        Participation.filter(condition).update(page=page)
    Participation.filter(status__in=PAGES).update(status="under_way")

    Answer.update(page="rating")
    in_chat = Q(message__isnull=False, seat__participation=F("participation")) | Q(
        turn__isnull=False
    )
    Answer.filter(in_chat).update(page="chatting")
    general = Answer.filter(seat=None, trial=None)
    general.update(page="closing")
    general.filter(question="comprehension_check").update(page="briefing")
    own_arm = Seat.filter(participation=OuterRef("pk")).values("dialogue__arm")[:1]
    for study in Study.all():
        protocol = json.loads(study.protocol_json)
        first = [each["name"] for each in protocol["questions"] if each["about"] == "worker"]
        general.filter(participation__study=study, question__in=first).update(page="screening")
        if protocol["dialogues_per_sitting"] == 1 and not protocol.get("side_by_side"):
            Participation.filter(study=study, arm=None).update(arm=Subquery(own_arm))
    if editor.connection.vendor == "postgresql":
        # It alters no table while changed rows have yet to be checked.
        editor.connection.check_constraints()


def copy_tokens(apps: Any, editor: Any) -> None:
    Message, Judgement, Usage = (
        apps.get_model("surveys", name).objects.using(editor.connection.alias)
        for name in ("Message", "Judgement", "Usage")
    )

    def usage(details: dict[str, Any], **whose: Any) -> list[Any]:
        tokens = {name: n for name in TOKENS if isinstance(n := details.get(name), int) and n > 0}
        return [Usage.model(**tokens, **whose)] if tokens else []

    def rows() -> Iterator[Any]:
        replies = Message.filter(details__has_key="prompt_tokens").select_related("dialogue__arm")
        for reply in replies.iterator():
            chat = reply.dialogue
            whose = {"study_id": chat.study_id, "bot": chat.arm.name, "origin": chat.origin}
            when = reply.created_at
            yield from usage(
                reply.details, purpose="reply", dialogue=chat, created_at=when, **whose
            )
        for each in Judgement.iterator():
            whose = {"study_id": each.study_id, "created_at": each.created_at}
            yield from usage(vars(each), purpose="judge", **whose)

    every = rows()
    while batch := list(islice(every, 1000)):
        Usage.bulk_create(batch)


def leave_out_what_was_decided_elsewhere(apps: Any, schema_editor: Any) -> None:
    """Work that was returned, rejected or asked to be returned on a marketplace's own site."""
    trials = apps.get_model("surveys", "Trial").objects.using(schema_editor.connection.alias)
    trials.filter(
        participation__submission__status="returned",
        participation__submission__posting__recruitment__via="prolific",
    ).exclude(excluded_reason="withdrawn").update(excluded_reason="Withdrew by returning the study")
    ordered = ("approve", "compensate", "reject", "request_return")
    untouched = trials.filter(excluded_reason="").exclude(
        participation__submission__entries__kind__in=ordered
    )
    untouched.filter(participation__submission__status="rejected").update(
        excluded_reason="Rejected on the marketplace's site"
    )
    untouched.filter(participation__submission__return_requested=True).update(
        excluded_reason="Asked to return on the marketplace's site"
    )
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("surveys", "0002_trials")]

    operations = [
        migrations.AddField("dialogue", "expected", models.TextField(blank=True, default="")),
        migrations.AddField("dialogue", "source_ids", models.JSONField(default=dict)),
        migrations.AddField("dialogue", "log_outcome", models.JSONField(default=dict)),
        migrations.AddField(
            model_name="message",
            name="steps",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            "submission",
            "status",
            models.CharField(
                choices=[
                    ("working", "not submitted"),
                    ("submitted", "submitted"),
                    ("approved", "approved"),
                    ("rejected", "rejected"),
                    ("returned", "returned"),
                    ("lapsed", "timed out"),
                    ("screened_out", "screened out"),
                ],
                default="working",
                max_length=20,
            ),
        ),
        migrations.RenameField("participation", "held_arm", "arm"),
        migrations.AlterField(
            "participation",
            "arm",
            models.ForeignKey("surveys.arm", models.PROTECT, null=True, related_name="sittings"),
        ),
        migrations.AddField(
            "participation",
            "follows",
            models.ForeignKey(
                "surveys.participation", models.PROTECT, null=True, related_name="followups"
            ),
        ),
        migrations.AddField(
            "participation", "page", models.CharField(default="entered", max_length=20)
        ),
        migrations.AlterField(
            "participation",
            "status",
            models.CharField(
                choices=[
                    ("under_way", "Under Way"),
                    ("finished", "Finished"),
                    ("declined", "Declined"),
                    ("screened_out", "Screened Out"),
                    ("turned_away", "Turned Away"),
                    ("abandoned", "Abandoned"),
                    ("failed", "Failed"),
                    ("withdrawn", "Withdrawn"),
                ],
                db_index=True,
                default="under_way",
                max_length=20,
            ),
        ),
        migrations.AddField(
            "answer", "page", models.CharField(default="", max_length=20), preserve_default=False
        ),
        migrations.RemoveConstraint("answer", "one_answer_per_sitting"),
        migrations.AddConstraint(
            "answer",
            models.UniqueConstraint(
                condition=Q(seat=None, trial=None),
                fields=("participation", "page", "question"),
                name="one_answer_per_page",
            ),
        ),
        migrations.AddField("answer", "step", models.PositiveSmallIntegerField(null=True)),
        migrations.RemoveConstraint("answer", "one_answer_per_message"),
        migrations.AddConstraint(
            "answer",
            models.UniqueConstraint(
                condition=Q(step=None),
                fields=("participation", "message", "question"),
                name="one_answer_per_reply",
            ),
        ),
        migrations.AddConstraint(
            "answer",
            models.UniqueConstraint(
                fields=("participation", "message", "step", "question"), name="one_answer_per_step"
            ),
        ),
        migrations.AddField("studytask", "expected", models.TextField(blank=True)),
        migrations.RunPython(fill_in_pages),
        migrations.AddField("replyjob", "is_started", models.BooleanField(default=False)),
        migrations.CreateModel(
            "Usage",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("study", models.ForeignKey("surveys.study", models.PROTECT, related_name="usage")),
                ("bot", models.CharField(blank=True, max_length=100)),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            (each, each.title())
                            for each in (
                                "reply",
                                "probe",
                                "check",
                                "playground",
                                "selfchat",
                                "judge",
                            )
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        blank=True,
                        choices=[(each, each.title()) for each in ("live", "pilot", "simulated")],
                        max_length=20,
                    ),
                ),
                (
                    "dialogue",
                    models.ForeignKey(
                        "surveys.dialogue", models.PROTECT, null=True, related_name="usage"
                    ),
                ),
                *((name, models.PositiveBigIntegerField(default=0)) for name in TOKENS),
                ("created_at", models.DateTimeField(default=timezone.now)),
            ],
        ),
        migrations.RunPython(copy_tokens),
        migrations.RunPython(leave_out_what_was_decided_elsewhere),
        migrations.AddField(
            "study",
            "follows",
            models.ForeignKey("surveys.study", models.PROTECT, null=True, related_name="followups"),
        ),
        migrations.AddField("recruitment", "group_id", models.CharField(blank=True, max_length=64)),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey("surveys.study", models.CASCADE, related_name="tallies"),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[(each, each.title()) for each in ("live", "pilot", "simulated")],
                        max_length=20,
                    ),
                ),
                ("key", models.CharField(default=new_key, max_length=64)),
                ("entered", models.PositiveIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("shown", models.BinaryField(default=b"")),
                ("first_seat", models.BigIntegerField(default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "origin"), name="one_tally_each")
                ]
            },
        ),
        *(
            migrations.AddIndex("participation", models.Index(fields=fields, name=name))
            for name, fields in {
                "sittings_by_rater": ["study", "origin", "rater"],
                "sittings_by_status": ["study", "origin", "status"],
                "sittings_by_worker": ["worker_id"],
            }.items()
        ),
        migrations.AddIndex(
            "submission", models.Index(condition=Q(blocked=True), fields=["id"], name="blocks")
        ),
        migrations.AddIndex(
            "submission",
            models.Index(fields=["posting", "address_key"], name="submissions_by_network"),
        ),
    ]
