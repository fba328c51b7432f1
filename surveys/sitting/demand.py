"""How many more sittings a study needs."""

from django.db.models import QuerySet

from surveys.models import Participation, Recruitment, Study, Submission, Trial
from surveys.sitting.assignment import Places
from surveys.sitting.pairs import PairPlaces
from surveys.sitting.stored import TranscriptPairPlaces, TranscriptPlaces
from surveys.sitting.waves import WavePlaces
from surveys.study_file.protocol import Protocol
from surveys.study_file.trial_kinds import CHAT, CHAT_PAIR, TRANSCRIPT, TRANSCRIPT_PAIR, TrialKind

PLACES: dict[TrialKind, type[Places]] = {
    CHAT: Places,
    CHAT_PAIR: PairPlaces,
    TRANSCRIPT: TranscriptPlaces,
    TRANSCRIPT_PAIR: TranscriptPairPlaces,
}


def places_of(study: Study, origin: str) -> Places:
    """How full the study is, by the rules of its kind of trial."""
    return (WavePlaces if study.follows_id else PLACES[study.protocol.trial_kind])(study, origin)


def sittings_allowed(protocol: Protocol, tasks: int = 0) -> int:
    """For one worker, who meets no bot, pair, transcript or task twice."""
    if not protocol.returning_workers:
        return 1
    trials = PLACES[protocol.trial_kind].most_trials(protocol)
    if protocol.tasks and tasks:
        trials = min(trials, tasks)
    return max(1, trials // protocol.dialogues_per_sitting)


def sittings_needed(study: Study, origin: str) -> int:
    """Sittings under way are still needed: they may yet be abandoned."""
    return places_of(study, origin).sittings_needed()


def submissions_of(recruitment: Recruitment) -> QuerySet[Submission]:
    return Submission.objects.filter(posting__recruitment=recruitment)


def usable(recruitment: Recruitment) -> QuerySet[Submission]:
    """The sittings that reach the report, whether paid or not."""
    counted = Trial.objects.counted().rated()
    return submissions_of(recruitment).filter(
        participation__status=Participation.Status.FINISHED,
        participation__in=counted.values("participation"),
    )


def outstanding(recruitment: Recruitment) -> int:
    if recruitment.status == Recruitment.Status.STOPPED:
        return 0
    return max(0, recruitment.wanted - usable(recruitment).count())


def unposted(study: Study, origin: str) -> int:
    """The sittings that the quotas need and nobody is recruiting for. Negative for a surplus."""
    posted = sum(map(outstanding, study.recruitments.filter(origin=origin)))
    return sittings_needed(study, origin) - posted
