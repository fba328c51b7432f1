"""Erasing what a study holds about one person, when they ask. The ledger keeps its totals."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db import connection, transaction
from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Replace

from chatbots.errors import UserError
from surveys.database import copies_from_upgrades
from surveys.lib.seen import UNSEEN, Facts, Seen
from surveys.models import (
    Action,
    Answer,
    Breaker,
    Dialogue,
    Flag,
    Judgement,
    LedgerEntry,
    Message,
    Origin,
    Participation,
    ReplyJob,
    Seat,
    Showing,
    Study,
    StudyTask,
    Submission,
    Tally,
    Trial,
)
from surveys.models.study import author_pseudonyms
from surveys.payments.standing import Stage, submissions
from surveys.sitting.leaving import leave
from surveys.studies.kept_reports import forget_reports, forget_uploads, kept_uploads
from surveys.studies.lifecycle import related_studies
from surveys.studies.materials import task_name

WITHDRAWN = Participation.Status.WITHDRAWN
REASON = "withdrawn"
ERASED = "(erased)"
# For an order that has yet to be sent. Prolific wants 100 characters in a rejection.
ERASED_MESSAGE = (
    "The researcher's message was erased, together with the rest of this participant's data, "
    "at the participant's request."
)


@dataclass(frozen=True)
class Person:
    """Someone in all of a study's waves and versions. Each version has its own pseudonyms."""

    study: Study
    rater: str

    @cached_property
    def versions(self) -> list[Study]:
        return related_studies(self.study)

    @cached_property
    def ids(self) -> set[tuple[str, str]]:
        """Their way in and their platform id, from whichever version still holds it."""
        known = {(source, worker) for _, source, worker, _ in _people(self.versions)}
        return {each for each in known if self.study.pseudonym(*each) == self.rater}

    @cached_property
    def raters(self) -> set[str]:
        return {self.rater} | {
            version.pseudonym(*each) for version in self.versions for each in self.ids
        }

    @cached_property
    def names(self) -> set[str]:
        """How stored transcripts spell their pseudonyms and their platform id."""
        own = {name.casefold() for name in (*self.raters, *(worker for _, worker in self.ids))}
        own |= author_pseudonyms(own)
        return {name for name, pseudonym in _authors(Study.objects.all()) if pseudonym in own}

    @property
    def sittings(self) -> QuerySet[Participation]:
        return Participation.objects.filter(study__in=self.versions, rater__in=self.raters)

    @property
    def submissions(self) -> QuerySet[Submission]:
        return _submissions(self.versions).filter(rater__in=self.raters)

    @property
    def dialogues(self) -> QuerySet[Dialogue]:
        """Those in which they spoke, with the copies that studies hold as stored transcripts."""
        named = Q(author__in=self.names, dialogue__study__in=self.versions)
        # A pseudonym of ours means one person anywhere. A name from a log may not.
        if self.sittings.exists():
            named |= Q(author__in=self.raters)
        # So does the one that an export of this study gave to such a name.
        logged = [self.rater, *(worker for _, worker in self.ids)]
        exported = {each.author_pseudonym(name) for each in self.versions for name in logged}
        named |= Q(author__in=exported - self.raters)
        authored = Seat.objects.filter(named)
        spoken = Q(pk__in=self.sittings.values("seats__dialogue"))
        return Dialogue.objects.filter(spoken | Q(pk__in=authored.values("dialogue")))

    @property
    def ratings(self) -> QuerySet[Trial]:
        return Trial.objects.filter(participation__in=self.sittings).rated()

    @property
    def is_unpaid(self) -> bool:
        """Whether money may still be due, which cannot be sent once their id is gone."""
        theirs = self.submissions
        waiting = Q(stage__in=[Stage.REVIEW, Stage.OWED, Stage.PAYING], posting__reward__gt=0)
        open_entries = (*LedgerEntry.UNFINISHED, LedgerEntry.Status.LISTED)
        return theirs.filter(entries__status__in=open_entries).exists() or any(
            submissions(version, origin).filter(waiting, pk__in=theirs).exists()
            for version in self.versions
            for origin in Origin.values
        )

    @property
    def facts(self) -> Facts:
        return {
            "the number of dialogues": self.dialogues.count(),
            "their pay": "due" if self.is_unpaid else "settled",
        }

    def reach(self) -> str:
        """Which other studies an erasure covers, and which hold the id but are left alone."""
        theirs = self.sittings.exclude(study=self.study)
        sentences = []
        if names := sorted(set(theirs.values_list("study__name", flat=True))):
            sentences.append(f"This covers their part in {', '.join(names)} too.")
        copies = self.dialogues.exclude(study__in=self.versions)
        if names := sorted(set(copies.values_list("study__name", flat=True))):
            sentences.append(f"This covers the copies of their chats in {', '.join(names)} too.")
        others = Participation.objects.exclude(study__in=self.versions)
        same = Q(rater=self.rater) | Q(worker_id=self.rater)  # If a transcript gave the name.
        for source, worker in self.ids:
            same |= Q(source=source, worker_id=worker)
        if names := sorted(set(others.filter(same).values_list("study__name", flat=True))):
            sentences.append(f"They also took part in {', '.join(names)}; erase them there.")
        left = Seat.objects.filter(author__in=self.names).exclude(dialogue__in=self.dialogues)
        if names := sorted(set(left.values_list("dialogue__study__name", flat=True))):
            sentences.append(f"Transcripts in {', '.join(names)} name them too; erase them there.")
        if self.submissions.filter(blocked=True).exists():
            sentences.append("They stay blocked, since their pseudonym is kept.")
        if kept_uploads():
            sentences.append("All files uploaded for a report are deleted, as any may quote them.")
        for copy in copies_from_upgrades():
            sentences.append(f"{copy}, a copy from before an upgrade, is left as it is; delete it.")
        return " ".join(sentences)


def find_person(study: Study, name: str) -> Person:
    """By platform id, pseudonym or completion code, in any wave or version of the study."""
    name, versions = name.replace("\0", "").strip().casefold(), related_studies(study)
    coded = set(_submissions(versions).filter(code__iexact=name).values_list("rater", flat=True))
    people: dict[tuple[str, str], Person] = {}
    for version, source, worker, rater in _people(versions):
        if name and (name in (worker.casefold(), rater) or rater in coded):
            # An erased id no longer gives the pseudonym, which is then all that we have.
            has_id = version.pseudonym(source, worker) == rater
            named = study if study.pseudonym_key == version.pseudonym_key else version
            people.setdefault((source, worker) if has_id else ("", rater), Person(named, rater))
    if name and not people:
        own = author_pseudonyms([name])
        for author, pseudonym in _authors(versions):
            if pseudonym in own:
                # Their own name finds more than a pseudonym does, whichever side holds it.
                people = {("", name): Person(study, name if author == pseudonym else author)}
    if not people:
        raise UserError(
            f"The study {study.name!r} holds nobody with that platform id, pseudonym or "
            "completion code. If they were erased before, only their pseudonym finds them."
        )
    if len(raters := {person.rater for person in people.values()}) > 1:
        raise UserError(f"That fits several people. Name one of {', '.join(sorted(raters))}.")
    return next(iter(people.values()))


def is_erased(dialogue: Dialogue) -> bool:
    if dialogue.is_stored:
        return dialogue.reason == REASON
    withdrawn = Trial.objects.showing(dialogue).filter(excluded_reason=REASON)
    return not dialogue.messages.all() and withdrawn.exists()


def erase(person: Person, actor: str, seen: Seen = UNSEEN) -> None:
    with transaction.atomic():
        holders = {*person.versions, *(each.study for each in person.dialogues)}
        for study in sorted(holders, key=lambda study: study.pk):
            study.lock()
        seen.check(person.rater, person.facts)
        _erase_id_from_problems(person)
        for sitting in person.sittings:
            _withdraw(sitting)
            text = f"erased {sitting.rater} at their request"
            Action.objects.create(
                study=sitting.study, origin=sitting.origin, actor=actor, text=text
            )
        _erase_remarks(person)
        _erase_words(person)
        person.submissions.update(worker_id="", address_key="")
    for study in holders:
        forget_reports(study)
    forget_uploads()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The log holds the old pages.


def _submissions(studies: list[Study]) -> QuerySet[Submission]:
    return Submission.objects.filter(posting__recruitment__study__in=studies)


def _authors(studies: Iterable[Study]) -> Iterator[tuple[str, str]]:
    """Each name that the studies' transcripts give, and what their exports make of it."""
    for study in studies:
        if study.transcripts_hash:
            seats = Seat.objects.filter(dialogue__study=study).exclude(author="").order_by()
            for name in seats.values_list("author", flat=True).distinct():
                yield name, study.author_pseudonym(name)


def _people(studies: list[Study]) -> list[tuple[Study, str, str, str]]:
    """Everyone's study, way in, platform id and pseudonym, whether or not they ever arrived."""
    return [
        (study, *row)
        for study in studies
        for rows in (
            study.participations.values_list("source", "worker_id", "rater"),
            _submissions([study]).values_list("posting__recruitment__via", "worker_id", "rater"),
        )
        for row in rows
    ]


def _withdraw(sitting: Participation) -> None:
    if sitting.is_active:
        leave(sitting, WITHDRAWN, REASON)
    elif sitting.status != WITHDRAWN:
        sitting.move(WITHDRAWN, reason=REASON)
    sitting.worker_id, sitting.session_id, sitting.arrival = f"erased-{sitting.pk}", "", {}
    sitting.save(update_fields=["worker_id", "session_id", "arrival"])


def _erase_words(person: Person) -> None:
    """Whole dialogues go, since a partner's replies and ratings repeat what was said to them."""
    dialogues = person.dialogues
    _trials_of(person).update(excluded_reason=REASON)
    Answer.objects.filter(participation__in=person.sittings).delete()
    Answer.objects.filter(trial__showings__seat__dialogue__in=dialogues).delete()
    Answer.objects.filter(seat__dialogue__in=dialogues).delete()
    Judgement.objects.about(dialogues).delete()
    Message.objects.filter(dialogue__in=dialogues).delete()
    ReplyJob.objects.filter(dialogue__in=dialogues).update(errors=[], chosen=None)
    Breaker.objects.filter(job__dialogue__in=dialogues).exclude(error="").update(error=ERASED)
    Flag.objects.filter(participation__in=person.sittings).delete()
    stored = dialogues.filter(status=Dialogue.Status.STORED)
    stored.update(reason=REASON, expected="", source_ids={})
    Tally.objects.filter(study__dialogues__in=stored).delete()  # They need no raters now.
    _erase_items(stored)
    Seat.objects.filter(dialogue__in=stored).update(author="", persona=[])


def _erase_items(erased: QuerySet[Dialogue]) -> None:
    """A log's item can be the prompt that they wrote. It stays if another's transcript has it."""
    for dialogue in erased.exclude(item=""):
        on_item = Dialogue.objects.filter(study=dialogue.study_id, item=dialogue.item)
        if not on_item.exclude(reason=REASON).exists():
            named_after = Q(name__startswith=task_name(dialogue.item), dialogues__in=on_item)
            for task in StudyTask.objects.filter(named_after):
                StudyTask.objects.filter(pk=task.pk).update(name=f"erased-{task.pk}")
            on_item.update(item=f"erased-{dialogue.pk}")


def _trials_of(person: Person) -> QuerySet[Trial]:
    """Their own, and those in which others rated what they said."""
    shown = Showing.objects.filter(seat__dialogue__in=person.dialogues).values("trial")
    return Trial.objects.filter(Q(participation__in=person.sittings) | Q(pk__in=shown))


def _erase_remarks(person: Person) -> None:
    """What researchers wrote about them can quote or name them."""
    entries = LedgerEntry.objects.filter(submission__in=person.submissions)
    entries.exclude(status__in=LedgerEntry.UNFINISHED).update(message="")
    entries.exclude(message="").update(message=ERASED_MESSAGE)
    entries.update(note="")
    Action.objects.filter(submission__in=person.submissions).update(text=ERASED)
    # An exclusion is filed under the partner's submission, or under none after a preview.
    for trial in _trials_of(person):
        opening, actions = f"excluded {trial.subject()}: ", trial.participation.study.actions
        actions.filter(text__startswith=opening).update(text=opening + ERASED)


def _erase_id_from_problems(person: Person) -> None:
    """A marketplace's refusal can repeat the id that it was sent."""
    for version in person.versions:
        for source, worker in person.ids:
            version.recruitments.filter(via=source).update(
                problem=Replace("problem", Value(worker), Value(ERASED), output_field=TextField())
            )
