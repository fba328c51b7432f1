"""Real processes on loopback, each stopped by whoever started it."""

import functools
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parents[2]
EVALSITE = [sys.executable, str(ROOT / "manage.py")]
PATIENCE_SECONDS = 120  # Only a failing test waits this long. A busy machine needs the room.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} seconds for {what}."
        time.sleep(0.05)
    return result


@functools.cache
def _trust():
    """Building one costs more than a request."""
    return httpx.create_ssl_context(trust_env=False)


def status_of(url, **options):
    """None if nothing answers."""
    options.setdefault("verify", _trust())
    try:
        return httpx.get(url, trust_env=False, timeout=30, **options).status_code
    except httpx.TransportError:
        return None


def site_environment(**variables):
    """This process's variables, with the settings that a user gets."""
    changes = {name: str(value) for name, value in variables.items()}
    inherited = {name: value for name, value in os.environ.items() if "DJANGO" not in name}
    return {**inherited, **changes}


def run_evalsite(*arguments, stdin="", **variables):
    return subprocess.run(
        [*EVALSITE, *map(str, arguments)],
        env=site_environment(**variables),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
    )


class Process:
    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], Path(log), options
        self.child = None

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        with self.log.open("a") as log:
            self._log_start = log.tell()
            self.child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        return self

    def wait_ready(self):
        def is_up():
            assert self.child.poll() is None, self.output()
            return self.is_ready()

        wait_until(is_up, self.log.stem)
        return self

    def output(self):
        """Since it last started."""
        return self.log.read_bytes()[self._log_start :].decode()

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def threads(self):
        return len(list(Path(f"/proc/{self.child.pid}/task").iterdir()))

    def stop(self, with_signal=None):
        self.child.send_signal(with_signal or self.stop_signal)
        try:
            return self.child.wait(60)
        finally:
            self.child.kill()

    def crash(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        self.start()
        try:
            return self.wait_ready()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()


class Web(Process):
    def __init__(self, log, **variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [*EVALSITE, "serve", "--port", self.port]
        super().__init__(command, log, env=site_environment(**variables))

    def is_ready(self):
        return super().is_ready() and status_of(f"{self.url}/healthz") == 200


class BotWorker(Process):
    def __init__(self, log, **variables):
        super().__init__([*EVALSITE, "botworker"], log, env=site_environment(**variables))

    def is_ready(self):
        return "Computing replies" in self.output()
