"""Checks the token that Prolific adds to a secure external URL."""

import time
from urllib.parse import urlsplit

import jwt

from surveys.marketplaces.prolific.client import Client

ISSUER = "https://www.prolific.com"
KEEP_KEYS_SECONDS = 3600
REFETCH_SECONDS = 10  # So that a stream of forged key ids does not become a stream of requests.

_keys: dict[str, tuple[float, jwt.PyJWKSet]] = {}


def signed_ids(client: Client, token: str, entry_url: str, waited: float) -> dict[str, str] | None:
    """The ids that Prolific vouches for, or None if the token is not theirs, fresh and for us."""
    try:
        claims = jwt.decode(
            token,
            _key(client, jwt.get_unverified_header(token)["kid"]),
            algorithms=["RS256"],
            issuer=ISSUER,
            leeway=30 + waited,  # It need only have been fresh when they joined our line.
            options={"require": ["exp", "aud", "prolific"], "verify_aud": False},
        )
    except (jwt.PyJWTError, KeyError):
        return None
    # Prolific's docs call the audience a domain, and other clients expect the whole address.
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    site = urlsplit(entry_url)
    ours = {entry_url, f"{site.scheme}://{site.netloc}/", f"{site.netloc}/"}
    if any(audience.partition("?")[0].rstrip("/") + "/" in ours for audience in audiences):
        return claims["prolific"]
    return None


def _key(client: Client, key_id: str) -> jwt.PyJWK:
    fetched, keys = _keys.get(client.host, (0, None))
    known = keys and any(key.key_id == key_id for key in keys.keys)
    if keys is None or time.time() - fetched > (KEEP_KEYS_SECONDS if known else REFETCH_SECONDS):
        keys = jwt.PyJWKSet.from_dict(client.signing_keys())
        _keys[client.host] = (time.time(), keys)
    return keys[key_id]
