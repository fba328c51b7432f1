"""What usually goes wrong, found before anything is changed. Each problem comes with its cure."""

import contextlib
import io
import re
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from dotenv.parser import parse_stream

from evalsite.deploy.files import PACKAGES, Files, site_url
from evalsite.deploy.machine import CADDY, SERVICE, Machine
from evalsite.deploy.site import read_settings
from evalsite.deploy.wishes import Wishes

LEAST_MEMORY = 1_500_000_000  # Swap counts. A machine sold with 2 GB shows a little less than that.
LEAST_FREE_DISK = 1_000_000_000
CONNECT_SECONDS = 5
HIDDEN_FROM_SERVICES = ("home", "root", "tmp", "var/tmp")
OWN_PROXY = "add `--proxy own` and have it pass requests on to evalsite"
READ_SETTINGS = """
try:
    import evalsite.settings
except Exception as error:
    raise SystemExit(error)
"""


def find_problems(machine: Machine, wishes: Wishes, files: Files) -> list[str]:
    if not (machine.site.root / "run/systemd/system").is_dir():
        return ["systemd is not running here. Use a whole Debian or Ubuntu machine."]
    problems = [
        *_installation(machine),
        *_resources(machine),
        *_foreign_files(files),
        *_settings(machine, wishes),
        *_taken_port(machine, wishes.port, SERVICE, "choose another port with --port"),
    ]
    if wishes.wants_caddy:
        for port in (machine.http_port, machine.https_port):
            problems += _taken_port(machine, port, CADDY, OWN_PROXY)
        problems += [*_caddy(machine, files), *_firewall(machine), *_name(machine, wishes.name)]
    return problems


def _installation(machine: Machine) -> Iterator[str]:
    hidden = [machine.site.root / name for name in HIDDEN_FROM_SERVICES]
    for path in (machine.program, Path(sys.executable).resolve(), *PACKAGES):
        if any(map(path.is_relative_to, hidden)):
            yield (
                f"The service could not read {path}. In the checkout, run `sudo deploy/install`, "
                "and then `sudo /opt/evalsite/bin/evalsite deploy NAME`."
            )
            return


def _resources(machine: Machine) -> Iterator[str]:
    memory = psutil.virtual_memory().total + psutil.swap_memory().total
    if memory < LEAST_MEMORY:
        yield (
            f"This machine has {memory / 1e9:.1f} GB of memory, and a site needs 2 GB. "
            "Resize the machine, or add a swap file."
        )
    folder = next(path for path in [machine.site.home, *machine.site.home.parents] if path.exists())
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_DISK:
        yield (
            f"The disk of {folder} has {free / 1e9:.1f} GB free, and a site needs "
            f"{LEAST_FREE_DISK / 1e9:.0f} GB. Delete something, or enlarge the disk."
        )


def _foreign_files(files: Files) -> Iterator[str]:
    for file in vars(files).values():
        if file.is_in_the_way:
            yield (
                f"Someone else wrote or edited {file.path}, so it is left alone. Move it away to "
                "have it written. Your own settings go in /etc/evalsite.env, and changes to a "
                "service in `systemctl edit`."
            )


def _settings(machine: Machine, wishes: Wishes) -> Iterator[str]:
    file = machine.site.keys_file
    own = read_settings(file)
    for line in parse_stream(io.StringIO(file.read_text("utf-8-sig") if file.exists() else "")):
        if line.error or (line.key and line.value is None):
            text = line.original.string  # It starts with any empty lines before it.
            number = line.original.line + text[: -len(text.lstrip())].count("\n")
            yield f"Line {number} of {file} cannot be read. Write it as NAME=VALUE."
    fixed = {"EVALSITE_URL": site_url(machine, wishes), "EVALSITE_HOME": str(machine.site.home)}
    for name, value in fixed.items():
        if own.get(name, value).rstrip("/") != value:
            yield f"{file} sets {name} to {own[name]}, but this site has {value}. Delete that line."
    tried = machine.attempt(sys.executable, "-P", "-c", READ_SETTINGS, variables=own)
    if tried.returncode:
        yield f"{file} has a mistake. {tried.stderr.strip()}"


def _taken_port(machine: Machine, port: int, unit: str, otherwise: str) -> Iterator[str]:
    listeners = [each for each in _sockets_at(port) if each.status == psutil.CONN_LISTEN]
    if others := {each.pid for each in listeners} - {machine.process_of(unit)}:
        holder = psutil.Process(pid).name() if (pid := others.pop()) else "another program"
        yield f"Port {port} is taken by {holder}. Stop that for good, or {otherwise}."


def _sockets_at(port: int) -> list:
    return [
        each for each in psutil.net_connections("tcp") if each.laddr and each.laddr.port == port
    ]


def _caddy(machine: Machine, files: Files) -> Iterator[str]:
    if not machine.has("caddy"):
        if not machine.has("apt-get"):
            yield "Caddy is missing, and there is no apt-get. Install your system's package of it."
    elif not files.caddy_override.is_ours and (
        "/etc/caddy/Caddyfile" in machine.attempt("dpkg", "--verify", "caddy").stdout
        or any(files.caddy_override.path.parent.glob("*.conf"))
    ):
        yield (
            "Caddy has a configuration of your own, and the sites in it would stop. "
            f"To keep them, {OWN_PROXY}. Otherwise remove Caddy first, with `apt purge caddy`."
        )


def _firewall(machine: Machine) -> Iterator[str]:
    """Ubuntu's own. One at the provider shows only when someone outside tries to connect."""
    rules = machine.attempt("ufw", "status", "verbose").stdout if machine.has("ufw") else ""
    if re.search(r"(deny|reject) \(incoming\)", rules):
        allowed = ",".join(re.findall(r"^([\d,]+)\b.* (?:ALLOW|LIMIT) IN", rules, re.MULTILINE))
        for port in (machine.http_port, machine.https_port):
            if str(port) not in allowed.split(","):
                yield f"The firewall closes port {port}. Run `sudo ufw allow {port}/tcp`."


def _name(machine: Machine, name: str) -> Iterator[str]:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        yield (
            f"The name {name} is not known. Add an A record for it with this machine's public "
            "address, and wait a few minutes. If you have no domain, give that address as the name."
        )
        return
    for address in sorted({str(each[4][0]) for each in found}):
        for port in (machine.http_port, machine.https_port):
            try:
                if _leads_here(address, port):
                    continue
                yield (
                    f"{name} points at {address}, where another machine answers. Change its A and "
                    "AAAA records to this machine's addresses, with no proxy in between."
                )
            except OSError:
                yield (
                    f"{name} points at {address}, where port {port} does not answer. If that is "
                    f"this machine's address, open ports {machine.http_port} and "
                    f"{machine.https_port} in your provider's firewall. If it is not, correct or "
                    "delete the name's record."
                )
            break


def _leads_here(address: str, port: int) -> bool:
    """A rented machine often does not know its public address, so we connect to that address
    and see whether the connection arrives here."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET

    def callers() -> set[tuple]:
        return {each.raddr for each in _sockets_at(port) if each.raddr}

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Then the port has a listener already.
            stack.enter_context(socket.create_server(("", port), family=family))
        before = callers()
        stack.enter_context(socket.create_connection((address, port), CONNECT_SECONDS))
        time.sleep(0.1)  # The last packet of the handshake may still be on its way back here.
        return bool(callers() - before)
