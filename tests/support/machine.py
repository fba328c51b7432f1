"""A machine for `deploy` under a scratch folder, with real Caddy and Pebble on loopback.

Only systemd is a stand-in: it runs the command that a unit's file names, and nothing else of it.
"""

import contextlib
import getpass
import json
import os
import re
import shlex
import socket
import ssl
import subprocess
import sys

import httpx

from evalsite.deploy.machine import Machine
from evalsite.deploy.site import Site
from tests.support.certificate import make_certificate
from tests.support.processes import ROOT, Process, free_port

NAME = "study.test"
PROGRAM = """#!{python}
import socket, ssl, sys
sys.path.insert(0, {checkout!r})
sys.modules["torch"] = None  # As on a machine for which no build was found.
from pathlib import Path
from evalsite import cli
from evalsite.deploy.site import Site
look_up = socket.getaddrinfo
socket.getaddrinfo = lambda host, *rest, **named: look_up("127.0.0.1", *rest, **named)
# The machine trusts the test authority, as it would an institution's own.
authority = Path({root!r}, "root.pem")
ssl.SSLContext.load_default_certs = lambda self, *_: self.load_verify_locations(authority)
cli.main(Site(Path({root!r}), {user!r}))
"""


def resolve_only_to_loopback(monkeypatch):
    look_up = socket.getaddrinfo

    def local(host, *rest, **named):
        if host not in (NAME, "other.test", "localhost", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up("127.0.0.1", *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", local)


class ScratchMachine(Machine):
    def __init__(self, root):
        user = "daemon" if os.geteuid() == 0 else getpass.getuser()
        super().__init__(Site(root, user), root / "evalsite", free_port(), free_port())
        (root / "run/systemd/system").mkdir(parents=True)
        script = PROGRAM.format(
            python=sys.executable, checkout=str(ROOT), root=str(root), user=user
        )
        self.program.write_text(script)
        self.program.chmod(0o755)
        self.units = root / "etc/systemd/system"
        self.running, self.enabled, self.restarts = {}, set(), []
        self.answers = {"dpkg": "", "journalctl": ""}  # What these programs print.

    def has(self, program):
        return program == "caddy" or program in self.answers

    def attempt(self, *command, **options):
        if command[0] in self.answers:
            return subprocess.CompletedProcess(command, 0, self.answers[command[0]], "")
        if command[0] == "systemctl":
            return subprocess.CompletedProcess(command, *self._systemctl(command[1], command[-1]))
        assert command[0] in ("install", sys.executable, self.program), command
        return super().attempt(*command, **options)

    def _systemctl(self, verb, unit):
        process = self.running.get(unit)
        is_alive = process and process.child.poll() is None
        if verb == "show":
            return 0, str(process.child.pid if is_alive else 0)
        if verb == "is-active":
            return int(not (is_alive or (unit.endswith(".timer") and unit in self.restarts))), ""
        if verb == "is-enabled":
            return int(unit not in self.enabled), ""
        if verb in ("restart", "disable") and process:
            self.running.pop(unit).stop()
        if verb == "enable":
            self.enabled.add(unit)
        if verb == "restart":
            self.restarts.append(unit)
            if unit.endswith(".service"):
                self.running[unit] = self._process(unit).start()
        return 0, ""

    def command_of(self, file):
        return shlex.split(re.findall(r"ExecStart=(.+)", (self.units / file).read_text())[-1])

    def _process(self, unit):
        root = self.site.root
        variables = {"PATH": os.environ["PATH"], "HOME": str(root / "caddy")}
        if unit != "caddy.service":
            return Process(self.command_of(unit), root / "site.log", env=variables)
        *command, file = self.command_of("caddy.service.d/evalsite.conf")
        text = (root / file).read_text()
        assert "dir https://localhost:" in text, "No real authority may be asked."
        (root / "Caddyfile").write_text(text.replace("{\n", "{\n\tdefault_bind 127.0.0.1\n", 1))
        variables["SSL_CERT_FILE"] = str(root / "fullchain.pem")
        return Process([*command, root / "Caddyfile"], root / "caddy.log", env=variables)

    def switch_off(self):
        for process in self.running.values():
            process.stop()


@contextlib.contextmanager
def certificate_authority(machine):
    """Gives Pebble's directory, and the file of the root that signs its certificates."""
    folder = machine.site.root
    trust = ssl.create_default_context(cafile=make_certificate(folder))
    acme, management, dns, control = (free_port() for _ in range(4))
    config = {
        "listenAddress": f"127.0.0.1:{acme}",
        "managementListenAddress": f"127.0.0.1:{management}",
        "certificate": "fullchain.pem",
        "privateKey": "privkey.pem",
        "httpPort": machine.http_port,
        "tlsPort": machine.https_port,
    }
    (folder / "pebble.json").write_text(json.dumps({"pebble": config}))
    # This name server answers every question with 127.0.0.1.
    off = [f"-{each}=" for each in ("http01", "https01", "tlsalpn01", "defaultIPv6")]
    addresses = [f"-dns01=127.0.0.1:{dns}", f"-management=127.0.0.1:{control}"]
    names = Process(["pebble-challtestsrv", *off, *addresses], folder / "names.log")
    pebble = Process(
        ["pebble", "-config", "pebble.json", "-dnsserver", f"127.0.0.1:{dns}"],
        folder / "pebble.log",
        cwd=folder,
        env=os.environ | {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"},
    )
    names.port, pebble.port = control, management
    with names, pebble:
        root = httpx.get(f"https://localhost:{management}/roots/0", verify=trust, trust_env=False)
        (folder / "root.pem").write_text(root.text)
        yield f"https://localhost:{acme}/dir", folder / "root.pem"
