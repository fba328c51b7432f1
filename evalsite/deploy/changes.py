"""The changes that a machine still needs. Each is worked out from the machine as it is, so a
second run has none, and an interrupted one is finished by the next."""

import json
import os
import ssl
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import httpx

from chatbots.errors import UserError
from evalsite.backup.archive import dated_backups
from evalsite.deploy.files import (
    KEPT_BACKUPS,
    File,
    Files,
    checksum,
    render,
    site_url,
    write_whole,
)
from evalsite.deploy.machine import CADDY, SERVICE, TIMER, Machine
from evalsite.deploy.site import read_settings
from evalsite.deploy.wishes import Wishes

START_SECONDS = 900  # A large database takes its time to upgrade. A crash ends the wait at once.
CERTIFICATE_SECONDS = 90


@dataclass(frozen=True)
class Change:
    title: str
    make: Callable[[], object]
    detail: str = ""


@dataclass(frozen=True)
class Deployment:
    machine: Machine
    wishes: Wishes
    files: Files
    build: str

    def changes(self) -> list[Change]:
        return [
            *self._packages(),
            *self._user_and_folders(),
            *self._backup_before_upgrade(),
            *(_written(file) for file in vars(self.files).values() if file.is_stale),
            *self._services(),
            *self._first_backup(),
        ]

    def _packages(self) -> Iterator[Change]:
        def install() -> None:
            # A new machine is often still installing its own updates.
            apt = ("apt-get", "--quiet", "--yes", "--option", "DPkg::Lock::Timeout=300")
            self.machine.attempt(*apt, "update")
            self.machine.run(*apt, "install", "--no-install-recommends", "caddy")

        if self.wishes.wants_caddy and not self.machine.has("caddy"):
            yield Change("Install the system's package of Caddy", install)

    def _user_and_folders(self) -> Iterator[Change]:
        site, run = self.machine.site, self.machine.run
        if not site.ids:
            add = ("useradd", "--system", "--user-group", "--shell", "/usr/sbin/nologin")
            create = partial(run, *add, "--home-dir", site.home, site.user)
            yield Change(f"Create the user {site.user}", create)
        for folder in (site.home, site.backups):
            if not folder.exists():
                make = partial(run, "install", "-d", "-m", "700", "-o", site.user, folder)
                yield Change(f"Create {folder}, which only {site.user} can read", make)
            elif not site.ids or folder.stat().st_uid != site.ids[0]:  # An earlier site left it.
                give = partial(run, "chown", "--recursive", f"{site.user}:", folder)
                yield Change(f"Give {folder} to the user {site.user}", give)
        keys = site.keys_file
        if not keys.exists():
            write = partial(write_whole, keys, render(keys.name), 0o600)
            yield Change(f"Create {keys}, for your keys", write)
        if not self._are_keys_guarded():
            yield Change(f"Let only root and {site.user} read {keys}", self._guard_keys)

    def _are_keys_guarded(self) -> bool:
        site = self.machine.site
        if not (site.ids and site.keys_file.exists()):
            return False
        found = site.keys_file.stat()
        return found.st_gid == site.ids[1] and stat.S_IMODE(found.st_mode) == 0o640

    def _guard_keys(self) -> None:
        site = self.machine.site
        assert site.ids
        os.chown(site.keys_file, os.geteuid(), site.ids[1])
        site.keys_file.chmod(0o640)

    def _backup_before_upgrade(self) -> Iterator[Change]:
        site = self.machine.site
        before = read_settings(site.settings_file).get("DEPLOY_BUILD")
        has_data = SERVICE in self._started() or (site.home / "evalsite.sqlite3").exists()
        if before != self.build and has_data:
            yield Change(f"Back up into {site.backups}, before the upgrade", self._back_up)

    def _first_backup(self) -> Iterator[Change]:
        def make() -> None:
            self.how_to_log_in()
            self._back_up()

        if not (dated_backups(self.machine.site.backups) or any(self._backup_before_upgrade())):
            yield Change("Invite an owner if there is no account, and make the first backup", make)

    def how_to_log_in(self) -> str:
        return self.machine.run(self.machine.program, "account", "owner", "--first")

    def _back_up(self) -> None:
        machine = self.machine
        machine.run(machine.program, "backup", machine.site.backups, "--keep", KEPT_BACKUPS)

    def _services(self) -> Iterator[Change]:
        files, site = self.files, self.machine.site
        keys = str(read_settings(site.keys_file))
        units = {
            SERVICE: (checksum(files.settings.text, files.service.text, keys), self._await_site),
            TIMER: (checksum(files.backup_service.text, files.backup_timer.text), lambda: None),
        }
        if self.wishes.wants_caddy:
            inputs = checksum(files.caddyfile.text, files.caddy_override.text)
            units[CADDY] = inputs, self._await_certificate
        elif files.caddy_override.is_ours or CADDY in self._started():
            yield Change("Stop Caddy", self._stop_caddy)
        for unit, (inputs, wait) in units.items():
            runs, is_enabled = (self.machine.is_(state, unit) for state in ("active", "enabled"))
            if not (runs and is_enabled and self._started().get(unit) == inputs):
                title = f"{'Restart' if runs else 'Start'} {unit}"
                title += "" if is_enabled else ", now and after every boot"
                title += f", and wait for {self.wishes.name}'s certificate" * (unit == CADDY)
                yield Change(title, partial(self._restart, unit, inputs, wait))

    def _restart(self, unit: str, inputs: str, wait: Callable[[], None]) -> None:
        self.machine.run("systemctl", "daemon-reload")
        self.machine.run("systemctl", "enable", unit)
        self.machine.run("systemctl", "restart", unit)
        wait()
        self._note_started(self._started() | {unit: inputs})

    def _stop_caddy(self) -> None:
        self.machine.run("systemctl", "disable", "--now", CADDY)
        self._note_started({unit: of for unit, of in self._started().items() if unit != CADDY})

    def _started(self) -> dict[str, str]:
        """For each unit, a checksum of the files with which it last started well."""
        file = self.machine.site.folder / "started.json"
        return json.loads(file.read_text()) if file.exists() else {}

    def _note_started(self, units: dict[str, str]) -> None:
        write_whole(self.machine.site.folder / "started.json", json.dumps(units), 0o600)

    def _await_site(self) -> None:
        process, deadline = self.machine.process_of(SERVICE), time.monotonic() + START_SECONDS
        while _why_unready(f"http://127.0.0.1:{self.wishes.port}"):
            is_alive = process and self.machine.process_of(SERVICE) == process
            if not is_alive or time.monotonic() > deadline:
                log = "\n".join(self.machine.log_of(SERVICE, 10))
                raise UserError(f"The site did not start. Its log ends:\n{log}")
            time.sleep(0.5)

    def _await_certificate(self) -> None:
        deadline = time.monotonic() + CERTIFICATE_SECONDS
        while fault := _why_unready(site_url(self.machine, self.wishes)):
            if time.monotonic() > deadline:
                raise UserError(
                    f"HTTPS does not work yet: {self._caddys_last_error() or fault}\n"
                    "Most often a firewall at your provider closes port 80 or 443. Open both."
                )
            time.sleep(0.5)

    def _caddys_last_error(self) -> str:
        lines = [line for line in self.machine.log_of(CADDY, 50) if '"level":"error"' in line]
        return json.loads(lines[-1]).get("error", "") if lines else ""


def _written(file: File) -> Change:
    verb = "Delete" if file.body is None else "Rewrite" if file.path.exists() else "Write"
    return Change(f"{verb} {file.path}", file.put_right, file.difference())


def _why_unready(url: str) -> str:
    try:
        trust = ssl.create_default_context() if url.startswith("https:") else False
        answer = httpx.get(f"{url}/readyz", verify=trust, trust_env=False, timeout=10)
    except httpx.HTTPError as error:
        return str(error) or type(error).__name__
    return "" if answer.is_success else f"{answer.status_code} {answer.text.strip()}"
