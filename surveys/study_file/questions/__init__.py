"""The questions that a study can ask. Each type has a module here, and a line in `table.py`."""

from surveys.study_file.questions.base import RESERVED_NAMES, BaseQuestion, ButtonQuestion, Subject
from surveys.study_file.questions.checklist import Checklist
from surveys.study_file.questions.checks import Check, ComprehensionCheck
from surveys.study_file.questions.choice import Choice
from surveys.study_file.questions.form import Given, QuestionForm
from surveys.study_file.questions.numeric import NumericQuestion
from surveys.study_file.questions.persona_guess import PersonaGuess
from surveys.study_file.questions.preference import Preference
from surveys.study_file.questions.rewrite import Rewrite
from surveys.study_file.questions.scale import Scale
from surveys.study_file.questions.slider import Slider
from surveys.study_file.questions.span import Span
from surveys.study_file.questions.table import QUESTION_TYPES, Question
from surveys.study_file.questions.text import Text
from surveys.study_file.questions.vote import Vote

__all__ = [
    "QUESTION_TYPES",
    "RESERVED_NAMES",
    "BaseQuestion",
    "ButtonQuestion",
    "Check",
    "Checklist",
    "Choice",
    "ComprehensionCheck",
    "Given",
    "NumericQuestion",
    "PersonaGuess",
    "Preference",
    "Question",
    "QuestionForm",
    "Rewrite",
    "Scale",
    "Slider",
    "Span",
    "Subject",
    "Text",
    "Vote",
]
