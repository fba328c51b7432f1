"""What a study cost, and how much of it was run."""

from collections import Counter
from dataclasses import dataclass

from analysis.records import AWAITED
from analysis.report.data import ReportData
from analysis.report.table import count
from analysis.results.model_costs import cost_of_chats
from chatbots.words import plural
from surveys.marketplaces.money import show_cost, show_money


@dataclass(frozen=True)
class Cost:
    amount: int  # In minor units.
    currency: str
    has_fees: bool

    @property
    def shown(self) -> str:
        return show_money(self.amount, self.currency)


def cost_of(data: ReportData) -> Cost | None:
    """An export of 0.1.0 knows only what the workers who finished earned."""
    sittings = data.dataset.sittings
    has_fees = any(sitting.cost is not None for sitting in sittings)
    amount = sum((sitting.cost if has_fees else sitting.pay) or 0 for sitting in sittings)
    return Cost(amount, data.study.currency, has_fees) if amount else None


def cost_sentence(data: ReportData) -> str:
    sentences = []
    if cost := cost_of(data):
        what = "with any fees" if cost.has_fees else "before fees"
        opening = "The workers cost" if data.origin == "live" else "Real workers would have cost"
        trials = len({view.trial.id for view in data.analysed})
        noun = "rating" if data.dialogue_noun == "transcript" else "dialogue"
        noun = "pair" if trials < len(data.analysed) else noun
        if data.effects:
            trials, noun = len(data.people), "participant"
        each = show_money(round(cost.amount / max(trials, 1)), cost.currency)
        share = f", or {each} for each analysed {noun}" if trials else ""
        sentences.append(f"{opening} {cost.shown} {what}{share}.")
    if tokens := cost_of_chats(data.study, data.origin):
        sentences.append(f"The bots' tokens cost {show_cost(tokens, data.study.currency)}.")
    is_over = data.decisions and all(each.outcome != "open" for each in data.decisions)
    # Exclusions can leave a study short although every comparison ran to the last look.
    is_early = data.stopping and any(each.look < data.stopping.looks for each in data.decisions)
    if (
        is_over
        and is_early
        and (size := analysed_sizes(data).total()) < (planned := sum(quotas(data).values()))
    ):
        noun = "participant" if data.effects else "dialogue"
        sentences.append(
            f"The stopping rule ended the study early, with {count(size)} of the "
            f"{plural(planned, noun)} that it could have taken."
        )
    return " ".join(sentences)


def quotas(data: ReportData) -> dict[str, int]:
    """How many rated views of each bot the study file asks for."""
    protocol = data.study.protocol
    if not (protocol and data.is_read):
        return {bot: protocol.quota(bot) for bot in protocol.bots} if protocol else {}
    # The protocol still counts a transcript that was erased, which has no messages.
    kept = (
        d for d in data.dataset.dialogues if d.messages and d.name not in protocol.known_answers
    )
    stored = Counter(each.bot for each in kept)
    wanted = {bot: stored[bot] * protocol.raters_per_transcript for bot in protocol.bots}
    if shared := protocol.in_every_pair:
        wanted[shared] = sum(wanted.values()) - wanted[shared]
    return wanted


def analysed_sizes(data: ReportData) -> Counter[str]:
    """How much of each bot's quota is analysed."""
    if data.effects:
        return Counter(each.bot for each in data.dataset.sittings if each.id in data.people)
    return Counter(view.dialogue.bot for view in data.analysed)


def is_running(data: ReportData) -> bool:
    """Whether more ratings are still wanted, and the researcher could choose when to stop."""
    if data.study.status not in ("open", "paused"):
        return False
    if data.study.protocol and data.study.protocol.follows:
        return any(each.status in (AWAITED, "under_way") for each in data.dataset.sittings)
    have = analysed_sizes(data)
    return any(have[bot] < wanted for bot, wanted in quotas(data).items())
