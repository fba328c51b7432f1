"""The files that `deploy` writes. A checksum in the first line tells them from anyone else's."""

import difflib
import hashlib
import importlib.metadata
import os
from dataclasses import dataclass
from pathlib import Path

import jinja2

from evalsite.deploy.machine import Machine
from evalsite.deploy.wishes import Wishes

KEPT_BACKUPS = 14
PACKAGES = [Path(__file__).parents[2] / n for n in ("analysis", "chatbots", "evalsite", "surveys")]

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), keep_trailing_newline=True, trim_blocks=True
)


@dataclass(frozen=True)
class File:
    path: Path
    body: str | None  # None if there should be no such file.

    @property
    def text(self) -> str:
        return "" if self.body is None else _signed(self.body)

    @property
    def present_text(self) -> str:
        return self.path.read_text(errors="replace") if self.path.is_file() else ""

    @property
    def is_ours(self) -> bool:
        text = self.present_text
        return not self.path.is_symlink() and text == _signed(text.partition("\n")[2])

    @property
    def is_in_the_way(self) -> bool:
        return self.body is not None and os.path.lexists(self.path) and not self.is_ours

    @property
    def is_stale(self) -> bool:
        return self.is_ours if self.body is None else self.present_text != self.text

    def difference(self) -> str:
        old, new = self.present_text.splitlines()[1:], self.text.splitlines()[1:]
        return "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=1))[2:])

    def put_right(self) -> None:
        if self.body is None:
            self.path.unlink()
        else:
            write_whole(self.path, self.text, 0o644)


@dataclass(frozen=True)
class Files:
    settings: File
    service: File
    backup_service: File
    backup_timer: File
    caddyfile: File
    caddy_override: File


def wanted_files(machine: Machine, wishes: Wishes, build: str) -> Files:
    site, units = machine.site, machine.site.root / "etc/systemd/system"
    context = {"machine": machine, "site": site, "wishes": wishes, "build": build}
    context |= {"url": site_url(machine, wishes), "kept_backups": KEPT_BACKUPS}

    def file(path: Path, *, is_wanted: bool = True) -> File:
        return File(path, render(path.name, **context) if is_wanted else None)

    return Files(
        file(site.settings_file),
        file(units / "evalsite.service"),
        file(units / "evalsite-backup.service"),
        file(units / "evalsite-backup.timer"),
        file(site.folder / "Caddyfile", is_wanted=wishes.wants_caddy),
        file(units / "caddy.service.d/evalsite.conf", is_wanted=wishes.wants_caddy),
    )


def render(name: str, **context: object) -> str:
    return _templates.get_template(f"{name}.j2").render(context)


def site_url(machine: Machine, wishes: Wishes) -> str:
    return f"https://{wishes.name}:{machine.https_port}".removesuffix(":443")


def write_whole(path: Path, text: str, mode: int) -> None:
    """An interruption leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def installed_build() -> str:
    """It changes with our code and our libraries, even if the version's number stays."""
    libraries = sorted(f"{each.name} {each.version}" for each in importlib.metadata.distributions())
    digest = hashlib.sha256(str(libraries).encode())
    for path in sorted(path for package in PACKAGES for path in package.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def checksum(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def _signed(body: str) -> str:
    mark = "# Written by `evalsite deploy`, which refuses to go on if this file is edited."
    return f"{mark} {checksum(body)}\n{body}"
