"""Settings that take more than a line to read. A mistake in one is named, with its cure."""

import contextlib
import importlib.util
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from chatbots.errors import install_command

env = environ.Env()


def site_address() -> str:
    address = (env.str("EVALSITE_URL", "").strip() or "http://127.0.0.1:8000").rstrip("/").lower()
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.query:
        raise ImproperlyConfigured(
            f"EVALSITE_URL is {address!r}. Give a scheme and a host with no path, "
            "such as https://study.example.org."
        )
    return address


def positive_number(name: str, default: int) -> int:
    if not (text := env.str(name, "").strip()):
        return default
    if not text.isdecimal() or int(text) < 1:
        raise ImproperlyConfigured(f"{name} is {text!r}. Give a whole number from 1 up.")
    return int(text)


def webhook_address() -> str:
    address = env.str("EVALSITE_ALERT_WEBHOOK", "").strip()
    if address and not re.fullmatch(r"https?://[^\s/]+(/\S*)?", address):
        raise ImproperlyConfigured(
            "EVALSITE_ALERT_WEBHOOK must be a whole address, such as https://example.org/hook."
        )
    return address


def alert_recipients() -> list[str]:
    recipients = env.str("EVALSITE_ALERT_EMAIL", "").replace(",", " ").replace(";", " ").split()
    if not all(re.fullmatch(r"[^@]+@[^@]+", each) for each in recipients):
        raise ImproperlyConfigured(
            "EVALSITE_ALERT_EMAIL must hold plain email addresses, separated by commas."
        )
    return recipients


def mail_server() -> dict[str, Any]:
    """Django's settings for the server that EMAIL_URL names. Its default is this machine."""
    address = env.str("EMAIL_URL", "").strip()
    if not address:
        return {}
    if address.startswith(("smtp://", "smtp+tls://", "smtp+ssl://")):
        with contextlib.suppress(ValueError):
            return {name: value for name, value in env.email_url_config(address).items() if value}
    raise ImproperlyConfigured(
        "EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587, or start with smtp:// or "
        "smtp+ssl://. Percent-encode any # / ? or @ in the user and the password."
    )


def sqlite_database(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "evalsite.sqlite",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A writer queues for the lock at the start, and a commit survives a power cut.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            ),
        },
    }


def database(home: Path) -> dict[str, Any]:
    address = env.str("DATABASE_URL", "").strip()
    if not address:
        return sqlite_database(home / "evalsite.sqlite3")
    if not address.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME. "
            "Leave it unset to use SQLite in EVALSITE_HOME."
        )
    _require_extra("DATABASE_URL", "psycopg", "postgres")
    try:
        given = env.db_url_config(address)
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL cannot be read. Check its port, and percent-encode any # / ? or @ "
            "in its password."
        ) from None
    return {
        **given,
        # Each of a fixed number of threads keeps a connection, and renews it after a restart.
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5, **given.get("OPTIONS", {})},
    }


def channel_layer(redis_address: str) -> dict[str, Any]:
    if not redis_address:
        return {"BACKEND": "evalsite.local_layer.LocalChannelLayer"}
    if not redis_address.startswith(("redis://", "rediss://", "unix://")):
        raise ImproperlyConfigured("REDIS_URL must look like redis://:PASSWORD@HOST:6379/0.")
    _require_extra("REDIS_URL", "channels_redis", "redis")
    # The layer blocks for five seconds at a time, which redis-py's default takes for a fault.
    host = {"address": redis_address, "socket_timeout": 15, "max_connections": 2000}
    return {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        "CONFIG": {"hosts": [host], "prefix": "evalsite", "capacity": 1000},
    }


def _require_extra(variable: str, module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ImproperlyConfigured(
            f"{variable} needs an extra. In the checkout, run: {install_command(extra)}"
        )
