"""`deploy`, on a machine under a scratch folder."""

import io
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import httpx
import pytest
import tomlkit
from bs4 import BeautifulSoup
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from chatbots.errors import UserError
from evalsite.deploy import changes, checks
from evalsite.deploy.site import Site
from evalsite.deploy.wishes import host_name
from evalsite.environment import channel_layer
from evalsite.management.commands import deploy as command
from tests.support import skip_unless
from tests.support.console import PASSWORD
from tests.support.machine import (
    NAME,
    ScratchMachine,
    certificate_authority,
    resolve_only_to_loopback,
)
from tests.support.processes import ROOT, free_port
from tests.support.studies import RATING, study_text


@pytest.fixture
def machine(tmp_path, monkeypatch):
    resolve_only_to_loopback(monkeypatch)
    machine = ScratchMachine(tmp_path)
    monkeypatch.setattr(command.Command, "machine", machine)
    monkeypatch.setattr(command, "installed_build", lambda: "first")
    yield machine
    machine.switch_off()


def deploy(*arguments):
    call_command("deploy", *map(str, arguments), stdout=(printed := io.StringIO()))
    return printed.getvalue()


def files_of(machine):
    found = (machine.site.root / "etc").rglob("*")
    return {path: (path.read_text(), path.stat().st_mtime_ns) for path in found if path.is_file()}


def submit(http, address, files=None, **fields):
    """Sends the page's last form, as a browser would."""
    page = http.get(address)
    form = BeautifulSoup(page.text, "html.parser").select("form")[-1]
    hidden = {field["name"]: field.get("value", "") for field in form.select("[type=hidden]")}
    target = page.url.join(form.get("action", ""))
    return http.post(
        target, data=hidden | fields, files=files, headers={"Origin": str(http.base_url)}
    )


def test_from_a_clean_machine_to_a_study_and_through_an_upgrade(machine, monkeypatch):
    skip_unless(all(map(shutil.which, ["caddy", "pebble", "openssl"])), "needs Caddy and Pebble")
    site, url = machine.site, f"https://{NAME}:{machine.https_port}"
    with certificate_authority(machine) as (directory, root):
        monkeypatch.setenv("SSL_CERT_FILE", str(root))
        site.keys_file.parent.mkdir()
        keys = "\ufeffEVALSITE_CAPACITY=9\r\nexport EVALSITE_KEY_A='secret$1'  # Ours.\r\n"
        site.keys_file.write_text(keys)
        printed = deploy(NAME, "--acme-url", directory, "--port", free_port())
    assert f"The site is at {url}\n" in printed
    link = re.search(rf"{url}/console/welcome/\S+", printed)[0]
    assert site.keys_file.read_bytes() == keys.encode()
    assert site.keys_file.stat().st_mode & 0o777 == 0o640

    # A command finds the site from any folder, and stores nothing that the server does not own.
    (folder := site.root / "private").mkdir(0o700)
    (folder / "mine.toml").write_text(study_text())
    plain = {"PATH": os.environ["PATH"]}
    for words in ("study create mine.toml", f"rehearse trial --workers 2 --url {url}"):
        subprocess.run([machine.program, *words.split()], cwd=folder, env=plain, check=True)
    done = subprocess.run([machine.program, "chat", "seq2seq"], env=plain, capture_output=True)
    assert done.stderr.startswith(b"CommandError: This needs PyTorch")
    assert [*folder.iterdir()] == [folder / "mine.toml"]
    assert {path.stat().st_uid for path in site.home.rglob("*")} == {site.ids[0]}

    before = files_of(machine), len(machine.restarts)
    assert deploy(NAME).startswith("Nothing needs to change.")
    assert (files_of(machine), len(machine.restarts)) == before

    trust = ssl.create_default_context()
    with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http:
        welcome = submit(http, link, new_password1=PASSWORD, new_password2=PASSWORD)
        assert "max-age" in welcome.headers["Strict-Transport-Security"]
        assert all("Secure" in cookie for cookie in welcome.headers.get_list("Set-Cookie"))
        health = http.get("/console/site/").text
        assert health.count("in order") == 5, health
        assert "EVALSITE_KEY_A" in health and "secret$1" not in health
        backup = zipfile.ZipFile(io.BytesIO(submit(http, "/console/site/").content))
        assert backup.read("secret-key") == (site.home / "secret-key").read_bytes()
        large = {"content": b"x" * 600_000, "headers": {"Cookie": ""}}
        assert http.post("/console/new/", **large).status_code == 413
        chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
        log = json.dumps([{"model": "a", "messages": chat}]) + " " * 6_000_000
        text = f'name = "logs"\ntranscripts = "log.json"\n{tomlkit.dumps({"questions": [RATING]})}'
        files = {"attachments": ("log.json", log.encode())}
        assert submit(http, "/console/new/", files, text=text, action="save").is_redirect
        assert http.get(f"http://{NAME}:{machine.http_port}/a").next_request.url.scheme == "https"

        preview = {"csrfmiddlewaretoken": http.cookies["csrftoken"]}
        sitting = http.post(
            "/console/studies/trial/preview/", data=preview, headers={"Origin": url}
        )
        sitting = sitting.headers["Location"]
        submit(http, sitting, consent="yes")
        page = BeautifulSoup(http.get(sitting).text, "html.parser").h1.text
        for day in range(10, 30):
            (site.backups / f"evalsite-200001{day}-000000.zip").touch()
        monkeypatch.setattr(command, "installed_build", lambda: "second")
        printed = deploy()
        assert printed.index("Back up") < printed.index("Restart evalsite.service")
        assert machine.restarts[before[1] :] == ["evalsite.service"] and "welcome" not in printed
        assert BeautifulSoup(http.get(sitting).text, "html.parser").h1.text == page
        kept = sorted(path.name for path in site.backups.iterdir())
        assert len(kept) == 14 and kept[0] == "evalsite-20000118-000000.zip"

        # A request that fails is one that Caddy would log.
        machine.running["evalsite.service"].crash()
        with pytest.raises(httpx.TimeoutException):
            http.get(f"{sitting}?PROLIFIC_PID=someone", timeout=0.5)
    machine.running.pop("caddy.service").stop()
    logs = (site.root / "caddy.log").read_text() + (site.root / "site.log").read_text()
    assert "certificate obtained" in logs
    assert not re.search(f"someone|remote|{sitting}|{link.split('/')[-2]}", logs)


@pytest.fixture
def idle(machine, monkeypatch):
    """Its files are written, but nothing is started."""
    started = SimpleNamespace(child=SimpleNamespace(poll=lambda: None, pid=1), stop=lambda: None)
    monkeypatch.setattr(machine, "_process", lambda unit: SimpleNamespace(start=lambda: started))
    monkeypatch.setattr(changes, "_why_unready", lambda url: "")
    machine.answers[machine.program] = ""
    deploy(NAME, "--port", free_port())
    (machine.site.backups / "evalsite-20000101-000000.zip").touch()
    return machine


def test_a_dry_run_shows_every_change_and_makes_none(machine):
    printed = deploy(NAME, "--dry-run", "--port", free_port())
    assert printed.count("Write ") == 6 and f"+{NAME} {{" in printed
    assert printed.count("now and after every boot") == 3
    assert {path.name for path in machine.site.root.iterdir()} == {"evalsite", "run"}
    assert not machine.restarts


def test_systemd_accepts_the_units(idle):
    skip_unless(shutil.which("systemd-analyze"), "needs systemd-analyze")
    units = sorted(idle.units.glob("evalsite*"))
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert len(units) == 3 and done.returncode == 0 and "evalsite" not in done.stderr, done.stderr


def test_all_problems_are_named_with_their_cures_and_nothing_changes(machine, monkeypatch):
    machine.units.mkdir(parents=True)
    (machine.units / "evalsite.service").write_text("[Service]\n")
    machine.site.keys_file.write_text(
        "EVALSITE_URL=https://old.test\nEVALSITE_CAPACITY=many\n\nsk-1\n"
    )
    rules = f"Default: deny (incoming)\n{machine.http_port}/tcp (Web)   ALLOW IN    Anywhere\n"
    machine.answers |= {"dpkg": "??5?????? c /etc/caddy/Caddyfile", "ufw": rules}
    monkeypatch.setattr(checks, "LEAST_MEMORY", 10**15)
    monkeypatch.setattr(checks, "LEAST_FREE_DISK", 10**15)
    before = files_of(machine)
    with (
        socket.create_server(("127.0.0.1", machine.https_port)),
        pytest.raises(CommandError) as refusal,
    ):
        deploy("unknown.test", "--port", free_port())
    cures = [
        "add a swap file",
        "enlarge the disk",
        "evalsite.service, so it is left alone",
        "Line 4 of",
        "sets EVALSITE_URL to https://old.test",
        "EVALSITE_CAPACITY is 'many'",
        f"Port {machine.https_port} is taken by",
        "Caddy has a configuration of your own",
        f"ufw allow {machine.https_port}/tcp",
        "Add an A record",
    ]
    for problem, cure in zip(str(refusal.value).split("\n- ")[1:], cures, strict=True):
        assert cure in problem
    assert files_of(machine) == before and not machine.restarts


@pytest.mark.parametrize(("is_up", "complaint"), [(True, "another machine"), (False, "firewall")])
def test_a_name_that_leads_elsewhere_is_found_out(machine, monkeypatch, is_up, complaint):
    """The other machine is another port on loopback."""
    connect = socket.create_connection
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = other.getsockname() if is_up else ("127.0.0.1", free_port())
        monkeypatch.setattr(socket, "create_connection", lambda _, wait: connect(elsewhere, wait))
        with pytest.raises(CommandError, match=complaint):
            deploy(NAME, "--port", free_port())


def test_a_second_name_must_be_meant_and_an_edited_file_is_kept(idle):
    with pytest.raises(CommandError, match="add --rename"):
        deploy("other.test")
    assert "The site is at https://other.test" in deploy("other.test", "--rename")
    caddyfile = idle.site.folder / "Caddyfile"
    assert NAME not in caddyfile.read_text()
    caddyfile.write_text(edited := caddyfile.read_text() + "mine.test {\n}\n")
    with pytest.raises(CommandError, match="Caddyfile, so it is left alone"):
        deploy()
    assert "Stop Caddy" in deploy("--proxy", "own")
    assert caddyfile.read_text() == edited and not any(idle.units.glob("caddy*/*"))
    assert deploy().startswith("Nothing needs to change.")


def test_a_new_key_restarts_the_site_even_after_an_interruption(idle, monkeypatch):
    idle.site.keys_file.write_text("PROLIFIC_API_TOKEN=new\n")

    def interrupt(url):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(CommandError, match="Interrupted"):
        patch.setattr(changes, "_why_unready", interrupt)
        deploy()
    assert deploy().startswith("Restart evalsite.service.\n\nThe site is at")


def test_a_command_without_sudo_makes_no_second_site(tmp_path, monkeypatch):
    site = Site(tmp_path, "nobody")
    site.keys_file.parent.mkdir()
    site.keys_file.write_text("EVALSITE_KEY_A=secret\n")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    site.enter()  # The tests have a home of their own.
    assert "EVALSITE_KEY_A" not in os.environ
    monkeypatch.delenv("EVALSITE_HOME")
    with pytest.raises(UserError, match="put `sudo` before"):
        site.enter()


def test_a_missing_extra_is_cured_by_what_installed_the_site(monkeypatch):
    script = (ROOT / "deploy/install").read_text()
    monkeypatch.setattr(sys, "prefix", re.search(r"^venv=(.+)", script, re.MULTILINE)[1])
    monkeypatch.setitem(sys.modules, "channels_redis", None)
    with pytest.raises(ImproperlyConfigured, match=r"run: sudo deploy/install redis$"):
        channel_layer("redis://127.0.0.1")


def test_names_as_people_type_them():
    assert host_name(" HTTPS://Study.Example.org./ ") == "study.example.org"
    assert host_name("bücher.example") == "xn--bcher-kva.example"
    assert host_name("93.184.215.14") == "93-184-215-14.sslip.io"
    for name in ("10.0.0.5", "::1", "study", "a.test:8443", "a.test/x", "a.test {\n}", "*.a.test"):
        with pytest.raises(UserError):
            host_name(name)
