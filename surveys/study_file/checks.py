"""Whether the parts of a study file agree with each other. Nothing here changes the study."""

from collections import Counter

from surveys.study_file.effects import check_effects
from surveys.study_file.known_answers import check_known_answers
from surveys.study_file.partners import HumanSpec
from surveys.study_file.prices import check_model_budget
from surveys.study_file.protocol import Protocol

TRANSCRIPT_KEYS = ("bot_column", "item_column", "known_answers")
ONE_CHAT_QUESTIONS = {
    "persona_guess": "the persona guess needs a chat with one partner; remove it",
    "preference": 'a preference compares chats with one partner each; use type = "vote" and '
    "side_by_side = true",
}


def check_protocol(protocol: Protocol) -> None:
    """Raises a ValueError that names the first fault and its cure."""
    _check_trial_keys(protocol)
    _check_questions(protocol)
    check_known_answers(protocol.known_answers, protocol.questions)
    check_effects(protocol)
    protocol.analysis.check_primary(protocol.questions, protocol.outcomes)
    protocol.analysis.check_subgroups(_subgroup_names(protocol))
    if protocol.bots:  # A file of transcripts has yet to name them otherwise.
        _check_bot_names(protocol)
        _check_arms(protocol)
        _check_stopping(protocol)
    _check_self_assessment(protocol)
    check_model_budget(protocol)


def _check_trial_keys(protocol: Protocol) -> None:
    """Refuse keys that do not fit the kind of trial, where they would otherwise be ignored."""
    kinds = {partner.kind for partner in protocol.bots.values()}
    (_check_chatting if protocol.trial_kind.is_live else _check_reading)(protocol, kinds)
    if protocol.trial_kind.has_partner:
        return
    for question in protocol.questions:
        if question.type in ONE_CHAT_QUESTIONS:
            raise ValueError(ONE_CHAT_QUESTIONS[question.type])
    if protocol.self_assessment.ask_when_unsure:
        raise ValueError("self_assessment.ask_when_unsure needs a chat with one partner; remove it")


def _check_reading(protocol: Protocol, kinds: set[str]) -> None:
    if kinds - {"stored"}:
        raise ValueError("with transcripts, workers only read; remove either bots or transcripts")
    if protocol.tasks or protocol.has_personas:
        key = "tasks" if protocol.tasks else "personas"
        raise ValueError(f"transcripts bring their own {key}; remove the key {key}")
    if protocol.quotas:
        raise ValueError("with transcripts, raters_per_transcript sets the quota; remove quotas")
    if turn_votes := protocol.questions_about("turn"):
        raise ValueError(
            f"{turn_votes[0].name} is asked after each turn, but two transcripts need not share "
            'their turns; remove about = "turn"'
        )


def _check_chatting(protocol: Protocol, kinds: set[str]) -> None:
    if not kinds:
        raise ValueError("bots: is missing; add it, or give a file of transcripts")
    for key in TRANSCRIPT_KEYS:
        if getattr(protocol, key):
            raise ValueError(f"{key} is about a file of transcripts; add one, or remove {key}")
    if "stored" in kinds:
        raise ValueError('a bot of the kind "stored" cannot chat; choose another kind')
    if (about_steps := protocol.questions_about("step")) and not protocol.chat.steps:
        raise ValueError(
            f"{about_steps[0].name} is about steps, which a worker who chats does not see; "
            "set chat.steps = true"
        )
    if protocol.trial_kind.is_pair and kinds & {"human", "wizard"}:
        raise ValueError("side_by_side compares two bots; remove the human arm or the wizard")
    if protocol.tasks and "human" in kinds:
        raise ValueError("a task is for a chat with a bot; remove either tasks or the human arm")
    if protocol.tasks and "wizard" in kinds:
        raise ValueError("a wizard's scenario brings its own task; remove tasks")
    if protocol.in_every_pair in protocol.quotas:
        raise ValueError(
            "the baseline is in every pair, so its quota follows; remove it from quotas"
        )


def _check_bot_names(protocol: Protocol) -> None:
    named = [("quotas", bot) for bot in protocol.quotas]
    named += (
        [("analysis.baseline", protocol.analysis.baseline)] if protocol.analysis.baseline else []
    )
    for contrast in protocol.contrasts:
        named += [("contrasts", bot) for bot in (*contrast.first, *contrast.second)]
        if set(contrast.first) & set(contrast.second):
            raise ValueError(f"contrast {contrast.name!r} has a bot on both sides; remove one")
    for key, bot in named:
        if bot not in protocol.bots:
            raise ValueError(f"{key} names {bot!r}; use one of {', '.join(protocol.bots)}")


def _check_questions(protocol: Protocol) -> None:
    names = [*(question.name for question in protocol.questions), *protocol.named_attention_checks]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"two questions are called {name!r}; rename one")
    types = Counter(question.type for question in protocol.questions)
    if types["persona_guess"] > 1:
        raise ValueError("the persona guess is asked twice; remove one")
    if types["persona_guess"] and not protocol.has_personas:
        raise ValueError('the persona guess needs personas; set personas = "builtin"')
    if types["preference"] and protocol.dialogues_per_sitting < 2:
        raise ValueError("a preference needs two partners; set dialogues_per_sitting = 2")
    for question in protocol.questions:
        if question.about in ("trial", "turn") and not protocol.trial_kind.is_pair:
            raise ValueError(
                f"{question.name} is about two dialogues at once; set side_by_side = true"
            )
    if not protocol.trial_kind.is_live and all(
        q.about in ("worker", "sitting") for q in protocol.questions
    ):
        raise ValueError('no question is about the transcripts; add one without the key "about"')


def _check_stopping(protocol: Protocol) -> None:
    if protocol.stopping is None:
        return
    primary = protocol.primary_question
    if primary is None:
        raise ValueError("[stopping] needs a question to watch; set `primary` under [analysis]")
    if len(protocol.bots) < 2:
        raise ValueError("[stopping] compares bots; add a second one")
    is_race = protocol.stopping.goal == "best"
    if is_race and protocol.trial_kind.has_partner and protocol.dialogues_per_sitting > 2:
        raise ValueError(
            'with goal = "best" only two bots may be left, and no worker meets a bot twice; '
            "set dialogues_per_sitting to 1 or 2"
        )
    if is_race and protocol.in_every_pair:
        raise ValueError(
            'with goal = "best" any bot can be dropped, but side by side a baseline is in every '
            "pair; remove analysis.baseline"
        )
    protocol.stopping.check_fit(primary, min(map(protocol.quota, protocol.bots)))


def _subgroup_names(protocol: Protocol) -> list[str]:
    asked = [question.name for question in protocol.questions_asked("before")]
    has_tasks = protocol.tasks or protocol.transcripts
    return [*asked, *protocol.recruiting.keep_parameters, *(["task"] if has_tasks else [])]


def _check_self_assessment(protocol: Protocol) -> None:
    if protocol.has_wizard and protocol.has_personas:
        raise ValueError('a wizard\'s scenario takes the place of personas; set personas = "none"')
    if protocol.has_wizard and protocol.chat.first_speaker != "human":
        raise ValueError(
            'a wizard only answers; set chat.first_speaker = "human", and use no human arm'
        )
    asking = protocol.self_assessment
    if asking.ask_when_unsure and not asking.most_prompts(protocol.chat.max_turns):
        raise ValueError(
            f"self_assessment.max_ask_rate allows no question in {protocol.chat.max_turns} turns; "
            "raise it"
        )


def _check_arms(protocol: Protocol) -> None:
    if len(protocol.bots) < protocol.trial_kind.shows:
        raise ValueError("side_by_side compares two bots, but there is only one; add another")
    if protocol.trial_kind.has_partner and protocol.dialogues_per_sitting > len(protocol.bots):
        raise ValueError(
            f"dialogues_per_sitting is {protocol.dialogues_per_sitting}, but nobody meets a bot "
            f"twice; lower it to {len(protocol.bots)} or add bots"
        )
    human_arms = sum(isinstance(partner, HumanSpec) for partner in protocol.bots.values())
    if human_arms > 1:
        raise ValueError("bots has several human arms; keep one")
    if human_arms and human_arms + len(protocol.control_arms) == len(protocol.bots):
        raise ValueError("add a bot to bots, for workers who find no partner")
    reranking = [name for name, bot in protocol.bots.items() if getattr(bot, "rerank", None)]
    if reranking and not protocol.has_personas:
        raise ValueError(
            f'{reranking[0]} re-ranks by the worker\'s persona; set personas = "builtin"'
        )
