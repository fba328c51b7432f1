"""Where a deployed site keeps its files, and how a command comes to act on it."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from dotenv import dotenv_values

from chatbots.errors import UserError

Settings = dict[str, str]


@dataclass(frozen=True)
class Site:
    root: Path = Path("/")
    user: str = "evalsite"

    @property
    def home(self) -> Path:
        return self.root / "var/lib/evalsite"

    @property
    def backups(self) -> Path:
        return self.root / "var/backups/evalsite"

    @property
    def folder(self) -> Path:
        """For the files that `deploy` writes and rewrites."""
        return self.root / "etc/evalsite"

    @property
    def settings_file(self) -> Path:
        return self.folder / "site.env"

    @property
    def keys_file(self) -> Path:
        """The researcher's own keys and settings."""
        return self.root / "etc/evalsite.env"

    @property
    def ids(self) -> tuple[int, int] | None:
        """Those of the site's user and group, once the user exists."""
        import pwd  # Windows lacks it, and never has a site.

        try:
            account = pwd.getpwnam(self.user)
        except KeyError:
            return None
        return account.pw_uid, account.pw_gid

    def settings(self) -> Settings:
        home = {"EVALSITE_HOME": str(self.home)}
        return home | read_settings(self.settings_file) | read_settings(self.keys_file)

    def enter(self) -> None:
        """Gives this process the site's user and settings, unless it asks for another site."""
        if not (self.keys_file.exists() or self.settings_file.exists()) or not (ids := self.ids):
            return
        asked = os.environ.get("EVALSITE_HOME")
        if os.geteuid() == 0:
            if asked and Path(asked).resolve() != Path(self.settings()["EVALSITE_HOME"]).resolve():
                return
            self._restart_as(*ids)
        elif asked:
            return
        elif os.geteuid() != ids[0]:
            raise UserError(
                "This machine has a deployed site. To act on it, put `sudo` before this command. "
                "To work apart from it, set EVALSITE_HOME to a folder of your own."
            )
        for name, value in self.settings().items():
            os.environ[name] = os.environ.get(name) or value

    def _restart_as(self, uid: int, gid: int) -> None:
        """The server must own whatever the command stores. One of root's powers is kept, so that
        the command can still read a study file in a private folder, and write a report there."""
        user = ["--reuid", str(uid), "--regid", str(gid), "--init-groups"]
        kept = ["--inh-caps", "+dac_override", "--ambient-caps", "+dac_override"]
        environment = os.environ | {"HOME": str(self.home), "EVALSITE_HOME": ""}
        command = ["setpriv", *user, *kept, sys.executable, *sys.orig_argv[1:]]
        os.execvpe(command[0], command, environment)


def read_settings(file: Path) -> Settings:
    try:
        values = dotenv_values(file, interpolate=False, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except PermissionError:
        raise UserError(f"The site may not read {file}. Run `sudo evalsite deploy`.") from None
    return {name: value for name, value in values.items() if value}
