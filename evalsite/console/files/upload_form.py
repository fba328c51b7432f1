"""The form that corrects how uploaded files are read. Each field stands for a flag of `report`."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from chatbots.errors import UserError
from chatbots.readers.cures import Cure
from evalsite.console.files.upload_store import Options

MOST_CHOICES = 300
USES = {"source": "Ratings, votes or chats", "judge": "A judge's answers"}
USES |= {"texts": "The texts of votes", "nothing": "Leave it out"}
# What the form calls each option of the readers, and the values that name no column.
FIELDS = {
    "bot_column": "Bot",
    "rater_column": "Rater",
    "item_column": "Item",
    "winner_column": "Winner, for votes",
    "winner_codes": "Codes of votes",
    "ratings": "Ratings",
    "wide": "Bots that the headings name",
    "scale": "Answers that are words",
    "judge_column": "A judge's columns",
}
CHOICES = {"file": "Each file is one bot", "none": "There is none"}


def as_field(cure: Cure) -> str:
    if cure.option not in FIELDS:
        return f"the choice “{USES[cure.option.removesuffix('_file')]}” for that file"
    if cure.option == "ratings":
        return "the ticks under “Ratings”"
    value = ", ".join(CHOICES.get(each, each) for each in cure.value)
    return (
        f"“{value}” under “{FIELDS[cure.option]}”"
        if value
        else f"the field “{FIELDS[cure.option]}”"
    )


def options_from(query: QueryDict, names: Sequence[str]) -> Options:
    """The same for every query that means the same, since they name the kept report."""
    uses = {name: query.get(f"use_{number}", "source") for number, name in enumerate(names)}
    named = {use: [name for name in names if uses[name] == use] for use in USES}
    if not named["source"] or len(named["judge"]) > 1 or len(named["texts"]) > 1:
        raise UserError(
            "Mark at least one file as ratings, votes or chats, and at most one each as a "
            "judge's answers and as the texts of votes."
        )
    bots = [name for key in ("bot", "second_bot") if (name := query.get(key))]
    roles = {f"{role}_column": query.get(role) for role in ("winner", "rater", "item")}
    # A column that was taken for a rating is still ticked when it is chosen as something else.
    ratings = [name for name in query.getlist("ratings") if name not in (*bots, *roles.values())]
    columns = {"bot_column": bots, **roles, "ratings": ratings, "wide": query.get("wide")}
    columns |= {"scale": _lines(query, "scale"), "winner_codes": query.get("winner_codes")}
    options = {
        "sources": named["source"],
        "columns": {key: value for key, value in columns.items() if value},
        "judge_column": _lines(query, "judge_column"),
        **{use: "".join(named[use]) for use in ("judge", "texts")},
    }
    return {key: value for key, value in options.items() if value or key == "columns"}


def plan_from(query: QueryDict, reading: dict[str, Any]) -> Options:
    """A choice is dropped if a corrected column has removed what it named."""
    offered = {"primary": reading["questions"], "baseline": reading["bots"]}
    return {key: query[key] for key, names in offered.items() if query.get(key) in names}


def _lines(query: QueryDict, key: str) -> list[str]:
    return [line.strip() for line in query.get(key, "").splitlines() if line.strip()]


def _lines_field(label: str, help_text: str) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, widget=forms.Textarea({"rows": 2}))


class MappingForm(forms.Form):
    """It only shows the choices. The readers check them, as they check the flags."""

    use_required_attribute = False

    bot = forms.ChoiceField(label=FIELDS["bot_column"])
    rater = forms.ChoiceField(label=FIELDS["rater_column"])
    item = forms.ChoiceField(label=FIELDS["item_column"])
    second_bot = forms.ChoiceField(label="Second bot, for votes")
    winner = forms.ChoiceField(label=FIELDS["winner_column"])
    ratings = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    primary = forms.ChoiceField(label="Primary question")
    baseline = forms.ChoiceField(label="Baseline bot")
    wide = forms.CharField(
        label=FIELDS["wide"],
        help_text="If each bot has its own columns, list the bots with commas.",
    )
    winner_codes = forms.CharField(
        label=FIELDS["winner_codes"],
        help_text="For the first bot, the second, a tie and both bad, as in a,b,c.",
    )
    scale = _lines_field(FIELDS["scale"], "A scale on each line, as in Bad,Fair,Good.")
    judge_column = _lines_field(
        FIELDS["judge_column"], "One on each line, as in overall=gpt4_score."
    )

    def __init__(self, query: QueryDict, names: Sequence[str], reading: dict[str, Any]) -> None:
        taken = reading.get("taken", {})
        # Ratings are ticked only by the user, so that a guess is made anew after each correction.
        super().__init__(initial={**query.dict(), "ratings": query.getlist("ratings")})
        chosen = [query.get(key) for key in ("bot", "second_bot", "winner", "rater", "item")]
        given = [name for name in (*chosen, *query.getlist("ratings")) if name]
        headings = [*reading.get("headings", ())[:MOST_CHOICES], *given]
        headings = [name for name in dict.fromkeys(headings) if name not in CHOICES]
        columns = [(name, name) for name in headings]
        bots = taken.get("bot", [])
        is_vote = bool(taken.get("winner"))
        guesses = {"bot": bots[:1], "second_bot": bots[1:2] * is_vote}
        others = {"bot": "file", "rater": "none", "item": "none"}
        for key in ("bot", "second_bot", "winner", "rater", "item"):
            guess = "".join(guesses.get(key, taken.get(key, [])[:1])) or "none"
            label = f"Automatic: {guess}" if taken and not query.get(key) else "Automatic"
            special = [choice for choice in CHOICES.items() if choice[0] == others.get(key)]
            self._offer(key, [("", label), *columns, *special])
        about = reading.get("about", {})
        self._offer("ratings", [(c, f"{c} ({about[c]})" if c in about else c) for c in headings])
        for key, offered in (("primary", "questions"), ("baseline", "bots")):
            self._offer(key, [("", "None"), *((name, name) for name in reading.get(offered, ()))])
        for number, name in enumerate(names if len(names) > 1 else ()):
            self.fields[f"use_{number}"] = forms.ChoiceField(label=name, choices=USES)

    def _offer(self, key: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[key]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    @property
    def groups(self) -> dict[str, list[forms.BoundField]]:
        keys = {
            "files": [key for key in self.fields if key.startswith("use_")],
            "columns": ["bot", "rater", "item", "second_bot", "winner"],
            "plan": ["primary", "baseline"],
            "rare": ["wide", "winner_codes", "scale", "judge_column"],
        }
        return {group: [self[key] for key in each] for group, each in keys.items()}
