import logging
import re

# Mechanical Turk's ids, and Prolific's.
PLATFORM_ID = re.compile(r"\bA(?=[A-Z]*\d)[A-Z\d]{9,}\b|\b[0-9a-f]{24}\b")
PRIVATE = re.compile(
    rf"""
      (?<=/work/)[^/\s]+ | (?<=/join/)[^\s'"]+  # A worker's token, and a study's entry key.
    | (?<=\?)[^\s'"]*=[^\s'"]*                  # A query.
    | \b[0-9a-f]{{32}}:[\w:-]+                  # A token by itself.
    | (?<=/welcome/)[^\s'"]+                    # An invitation.
    | {PLATFORM_ID.pattern}
    | (?<=DETAIL:\ \ ).*                        # PostgreSQL quotes the row that it refused.
    """,
    re.VERBOSE,
)


def is_news(record: logging.LogRecord) -> bool:
    """Django logs each 503 by its path, and its cause has a line already."""
    return getattr(record, "status_code", None) != 503


class PrivateFormatter(logging.Formatter):
    """Takes tokens and platform ids out of every line, tracebacks included."""

    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {super().format(record)}"
        return PRIVATE.sub("…", line)
