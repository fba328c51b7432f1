"""How large a study has to be, what it costs, and what a budget can detect."""

from collections.abc import Callable
from typing import Any

from analysis.planning.best import plan_best, plan_best_transcripts, plan_best_votes
from analysis.planning.dialogues import Design, plan
from analysis.planning.transcripts import plan_transcripts
from analysis.planning.votes import VoteDesign, plan_votes

__all__ = ["Design", "VoteDesign", "plan", "plan_best", "plan_transcripts", "plan_votes"]

# By the study's goal and by what it counts. Each gives a plan with `figures` and `describe`.
PLANNERS: dict[str, dict[str, Callable[..., Any]]] = {
    "compare": {"dialogues": plan, "transcripts": plan_transcripts, "votes": plan_votes},
    "best": {
        "dialogues": plan_best,
        "transcripts": plan_best_transcripts,
        "votes": plan_best_votes,
    },
}
