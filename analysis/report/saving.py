"""Writing a report's or an export's files so that a full disk spoils none of them."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from chatbots.errors import UserError


@contextmanager
def all_or_none(destination: Path) -> Iterator[Callable[[Path], Path]]:
    """Gives `draft(path)`, the place to write to. The drafts replace their files at the end."""
    drafts: dict[Path, Path] = {}

    def draft(path: Path) -> Path:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            return path
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        drafts[path] = path.with_name(f".{uuid4().hex}.partial")
        if path.exists():  # Its owner may have made it private.
            drafts[path].touch()
            shutil.copymode(path, drafts[path])
        return drafts[path]

    try:
        yield draft
        for path, written in drafts.items():
            written.replace(path)
    except OSError as error:
        raise UserError(
            f"Could not write {destination}: {error.strerror or error}. Nothing was changed. "
            "Make room, or name another place."
        ) from error
    finally:
        for written in drafts.values():
            written.unlink(missing_ok=True)
