"""Runs pytest on a PostgreSQL of its own: python -m tests.on_postgres [pytest's arguments]."""

import os
import subprocess
import sys

import psycopg

from tests.support.services import Postgres, have_services, scratch

if __name__ == "__main__":
    if not have_services():
        sys.exit("Install PostgreSQL and Redis. On Debian: apt install postgresql redis-server")
    with scratch(Postgres) as postgres:
        # This server never crashes, and waiting for the disk would be much of each test.
        with psycopg.connect(postgres.url, autocommit=True) as database:
            database.execute("ALTER SYSTEM SET fsync = off")
            database.execute("SELECT pg_reload_conf()")
        variables = {**os.environ, "EVALSITE_TEST_DATABASE_URL": postgres.url}
        tests = subprocess.run([sys.executable, "-m", "pytest", *sys.argv[1:]], env=variables)
    sys.exit(tests.returncode)
