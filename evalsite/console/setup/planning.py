"""How many dialogues a comparison needs, and what they cost."""

import math
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from chatbots.errors import UserError
from evalsite.console.pages import chosen_origin, cleaned, render_study, study_view
from surveys.models import Study

GOALS = {
    "difference": "A difference that matters, in points",
    "dialogues": "A number of dialogues per bot",
    "budget": "A budget",
}
VOTE_GOALS = {
    "win_rate": "A win rate to detect, such as 0.6",
    "votes": "A number of votes",
    "budget": "A budget",
}
USUAL_CORRELATION = 0.7  # A cautious guess, for a study without a pilot.
NOT_FOR_BEST = "The comparisons, the power and alpha play no part in this goal."
AIMS = {"compare": "Compare the bots", "best": "Find the best bot"}


class PlanForm(forms.Form):
    aim = forms.ChoiceField(label="Goal", choices=AIMS.items(), required=False)
    goal = forms.ChoiceField(label="Start from", choices=GOALS.items(), initial="difference")
    amount = forms.FloatField(label="Amount", initial=0.3, min_value=0, max_value=1e7)
    bots = forms.IntegerField(initial=2, min_value=2, max_value=100)
    bots_per_rater = forms.IntegerField(label="Bots per worker", initial=1, min_value=1)
    comparisons = forms.IntegerField(initial=1, min_value=1, help_text="That share the error rate.")
    looks = forms.IntegerField(
        initial=1, min_value=1, required=False, help_text="Of a stopping rule."
    )
    sd = forms.FloatField(label="SD of a rating", initial=1.2, help_text="Within one bot.")
    rater_share = forms.FloatField(
        label="Raters' share", initial=0, help_text="Of the variance, from 0 to 1."
    )
    correlation = forms.FloatField(
        initial=0, required=False, help_text="Of the answers before and after a chat."
    )
    cost_per_dialogue = forms.FloatField(required=False, help_text="Optional. Include any fees.")
    power = forms.FloatField(initial=0.8)
    alpha = forms.FloatField(initial=0.05)


class VotePlanForm(PlanForm):
    goal = forms.ChoiceField(label="Start from", choices=VOTE_GOALS.items(), initial="win_rate")
    amount = forms.FloatField(label="Amount", initial=0.6, min_value=0, max_value=1e7)
    bots_per_rater = sd = correlation = None  # type: ignore[assignment]
    votes_per_rater = forms.IntegerField(label="Votes per worker", initial=1, min_value=1)
    ties = forms.FloatField(label="Share of ties", initial=0, help_text="From 0 to 1.")
    cost_per_dialogue = forms.FloatField(
        label="Cost per vote", required=False, help_text="Optional. Include any fees."
    )
    field_order = [
        *list(PlanForm.base_fields)[:4],
        "votes_per_rater",
        "comparisons",
        "looks",
        "ties",
    ]


class TranscriptPlanForm(PlanForm):
    correlation = None  # type: ignore[assignment]
    raters_per_transcript = forms.IntegerField(initial=3, min_value=1, max_value=100)
    transcript_share = forms.FloatField(
        label="Transcripts' share", initial=0.35, help_text="Of that variance, from 0 to 1."
    )
    cost_per_dialogue = forms.FloatField(
        label="Cost per rating", required=False, help_text="Optional. Include any fees."
    )
    field_order = [*list(PlanForm.base_fields)[:9], "transcript_share", "raters_per_transcript"]


@require_GET
def plan_page(request: HttpRequest) -> HttpResponse:
    return render(
        request, "console/plan.html", {"form": PlanForm(), "notes": None, "section": "plan"}
    )


@require_GET
@study_view
def study_plan(request: HttpRequest, study: Study) -> HttpResponse:
    form, initial = _starting_point(study)
    context: dict[str, Any] = {"notes": None}
    if "measure" in request.GET:
        try:
            measured, context["notes"] = _measure(study, chosen_origin(request, study))
        except UserError as error:
            context["error"] = error
        else:
            initial |= measured
    context["form"] = form(initial=initial)
    return render_study(request, study, "console/study_plan.html", context, tab="study_plan")


def _starting_point(study: Study) -> tuple[type[PlanForm], dict[str, Any]]:
    """The study's own design, with its comparisons counted as its report will count them."""
    from analysis.readers.database import read_design  # Loads pandas.
    from analysis.records import Measure
    from analysis.results.primary import analysis_plan, count_comparisons

    protocol, design = study.protocol, read_design(study)
    bots, question = max(2, len(protocol.bots)), analysis_plan(design).question
    initial: dict[str, Any] = {
        "bots": bots,
        "bots_per_rater": min(bots, protocol.dialogues_per_sitting),
        "votes_per_rater": protocol.dialogues_per_sitting,
        "raters_per_transcript": protocol.raters_per_transcript,
        "comparisons": count_comparisons(design),
    }
    is_vote = bool(question and question.is_vote)
    if isinstance(question, Measure):
        sd = (question.max - question.min) / 4
        correlation = USUAL_CORRELATION if question.before else 0
        initial |= {"sd": sd, "amount": sd / 4, "correlation": correlation}
    elif question and not (question.is_rating or is_vote):
        initial |= {"sd": 0.5, "amount": 0.15}  # A rate's SD is at most a half.
    if rule := protocol.stopping:
        size = rule.smallest_difference
        size = round(1 / (1 + math.exp(-size)), 3) if is_vote else size
        initial |= {
            "aim": rule.goal,
            "looks": rule.looks or None,
            "power": rule.power,
            "amount": size,
        }
    return (
        VotePlanForm
        if is_vote
        else PlanForm
        if protocol.trial_kind.is_live
        else TranscriptPlanForm,
        initial,
    )


def _measure(study: Study, origin: str) -> tuple[dict[str, float], list[str]]:
    from analysis.planning import pilot as pilots  # Loads scipy.
    from analysis.readers.database import read_study
    from analysis.results.primary import analysis_plan

    dataset = read_study(study)
    question = analysis_plan(dataset.study).question
    if question and question.is_vote:
        ties = pilots.ties_from_pilot(dataset, origin)
        return {"ties": ties}, [f"The share of ties is that of the {origin} votes."]
    rating = question.name if question and question.is_numeric else None
    pilot = pilots.variances_from_pilot(dataset, rating, origin)
    names = ("sd", "rater_share", "correlation", "cost_per_dialogue")
    figures = {name: getattr(pilot, name) for name in names}
    if not study.protocol.trial_kind.is_live:
        figures["transcript_share"] = pilots.transcript_share_from_pilot(dataset, rating, origin)
    known = {name: round(figure, 3) for name, figure in figures.items() if figure is not None}
    return known, list(pilot.notes)


@require_GET
def plan_result(request: HttpRequest) -> HttpResponse:
    from analysis import planning  # Loads scipy.

    is_votes, is_stored = "ties" in request.GET, "raters_per_transcript" in request.GET
    form = VotePlanForm if is_votes else TranscriptPlanForm if is_stored else PlanForm
    fields = dict(cleaned(form(request.GET)))
    aim = fields.pop("aim") or "compare"
    name, amount = fields.pop("goal"), fields.pop("amount")
    goal = {name: round(amount) if name in ("dialogues", "votes") else amount}
    own = {key: fields.pop(key) for key in form.base_fields.keys() - PlanForm.base_fields.keys()}
    design = planning.Design(**{key: value for key, value in fields.items() if value is not None})
    if is_votes:
        result = planning.PLANNERS[aim]["votes"](planning.VoteDesign(design, **own), **goal)
    else:
        planner = planning.PLANNERS[aim]["transcripts" if is_stored else "dialogues"]
        result = planner(design, **own, **goal)
    context: dict[str, Any] = {
        "plan": None if is_stored else result,
        "sentences": result.describe(),
    }
    if aim == "best":
        context = {"best": result, "sentences": [*context["sentences"], NOT_FOR_BEST]}
    return render(request, "console/_plan_result.html", context)
