"""Which of a sitting's partners the worker liked best. The stored value is that bot's name."""

from typing import Any, Literal

from django import forms
from django.utils.translation import gettext as _

from surveys.study_file.questions.base import BaseQuestion, ColumnName, Subject
from surveys.study_file.questions.fields import Options, one_of
from surveys.study_file.section import Line

NO_PREFERENCE = -1


class Preference(BaseQuestion):
    value_kind = "special"

    type: Literal["preference"] = "preference"
    name: ColumnName = "preference"
    text: Line = "Which partner would you rather talk to again?"
    about: Literal["sitting"] = "sitting"

    def form_field(self, subject: Subject) -> forms.Field:
        orders = range(len(subject.partners))
        partners = [(order, _("Partner %(number)s") % {"number": order + 1}) for order in orders]
        return one_of([*partners, (NO_PREFERENCE, _("No preference"))], Options("preference"))

    def stored_value(self, cleaned: Any, subject: Subject) -> str:
        return "" if cleaned == NO_PREFERENCE else subject.partners[cleaned]
