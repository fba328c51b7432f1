"""The machine that `deploy` changes. Tests give it another root, other ports and a stand-in for
systemd."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from chatbots.errors import UserError
from evalsite.deploy.site import Settings, Site

SERVICE, CADDY, TIMER = "evalsite.service", "caddy.service", "evalsite-backup.timer"
PROGRAM = Path(sys.executable).with_name("evalsite")


@dataclass
class Machine:
    site: Site = field(default_factory=Site)
    program: Path = PROGRAM
    http_port: int = 80
    https_port: int = 443

    def attempt(
        self, *command: object, variables: Settings | None = None
    ) -> subprocess.CompletedProcess[str]:
        """The caller's variables stay behind, as they do for a service."""
        kept = {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
        kept |= {"PATH": f"{os.environ.get('PATH', '')}:/usr/sbin", "LC_ALL": "C.UTF-8"}
        return subprocess.run(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=kept | {"DEBIAN_FRONTEND": "noninteractive"} | (variables or {}),
        )

    def run(self, *command: object) -> str:
        done = self.attempt(*command)
        if done.returncode:
            said = "\n".join((done.stderr or done.stdout).strip().splitlines()[-10:])
            raise UserError(f"`{shlex.join(map(str, command))}` failed:\n{said}")
        return done.stdout.strip()

    def has(self, program: str) -> bool:
        return bool(shutil.which(program, path="/usr/bin:/usr/sbin"))

    def process_of(self, unit: str) -> int:
        """0 if the service is not running."""
        shown = self.attempt("systemctl", "show", "--property", "MainPID", "--value", unit)
        return int(shown.stdout.strip() or 0)

    def is_(self, state: str, unit: str) -> bool:
        """`state` is "active" or "enabled"."""
        return self.attempt("systemctl", f"is-{state}", unit).returncode == 0

    def log_of(self, unit: str, lines: int) -> list[str]:
        shown = self.attempt("journalctl", "--unit", unit, "--output", "cat", "--lines", lines)
        return shown.stdout.splitlines()
