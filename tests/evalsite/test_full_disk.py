"""Whatever writes a file for the user leaves none cut short, and can then simply be run again."""

import io
import resource
from pathlib import Path
from unittest.mock import patch

import pytest
from django.core.management import CommandError, call_command

from chatbots.errors import UserError
from chatbots.networks.storage import load_model, save_model
from surveys.entry.admission import admit
from surveys.payments import payouts
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from tests.support.sitting import Worker
from tests.support.studies import make_study


def no_room_past(size):
    """The system cuts each file short, as on a full disk. The database keeps its room."""
    before, write_bytes = resource.getrlimit(resource.RLIMIT_FSIZE), Path.write_bytes

    def write(path, content, encoding=None):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            return write_bytes(path, content.encode(encoding) if encoding else content)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return patch.multiple(Path, write_text=write, write_bytes=write)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    ["study new", "study preregister trial --out", "recruit lists trial --out"],
)
def test_a_command_writes_nothing_and_works_once_there_is_room(db, tmp_path, command):
    study, told = make_study(personas="none", pay={"reward": 2, "minutes": 10}), io.StringIO()
    Worker(admit(post(propose(study, "link", 1, origin="pilot"), "ada"), {})).complete()
    payouts.pay(payouts.plan_rewards([study.participations.get().submission]), "ada")
    arguments = [*command.split(), str(tmp_path / "out")]
    with pytest.raises(CommandError, match="Nothing was changed"), no_room_past(20):
        call_command(*arguments, stdout=told)
    assert not files_in(tmp_path)
    call_command(*arguments, stdout=told)
    assert files_in(tmp_path) and "written before" not in told.getvalue()


def test_a_network_that_does_not_fit_leaves_the_earlier_one_whole(tmp_path):
    model = load_model("seq2seq")
    save_model(model, tmp_path)
    earlier = files_in(tmp_path)
    record = {"log": "x" * 6_000_000}  # So the weights fit, and their record does not.
    with pytest.raises(UserError, match="Nothing was changed"), no_room_past(5_000_000):
        save_model(load_model("profile_memory"), tmp_path, record)
    assert files_in(tmp_path) == earlier
