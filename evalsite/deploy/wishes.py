"""What `deploy` is asked for. Whatever is not given again stays as it was last time."""

import ipaddress
import re
from dataclasses import dataclass

from chatbots.errors import UserError
from evalsite.deploy.site import Settings

# It answers for a name such as 203-0-113-7.sslip.io with the address that the name spells.
ADDRESS_NAMES = "sslip.io"


@dataclass(frozen=True)
class Wishes:
    name: str
    proxy: str  # "caddy", or "own" if the researcher provides HTTPS.
    port: int
    acme_url: str

    @property
    def wants_caddy(self) -> bool:
        return self.proxy == "caddy"


def read_wishes(given: dict, earlier: Settings) -> Wishes:
    def chosen(option: str, default: str = "") -> str:
        value = given.get(option)
        return earlier.get(f"DEPLOY_{option.upper()}", default) if value is None else str(value)

    if not chosen("name"):
        raise UserError(
            "Give the site's name, as in `sudo evalsite deploy study.example.org`. "
            "If you have no domain, give this machine's public IPv4 address."
        )
    wishes = Wishes(
        name=host_name(chosen("name")),
        proxy=chosen("proxy", "caddy"),
        port=int(chosen("port", "8000")),
        acme_url=chosen("acme_url"),
    )
    if not 1024 <= wishes.port <= 65535:
        raise UserError("Give --port a number from 1024 to 65535.")
    if not re.fullmatch(r"(https://[\w.:/~%-]+)?", wishes.acme_url, re.ASCII):
        raise UserError("Give --acme-url the https address of an ACME directory.")
    before = earlier.get("DEPLOY_NAME", wishes.name)
    if before != wishes.name and not given.get("rename"):
        raise UserError(
            f"This machine's site is {before}, and a machine has only one. To move it to "
            f"{wishes.name}, add --rename. Its data stays, but every link to {before} stops "
            "working, so first let workers finish and stop all recruiting."
        )
    return wishes


def host_name(given: str) -> str:
    name = re.sub(r"^https?://", "", given.strip().lower()).rstrip("/").rstrip(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return _checked_name(name)
    if address.version != 4 or not address.is_global:
        raise UserError(
            f"{name} is not a public IPv4 address. Your provider's page for this machine shows "
            "one. If it has none, use a tunnel, as docs/hosting/deploying.md describes."
        )
    return f"{name.replace('.', '-')}.{ADDRESS_NAMES}"


def _checked_name(name: str) -> str:
    try:
        spelled = name.encode("idna").decode()
    except UnicodeError:
        spelled = ""
    if not re.fullmatch(r"([a-z\d]([a-z\d-]*[a-z\d])?\.)+[a-z][a-z\d-]*", spelled):
        raise UserError(
            f"{name!r} is not a host's name. Give one with no port or path, such as "
            "study.example.org, or this machine's public IPv4 address."
        )
    return spelled
