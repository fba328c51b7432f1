"""The console names its own controls, and the terminal its commands."""

import ast
import re
from pathlib import Path

import pytest

from evalsite.console.controls import COMMANDS, FLAGS, in_console_words
from evalsite.console.paying.recruiting import ways
from evalsite.console.setup.planning import PlanForm, VotePlanForm

ROOT = Path(__file__).parents[2]
TEMPLATES = ROOT / "evalsite/console/templates"
# Code that both the commands and the console call. The console never runs the sandbox, selfchat or
# planting, and its two tables of controls name the flags that they replace.
SHARED = [
    path
    for pattern in ("surveys/**/*.py", "evalsite/console/**/*.py", "analysis/planning/*.py")
    for path in ROOT.glob(pattern)
    if not {"management", "migrations", "sandbox", "selfchat"} & set(path.relative_to(ROOT).parts)
    and path.name not in ("controls.py", "upload_form.py", "planting.py")
]
COMMAND = re.compile(r"`(?:evalsite )?(?:(?:recruit|study) \w|(?:erase|rehearse)\b)[^`]*`")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]+")
# What only a terminal can do.
NO_CONTROL = ("`study preregister", "`study new", "`study wording")


def messages_in(path):
    tree = ast.parse(path.read_text())
    skipped = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            skipped |= set(map(id, node.values))
            yield "".join(p.value if isinstance(p, ast.Constant) else "X" for p in node.values)
        elif isinstance(node, ast.Constant) and id(node) not in skipped:
            yield str(node.value)


def terminal_words(message):
    shown = in_console_words(message)
    commands = [each for each in COMMAND.findall(shown) if not each.startswith(NO_CONTROL)]
    return commands + FLAG.findall(re.sub("`[^`-][^`]*`", "", shown))


def test_every_command_and_flag_in_a_shared_message_has_a_control():
    assert terminal_words("Try `recruit dance X`, or --fast.") == ["`recruit dance X`", "--fast"]
    left = [
        f"{path.relative_to(ROOT)}: {word}"
        for path in SHARED
        for message in messages_in(path)
        for word in terminal_words(message)
    ]
    assert not left, "Add these to evalsite/console/controls.py."


def test_every_control_that_a_message_names_is_on_a_page():
    pages = " ".join(path.read_text() for path in TEMPLATES.rglob("*.html"))
    pages += str(ways()) + str(PlanForm()) + str(VotePlanForm())  # Labels that forms supply.
    labels = re.findall("“(.+?)”", " ".join([*COMMANDS.values(), *FLAGS.values()]))
    assert [label for label in labels if label not in pages] == []


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (
            "Raise it with `recruit budget s AMOUNT --origin live`.",
            "Raise it with “Budget” on the Recruiting tab.",
        ),
        ("First run `evalsite study resume s`.", "First use “Resume study”."),
        ("None. `recruit ledger` lists them.", "None. The Ledger tab lists them."),
        ("Use --via prolific or `--via link`.", "Use Prolific or a link."),
        ("Start it with `evalsite sandbox --budget 3`.", None),
        ("Check `erase_after` and `base_url`.", None),
    ],
)
def test_a_message_is_reworded_for_the_console(written, shown):
    assert in_console_words(written) == (shown or written)
