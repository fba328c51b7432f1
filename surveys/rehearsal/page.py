"""A worker's page, read as a person would read it, and filled in at random."""

import random
from collections.abc import Sequence
from typing import Any

from bs4 import BeautifulSoup

from surveys.rehearsal.planting import planted_answer
from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import Choice


class Page:
    def __init__(self, html: str) -> None:
        self.soup = BeautifulSoup(html, "html.parser")
        self.step = self._attribute("input[name=step]", "value")
        self.socket_path = self._attribute("[data-socket]", "data-socket")
        self.hand_back_link = self._attribute("a#hand-back", "href")
        self.hand_back_action = self._attribute("form#hand-back", "action")

    @property
    def persona(self) -> list[str]:
        return [
            fact.get_text() for fact in self.soup.select(".persona:not(.task) li, .scenario li")
        ]

    @property
    def hand_back_fields(self) -> dict[str, str]:
        fields = self.soup.select("#hand-back input")
        return {str(field["name"]): str(field["value"]) for field in fields}

    def text(self, selector: str) -> str:
        found = self.soup.select_one(selector)
        return found.get_text(" ", strip=True) if found else ""

    def fill_in(
        self, protocol: Protocol, rng: random.Random, effects: Sequence[float] = ()
    ) -> dict[str, Any]:
        """Consent, pass the checks, and answer all else at random, around the bots' `effects`."""
        fields: dict[str, Any] = {"step": self.step}
        if self.soup.select_one("[name=consent]"):
            fields["consent"] = "yes"
        checks = {"comprehension": protocol.comprehension_check, **protocol.named_attention_checks}
        questions = {question.name: question for question in protocol.questions}
        questions |= {name: check.as_question(name) for name, check in checks.items() if check}
        for fieldset in self.soup.select("[data-question]"):
            name = str(fieldset.select("[name]")[0]["name"])
            options = fieldset.select("[type=radio], [type=checkbox], option")
            offered = [str(option["value"]) for option in options if option.get("value")]
            offered += [str(each["data-reply"]) for each in fieldset.select("[data-reply]")]
            question = questions[str(fieldset["data-question"])]
            fields[name] = question.simulate(offered, rng)
            column = int(name.startswith("b") and "-" in name)  # By the prefix of B's fields.
            planted = (
                None if question.name in checks else planted_answer(question, effects, column, rng)
            )
            if planted is not None:
                fields[name] = str(
                    question.options.index(planted) if isinstance(question, Choice) else planted
                )
        return fields

    def _attribute(self, selector: str, name: str) -> str:
        found = self.soup.select_one(selector)
        return str(found[name]) if found else ""
