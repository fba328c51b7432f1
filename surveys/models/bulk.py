"""Many new rows, made ready before the transaction that inserts them.

`bulk_create` does that work while it holds the lock, for which all other writers on SQLite wait.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model

from surveys.models.fields import storable

BATCH = 2000


class NewRows:
    """`late` names the foreign keys whose values are known only in the transaction. Fields that
    a row leaves out get their defaults, which are worked out once."""

    def __init__(
        self, model: type[Model], rows: Iterable[Mapping[str, Any]], late: Sequence[str]
    ) -> None:
        database, self.table = connections["default"], model._meta.db_table
        fields = [f for f in model._meta.concrete_fields if f.name not in ("id", *late)]
        self.columns = [*(f"{name}_id" for name in late), *(f.attname for f in fields)]
        defaults = {f.name: f.get_db_prep_save(f.get_default(), database) for f in fields}
        self.rows = [
            tuple(
                storable(f.get_db_prep_save(row[f.name], database))
                if f.name in row
                else defaults[f.name]
                for f in fields
            )
            for row in rows
        ]

    def insert(self, keys: Iterable[tuple[int | None, ...]]) -> None:
        """`keys` has the late values for each row. Ids rise in the order of the rows."""
        whole = (late + row for row, late in zip(self.rows, keys, strict=False))
        insert_all(connections["default"], self.table, self.columns, whole)


def insert_all(
    database: BaseDatabaseWrapper, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """The values must be as the database takes them, and storable."""
    names, places = ", ".join(f'"{name}"' for name in columns), ", ".join(["%s"] * len(columns))
    sql, waiting = f'INSERT INTO "{table}" ({names}) VALUES ({places})', iter(rows)
    with database.cursor() as cursor:
        # Django keeps a whole batch in memory. An iterator is not cleaned again on its way.
        while batch := list(islice(waiting, BATCH)):
            cursor.executemany(sql, iter(batch))  # type: ignore[arg-type]
