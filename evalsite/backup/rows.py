"""Moving rows between the site's database, on either engine, and an SQLite file."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model
from rich.progress import track

from chatbots.progress import STDERR
from evalsite.environment import sqlite_database
from surveys.database import needs_migrating
from surveys.models import WeightFile
from surveys.models.bulk import BATCH, insert_all
from surveys.models.fields import storable

FILE = "backup"  # The alias of the SQLite file's connection.


def save_rows(path: Path) -> None:
    """The database as it is at one instant. Nobody who writes to it has to wait."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])
        return
    # A backup before an upgrade has the tables of the earlier version.
    loader = MigrationExecutor(connection).loader
    applied = list(loader.applied_migrations)
    with migrated_file(path, applied) as file, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        _copy_rows(connection, file, loader.project_state(applied).apps)


def load_rows(file: BaseDatabaseWrapper) -> None:
    _copy_rows(file, connection, apps)


@contextlib.contextmanager
def migrated_file(
    path: Path, only: Sequence[tuple[str, str]] = ()
) -> Iterator[BaseDatabaseWrapper]:
    """An SQLite file, new or from an earlier version, with this version's tables, or else with
    those of `only` these migrations."""
    scratch = {**sqlite_database(path), "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"}}
    complete = connections.configure_settings({"default": scratch})["default"]
    file = connections[FILE] = DatabaseWrapper(complete, FILE)
    try:
        if needs_migrating(file, "this backup"):
            executor = MigrationExecutor(file)
            plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
            plan = [step for step in plan if not only or (step[0].app_label, step[0].name) in only]
            executor.migrate([], plan)
        yield file
    finally:
        file.close()
        del connections[FILE]


def _copy_rows(source: BaseDatabaseWrapper, target: BaseDatabaseWrapper, known: Apps) -> None:
    """Replace all of the target's rows, or none. Weights travel as files."""
    models: list[type[Model]] = [
        model
        for model in known.get_models(include_auto_created=True)
        if model._meta.label != WeightFile._meta.label
    ]
    tables = [model._meta.db_table for model in models]
    with transaction.atomic(using=target.alias), target.cursor() as cursor:
        target.ops.execute_sql_flush(target.ops.sql_flush(no_style(), tables))
        for model in track(models, "Copying tables", console=STDERR, transient=True):
            columns = [str(field.column) for field in model._meta.concrete_fields]
            insert_all(target, model._meta.db_table, columns, _rows_for(target, model, source))
        for statement in target.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _rows_for(
    target: BaseDatabaseWrapper, model: type[Model], source: BaseDatabaseWrapper
) -> Iterator[Sequence[Any]]:
    """Between two SQLite files nothing needs converting, which takes most of the time."""
    fields = model._meta.concrete_fields
    rows = (
        model._base_manager.using(source.alias)
        .order_by()
        .values_list(*(field.attname for field in fields))
    )
    if source.vendor == target.vendor:
        with source.cursor() as cursor:
            cursor.execute(*rows.query.get_compiler(source.alias).as_sql())
            yield from cursor
        return
    for row in rows.iterator(BATCH):
        yield [
            storable(field.get_db_prep_save(value, target))
            for field, value in zip(fields, row, strict=True)
        ]
