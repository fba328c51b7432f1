"""How large a study has to be, what it costs, and what a budget can detect."""

from analysis.planning.best import BestPlan, plan_best, plan_best_transcripts, plan_best_votes
from analysis.planning.description import describe_plan
from analysis.planning.dialogues import Design, Plan, plan
from analysis.planning.transcripts import TranscriptPlan, plan_transcripts
from analysis.planning.votes import VoteDesign, VotePlan, plan_votes

__all__ = [
    "BestPlan",
    "Design",
    "Plan",
    "TranscriptPlan",
    "VoteDesign",
    "VotePlan",
    "describe_plan",
    "plan",
    "plan_best",
    "plan_best_transcripts",
    "plan_best_votes",
    "plan_transcripts",
    "plan_votes",
]
