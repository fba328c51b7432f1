import sys


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the cure."""


def install_command(extra: str) -> str:
    """What adds an extra, in the checkout. A server's own `pip` would not reach the site."""
    if sys.prefix == "/opt/evalsite":
        return f"sudo deploy/install {extra}"
    return f'pip install ".[{extra}]"'
