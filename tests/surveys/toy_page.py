"""A kind of page in one module, as the development page describes it."""

from surveys.sitting.pages.base import Part, QuestionPage
from surveys.study_file.questions import Choice


class Mood(QuestionPage):
    name = "mood"
    part = Part.START
    template = "surveys/screening.html"

    def questions(self):
        return [Choice(name="mood", text="How do you feel now?", options=("Calm", "Cross"))]
