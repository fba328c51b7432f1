"""Collecting a writer's pieces into files, on disk so that an export's size does not matter."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from analysis.exports.records import Piece

BYTE_ORDER_MARK = "\ufeff"  # Without it Excel garbles everything but ASCII.


@dataclass
class Spooled:
    name: str
    file: IO[bytes]
    is_ascii: bool = True

    def copy_to(self, output: IO[bytes]) -> None:
        if self.name.endswith(".csv") and not self.is_ascii:
            output.write(BYTE_ORDER_MARK.encode())
        self.file.seek(0)
        shutil.copyfileobj(self.file, output)


@contextmanager
def spooled(pieces: Iterable[Piece]) -> Iterator[list[Spooled]]:
    """The finished files. A writer that fails has then written nothing that anyone can see."""
    files: dict[str, Spooled] = {}
    with ExitStack() as stack:
        for name, text in pieces:
            if name not in files:
                files[name] = Spooled(name, stack.enter_context(tempfile.TemporaryFile()))
            files[name].file.write(text.encode(errors="replace"))
            files[name].is_ascii &= text.isascii()
        yield list(files.values())
