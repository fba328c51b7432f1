"""Statuses that change only along a table of allowed moves."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

from django.db import models


class ForbiddenMove(Exception):
    """A fault in the program: no input from a user should cause it."""


class StatusModel(models.Model):
    MOVES: ClassVar[Mapping[str, Collection[str]]]

    status: Any

    class Meta:
        abstract = True

    def move(self, status: str, **fields: Any) -> None:
        """Store the new status and `fields`. The row must still have the status that we read."""
        self.move_all([self], status, **fields)

    @classmethod
    def move_all(cls, rows: Sequence[Self], status: str, **fields: Any) -> None:
        """Move several rows in a transaction, with one query for each status that they leave."""
        stored: models.Manager[Any] = cls._base_manager
        for before in {row.status for row in rows}:
            ids = [row.pk for row in rows if row.status == before]
            if status not in cls.MOVES.get(before, ()):
                raise ForbiddenMove(f"{cls.__name__} {ids[0]} cannot go from {before} to {status}")
            unchanged = stored.filter(pk__in=ids, status=before)
            if unchanged.update(status=status, **fields) < len(ids):
                named = " or ".join(map(str, ids))
                raise ForbiddenMove(f"{cls.__name__} {named} is no longer {before}")
        for row in rows:
            for field, value in {"status": status, **fields}.items():
                setattr(row, field, value)
