"""The console's own control for each command and flag that a message may name.

A message is written once, for the terminal, with its command in backticks. It is reworded only
when a page shows it, because some messages are stored first and read later in either place.
"""

import re

# Each phrase is a noun, so that it fits wherever the command stood. The longest key wins.
COMMANDS = {
    "recruit post": "“Post places” on the Recruiting tab",
    "recruit status": "the Recruiting tab",
    "recruit invitations": "“Download the invitations” on the Recruiting tab",
    "recruit sync": "“Sync” on the Recruiting tab",
    "recruit pause": "“Pause” on the Recruiting tab",
    "recruit resume": "“Resume” on the Recruiting tab",
    "recruit stop": "“Stop” on the Recruiting tab",
    "recruit budget": "“Budget” on the Recruiting tab",
    "recruit review": "the Review tab",
    "recruit pay": "the Review tab",
    "recruit bonus": "“Give a bonus” on the submission's page",
    "recruit reject": "“Reject” on the submission's page",
    "recruit block": "“Block” on the submission's page",
    "recruit unblock": "“Unblock” on the submission's page",
    "recruit exclude": "“Exclude” on the dialogue's page",
    "recruit include": "“Include again” on the dialogue's page",
    "recruit ledger": "the Ledger tab",
    "recruit settle": "the Ledger tab",
    "study create": "“New study” on the Studies page",
    "study check": "“Ping the bots” on the Overview tab",
    "study status": "the Overview tab",
    "study list": "the Studies page",
    "study pause": "“Pause study”",
    "study resume": "“Resume study”",
    "study close": "“Close” on the Settings tab",
    "study clone": "“Clone” on the Settings tab",
    "erase": "“Erase a participant” on the Settings tab",
    "rehearse": "“Rehearse” on the Overview tab",
}
FLAGS = {
    "--endpoint manual": "“Prolific, set up by hand”",
    "--via prolific": "Prolific",
    "--via link": "a link",
    "--budget": "the field “Budget”",
    "--places": "the field “Places”",
    "--ties": "the field “Share of ties”",
    "--comparisons": "the field “Comparisons”",
    "--cost": "the field “Cost per dialogue”",
}


def _any_of(names: dict[str, str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_COMMAND = re.compile(rf"(\b[Rr]un )?`(?:evalsite )?({_any_of(COMMANDS)})(?: [^`]*)?`")
# A command that the console cannot run keeps its flags, so it is matched first and left alone.
_FLAG = re.compile(rf"`[^`-][^`]*`|`?(?<![\w-])({_any_of(FLAGS)})(?![\w-])`?")


def in_console_words(message: str) -> str:
    reworded = _COMMAND.sub(_control, message)
    return _FLAG.sub(lambda found: FLAGS[found[1]] if found[1] else found[0], reworded)


def _control(found: re.Match[str]) -> str:
    verb = {"run ": "use ", "Run ": "Use ", None: ""}[found[1]]
    phrase = verb + COMMANDS[found[2]]
    starts_sentence = re.search(r"(\A|[.?!] |\n)\Z", found.string[: found.start()])
    return phrase[0].upper() + phrase[1:] if starts_sentence else phrase
