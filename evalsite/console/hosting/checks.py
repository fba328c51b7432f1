"""Whether the site is fit for real workers. Everything is tried, and nothing is taken on trust."""

import os
import re
import shutil
import socket
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from chatbots.bots.spec import KEY_PREFIX
from evalsite.backup.archive import dated_backups
from evalsite.deploy.checks import LEAST_FREE_DISK
from evalsite.deploy.site import Site
from surveys.models import Study
from surveys.recruiting.preflight import SECONDS, site_findings

BACKUP_DUE = timedelta(hours=26)  # A day, and some time in which to write it.
RENEWAL_OVERDUE = 1 / 6  # Of a certificate's life. Caddy and certbot renew with a third left.


@dataclass(frozen=True)
class Check:
    subject: str
    is_fine: bool
    text: str


def check_site() -> list[Check]:
    return [_address(), _certificate(), _keys(), _disk(), _last_backup()]


def _address() -> Check:
    url = settings.EVALSITE_URL
    if not url.startswith("https:"):
        cure = "For real workers, run `sudo evalsite deploy NAME` on a server."
        return Check("Address", False, f"{url} is not a public HTTPS address. {cure}")
    problems = [f"{each.subject}: {each.problem}" for each in site_findings(url) if each.problem]
    fine = f"Pages and chats work at {url}, as seen from this machine."
    return Check("Address", not problems, " ".join(problems) or fine)


def _certificate() -> Check:
    url = urlsplit(settings.EVALSITE_URL)
    if url.scheme != "https":
        return Check("Certificate", False, "There is none, since the site does not use HTTPS.")
    cure = "Check that ports 80 and 443 are open. `journalctl -u caddy`, or your own proxy's log,"
    cure += " says why no certificate was obtained."
    try:
        with (
            socket.create_connection((url.hostname, url.port or 443), SECONDS) as plain,
            ssl.create_default_context().wrap_socket(plain, server_hostname=url.hostname) as secure,
        ):
            found = secure.getpeercert() or {}
    except OSError as error:
        reason = getattr(error, "verify_message", error)
        return Check("Certificate", False, f"No valid one was found: {reason}. {cure}")
    start, end = (
        datetime.fromtimestamp(ssl.cert_time_to_seconds(str(found[key])), UTC)
        for key in ("notBefore", "notAfter")
    )
    if end - timezone.now() < (end - start) * RENEWAL_OVERDUE:
        overdue = f"It ends on {end:%Y-%m-%d}, and should have been renewed by now."
        return Check("Certificate", False, f"{overdue} {cure}")
    return Check("Certificate", True, f"It is valid until {end:%Y-%m-%d}.")


def _keys() -> Check:
    """Only their names are shown."""
    names = (KEY_PREFIX, "PROLIFIC_API_TOKEN")
    present = sorted(n for n, key in os.environ.items() if n.startswith(names) and key.strip())
    studies = Study.objects.exclude(status=Study.Status.CLOSED).order_by("name")
    missing = [
        f"{study} needs `{key}`, which is not set."
        for study, protocol in studies.values_list("name", "protocol_json")
        for key in sorted({*re.findall(rf"{KEY_PREFIX}[A-Z\d_]+", protocol)} - {*present})
    ]
    listed = ", ".join(f"`{name}`" for name in present)
    sentences = [*missing, f"These are set: {listed}." if present else "No key is set."]
    if "PROLIFIC_API_TOKEN" not in present:
        sentences.append("To post on Prolific from here, you would need `PROLIFIC_API_TOKEN`.")
    if "DEPLOY_NAME" in os.environ:
        sentences.append(f"Add keys to `{Site().keys_file}`, and run `sudo evalsite deploy`.")
    else:
        sentences.append("Keys are environment variables, which the server reads as it starts.")
    return Check("Keys", not missing, " ".join(sentences))


def _disk() -> Check:
    disk = shutil.disk_usage(settings.EVALSITE_HOME)
    text = f"{disk.free / 1e9:.1f} GB of {disk.total / 1e9:.0f} GB are free."
    if disk.free >= LEAST_FREE_DISK:
        return Check("Disk", True, text)
    return Check("Disk", False, f"{text} Make room, since a full disk stops every chat.")


def _last_backup() -> Check:
    folder = settings.EVALSITE_BACKUPS
    cure = f"Run `evalsite backup {folder}` every day."
    if "DEPLOY_NAME" in os.environ:
        cure = "`journalctl -u evalsite-backup` says why the daily one failed."
    if not (backups := dated_backups(folder)):
        return Check("Last backup", False, f"There is none in {folder}. {cure}")
    made = datetime.fromtimestamp(backups[-1].stat().st_mtime, UTC)
    text = f"It was made on {made:%Y-%m-%d at %H:%M} UTC, in {folder}."
    if timezone.now() - made > BACKUP_DUE:
        return Check("Last backup", False, f"{text} {cure}")
    return Check("Last backup", True, text)
