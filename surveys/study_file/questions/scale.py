"""A row of numbered points."""

from typing import Literal, Self

from django import forms
from pydantic import model_validator

from surveys.study_file.language import translated
from surveys.study_file.questions.base import AboutAnything, ButtonQuestion, Subject
from surveys.study_file.questions.fields import Options, one_of
from surveys.study_file.questions.numeric import NumericQuestion


class Scale(NumericQuestion, ButtonQuestion):
    type: Literal["scale"] = "scale"
    about: AboutAnything = "partner"
    min: int = 1
    max: int = 5

    @property
    def choices(self) -> list[tuple[int, str]]:
        points = range(self.min, self.max + 1)
        return [(point, translated(self.labels.get(point, ""))) for point in points]

    @property
    def grid(self) -> list[tuple[int, str]] | None:
        """Neighbours with the same value here are drawn as one grid, under these headings."""
        return self.choices if self.about == "worker" and not self.reason else None

    def form_field(self, subject: Subject) -> forms.Field:
        return one_of(self.choices, Options("scale", "surveys/widgets/scale_label.html"))

    def buttons(self) -> dict[str, object]:
        return {**super().buttons(), "numbered": True}

    @model_validator(mode="after")
    def _fits_a_row(self) -> Self:
        if self.max - self.min > 10:
            raise ValueError('a scale has at most 11 points; for more, use type = "slider"')
        return self
