"""Makes a study large by copying its sittings, which is far quicker than holding more of them."""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import product

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import F, Max

from surveys import models

# Each table, with the way from one of its rows to the study.
TABLES = {
    models.Participation: "study",
    models.Dialogue: "study",
    models.Seat: "dialogue__study",
    models.Message: "dialogue__study",
    models.Usage: "study",
    models.Trial: "participation__study",
    models.Showing: "trial__participation__study",
    models.Answer: "participation__study",
    models.Flag: "participation__study",
    models.Submission: "posting__recruitment__study",
}
NAMES = ("key", "worker_id", "session_id", "rater", "name", "item")
REDRAWN = ("scale", "slider", "choice", "vote")


@transaction.atomic
def multiply(study, times, words=()):
    """Each copy has other people and other ratings, and a few of the `words` end each message."""
    rng, given = random.Random(0), defaultdict(list)
    redrawn = [each.name for each in study.protocol.questions if each.type in REDRAWN]
    answers = models.Answer.objects.filter(participation__study=study, question__in=redrawn)
    for question, value in answers.values_list("question", "value"):
        given[question].append(value)
    rows = {t: list(t.objects.filter(**{way: study}).values()) for t, way in TABLES.items()}
    free = {t: t.objects.aggregate(last=Max("pk", default=0))["last"] + 1 for t in TABLES}
    places = {t: {row["id"]: at for at, row in enumerate(rows[t])} for t in TABLES}

    def copied(table, row, number):
        row = row | {name: f"{row[name]}-{number}" for name in NAMES if row.get(name)}
        for field in table._meta.fields:
            value, target = row[field.attname], table if field.primary_key else field.related_model
            if value and target in TABLES:
                earlier = (number - 1) * len(rows[target])
                row[field.attname] = free[target] + earlier + places[target][value]
            elif isinstance(value, datetime):
                row[field.attname] += timedelta(minutes=number)
        if row.get("question") in given:
            row["value"] = rng.choice(given[row["question"]])
        if words and row.get("text"):
            row["text"] += " " + " ".join(rng.choices(words, k=rng.randint(3, 30)))
        return table(**row)

    for table, number in product(TABLES, range(1, times)):
        table.objects.bulk_create(copied(table, row, number) for row in rows[table])
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(TABLES)):
            cursor.execute(statement)
    study.tallies.all().delete()
    study.budgets.update(cap=F("cap") * times)
    study.recruitments.update(wanted=F("wanted") * times)
    models.Posting.objects.filter(recruitment__study=study).update(places=F("places") * times)
