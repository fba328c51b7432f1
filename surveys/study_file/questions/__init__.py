"""The questions that a study can ask. Each type has a module here, and a line in `table.py`."""

from surveys.study_file.questions.base import BaseQuestion, ButtonQuestion, Subject
from surveys.study_file.questions.checklist import Checklist
from surveys.study_file.questions.checks import Check, ComprehensionCheck
from surveys.study_file.questions.choice import Choice
from surveys.study_file.questions.numeric import NumericQuestion
from surveys.study_file.questions.table import QUESTION_TYPES, Question
from surveys.study_file.questions.vote import Vote

__all__ = [
    "QUESTION_TYPES",
    "BaseQuestion",
    "ButtonQuestion",
    "Check",
    "Checklist",
    "Choice",
    "ComprehensionCheck",
    "NumericQuestion",
    "Question",
    "Subject",
    "Vote",
]
