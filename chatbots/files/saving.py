"""Writing files so that a full disk spoils none of them."""

import shutil
from collections.abc import Callable, Iterator, Mapping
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


def write_whole(path: Path, content: str | bytes) -> None:
    with all_or_none(path) as draft:
        draft(path).write_bytes(_encoded(content))


def write_together(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """For files that make sense only with each other, such as weights and their vocabulary."""
    with all_or_none(folder) as draft:
        for name, content in files.items():
            draft(folder / name).write_bytes(_encoded(content))


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
