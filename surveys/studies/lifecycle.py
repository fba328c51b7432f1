"""Creating, finding, changing and closing studies."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from pydantic_core import to_json

from chatbots.errors import UserError
from chatbots.networks.weights import weights_hash
from surveys.database import describe_database, prepare_database
from surveys.lib.seen import UNSEEN, Facts, Seen
from surveys.models import Arm, Origin, Recruitment, StoredScenario, Study
from surveys.models.study import new_key
from surveys.models.weights import keep_weights
from surveys.recruiting.offer import advice_on_places
from surveys.recruiting.posting import has_live_postings
from surveys.studies.attachments import attachments_of, keep_attachments
from surveys.studies.copies import Copies
from surveys.studies.earlier_reading import with_own_copies
from surveys.studies.materials import Materials, remembering_reader
from surveys.study_file.consent import default_consent, has_default_consent, judge_advice
from surveys.study_file.placeholders import check_placeholders
from surveys.study_file.protocol import Protocol
from surveys.study_file.reading import StudyFile, parse_protocol
from surveys.study_file.renaming import with_name

# None of these changes what a worker experiences, apart from their pay.
CHANGEABLE_WHEN_FROZEN = {
    "dialogues_per_bot",
    "quotas",
    "raters_per_transcript",
    "pay",
    "recruiting",
    "judge",
}
WHOLE_FILE = "the saved file"


@dataclass(frozen=True)
class Saved:
    study: Study
    notes: list[str]  # What else the change did, and what it leaves for the researcher to do.


def get_study(name: str) -> Study:
    if study := Study.objects.filter(name=name.lower()).first():
        return study
    close = difflib.get_close_matches(name, Study.objects.values_list("name", flat=True), n=1)
    cure = f"Did you mean {close[0]}?" if close else "Make one with `study create`."
    raise UserError(f"There is no study {name!r} in {describe_database()}. {cure}")


def stored_study(name: str) -> Study:
    """For a study file's `follows`, which may be read before anything else needs the database."""
    prepare_database()
    return get_study(name)


def is_replaced(study: Study) -> bool:
    return study.name.endswith(f"-replaced-{study.pk}")


def versions_of(study: Study) -> list[Study]:
    """The study first, and then those that it replaced or that took its place."""
    name = _first_name(study)
    others = Study.objects.filter(name__startswith=name).exclude(pk=study.pk).order_by("-pk")
    return [study, *(each for each in others if _first_name(each) == name)]


def related_studies(study: Study) -> list[Study]:
    """The study first, and then all its waves and versions, which may hold the same people."""
    found = [study]
    for each in found:
        found += [it for it in dict.fromkeys([*versions_of(each), *each.waves]) if it not in found]
    return found


def file_text(study: Study) -> str:
    """The study file. In version 0.1.0, a clone or a replaced study kept the old name in it."""
    return with_name(study.source, study.name)


def file_facts(study: Study) -> Facts:
    """What someone who edits or copies the study file takes it to be."""
    settings = study.protocol.model_dump(mode="json")
    return {
        **{key: json.dumps(value, ensure_ascii=False) for key, value in settings.items()},
        # Other attached files make another version, even if the text stays the same.
        WHOLE_FILE: hashlib.sha256(f"{study.pk} {study.source}".encode()).hexdigest(),
    }


def status_facts(study: Study) -> Facts:
    return {"its status": study.status, "its version": study.pk}


def has_gone_live(study: Study) -> bool:
    """Whether real workers have entered or may be on their way, which freezes the protocol."""
    return study.is_frozen or has_live_postings(study)


def create_study(file: StudyFile, *, replace: bool = False) -> Study:
    return save_study(file, replace=replace).study


def save_study(file: StudyFile, *, replace: bool = False, seen: Seen = UNSEEN) -> Saved:
    """Store a study. With `replace`, it takes the place of the study of the same name.

    If only quotas, pay, prices, recruiting or the judge differ, that study is changed in place.
    Otherwise it must not have gone live. It is then closed and kept under another name with its
    pilot data, and the new version takes over its status.
    """
    hashes = {name: keep_weights(folder) for name, folder in file.weights.items()}
    # Many transcripts take seconds to read, so that is done before workers have to wait for us.
    materials, copies_of = Materials.of_file(file), remembering_reader()
    present = Study.objects.filter(name=file.protocol.name).first()
    read = copies_of(present) if present and replace else None
    ready = None
    if not present or (read and _changes(present, read, file, materials)):
        ready = _copies(file, materials, present, read)
    with transaction.atomic():
        for scenario in file.scenarios:
            StoredScenario.keep(scenario)
        old = _lock_by_name(file.protocol.name)
        if old and not replace:
            raise UserError(
                f"The study {old.name!r} exists already. Choose another name, or replace it."
            )
        own = copies_of(old) if old else None
        if old and own:
            seen.check("The study file", file_facts(old))
            if change := _as_change_in_place(old, own, file, materials):
                return _change_in_place(old, *change)
        check_placeholders(file.protocol)
        status = old.status if old else Study.Status.OPEN
        if ready is None or own is not read:  # An erasure or another save came in between.
            ready = _copies(file, materials, old, own)
        notes = _retire(old) if old else []
        if erased := [each.id for each in ready.transcripts if not each.turns]:
            notes.append(f"These transcripts were erased, and stay out: {', '.join(erased)}.")
        study = _store(file.text, file.protocol, ready, hashes, status, _followed(file))
        keep_attachments(study, file.attachments)
        return Saved(study, notes)


def _changes(study: Study, own: Materials, file: StudyFile, new: Materials) -> list[str]:
    """The keys whose change makes a new version."""
    return sorted({*_protocol_changes(study, file), *own.changes_in(new, file.protocol)})


def _copies(file: StudyFile, new: Materials, old: Study | None, own: Materials | None) -> Copies:
    if old and own and old.protocol.transcripts == file.protocol.transcripts:
        new = new.without_erased(own)
    return Copies(new, file.protocol.seed)


def needs_new_version(study: Study, file: StudyFile) -> bool:
    """Whether the file changes what workers experience. Raises if it is too late for that."""
    return not _as_change_in_place(study, Materials.of_study(study), file, Materials.of_file(file))


def _as_change_in_place(
    study: Study, own: Materials, file: StudyFile, materials: Materials
) -> tuple[StudyFile, list[str]] | None:
    """The file as the study takes it, with notes, or None if it makes a new version."""
    is_live = has_gone_live(study)
    file, materials, notes = with_own_copies(study, own, file, materials, is_live)
    changed = _changes(study, own, file, materials)
    if changed and is_live:
        raise UserError(
            f"{study.name!r} has gone live, so its protocol is frozen, but the file changes "
            f"{', '.join(changed)}. Undo that, or change `name` to save it as a new study."
        )
    if not changed and study.last_look(Origin.LIVE):
        old, new = study.protocol, file.protocol
        if any(new.quota(bot) != old.quota(bot) for bot in old.bots):
            raise UserError(
                f"The stopping rule of {study.name!r} has taken a look, and its error rates hold "
                "only for the quotas that it began with. Leave them as they were."
            )
    return None if changed else (file, notes)


def clone_study(study: Study, name: str, seen: Seen = UNSEEN) -> Study:
    """A new study with the same protocol, materials and weights, and nothing from workers."""
    copies_of = remembering_reader()
    ready = Copies(read := copies_of(study), study.protocol.seed)
    with transaction.atomic():
        study = study.lock()
        seen.check("The study file", file_facts(study))
        if (own := copies_of(study)) is not read:  # Someone was erased meanwhile.
            ready = Copies(own, study.protocol.seed)
        return _store_clone(study, name, ready)


def _store_clone(study: Study, name: str, copies: Copies) -> Study:
    name = parse_protocol(study.source, name=name).name
    if Study.objects.filter(name=name).exists():
        raise UserError(f"The study {name!r} exists already. Choose another name.")
    protocol = study.protocol.model_copy(update={"name": name})
    hashes = study.weight_hashes
    copy = _store(study.source, protocol, copies, hashes, Study.Status.OPEN, study.follows)
    # The design is the same, and so is its hash, whichever version stored the first study.
    copy.protocol_json = _json_with_changes(study, protocol)
    copy.transcripts_hash = study.transcripts_hash
    copy.save(update_fields=["protocol_json", "transcripts_hash"])
    keep_attachments(copy, attachments_of(study))
    return copy


@transaction.atomic
def set_status(study: Study, status: str, seen: Seen = UNSEEN) -> Study:
    """Pause, resume or close a study. Workers who have consented may always finish."""
    study = study.lock()
    if study.status == status:
        return study
    seen.check("The study", status_facts(study))
    if study.status == Study.Status.CLOSED:
        raise UserError(f"The study {study.name!r} is closed for good. Clone it to run it again.")
    study.move(status)
    return study


def _followed(file: StudyFile) -> Study | None:
    return get_study(file.protocol.follows) if file.protocol.follows else None


def _store(
    source: str,
    protocol: Protocol,
    copies: Copies,
    hashes: dict[str, str],
    status: str,
    follows: Study | None,
) -> Study:
    study = Study.objects.create(
        name=protocol.name,
        status=status,
        source=with_name(source, protocol.name),
        protocol_json=protocol.model_dump_json(),
        weight_hashes=hashes,
        follows=follows,
        pseudonym_key=follows.pseudonym_key if follows else new_key(),
    )
    Arm.objects.bulk_create(Arm(study=study, name=name) for name in protocol.bots)
    copies.store(study)
    return study


def _protocol_changes(study: Study, file: StudyFile) -> set[str]:
    ignored: dict[str, Any] = dict.fromkeys(["name", *CHANGEABLE_WHEN_FROZEN], True)
    ignored["bots"] = {"__all__": {"price"}}
    old, new = (
        protocol.model_dump(exclude=ignored) for protocol in (study.protocol, file.protocol)
    )
    changed = {key for key in new if new[key] != old[key]}
    # A default consent follows from other keys, such as the judge, so only those count.
    is_default = "consent" in changed and has_default_consent(file.protocol)
    if is_default and has_default_consent(parse_protocol(study.source)):
        changed.discard("consent")
    if study.follows != _followed(file):
        changed.add("follows")
    if not study.is_frozen and any(
        study.weight_hashes.get(name) != weights_hash(path) for name, path in file.weights.items()
    ):
        changed.add("weights")
    return changed


def _lock_by_name(name: str) -> Study | None:
    """While we wait for the lock, another save can give the name to a new version."""
    while study := Study.objects.filter(name=name).first():
        if (study := study.lock()).name == name:
            return study
    return None


def _change_in_place(study: Study, file: StudyFile, notes: list[str]) -> Saved:
    before, protocol = study.protocol, file.protocol
    is_live = has_gone_live(study)
    # The default consent follows a change of the judge, but not a later version's wording.
    if is_live or default_consent(protocol) == default_consent(before):
        protocol = protocol.model_copy(update={"consent": before.consent})
    if is_live and protocol.judge and not before.judge and (advice := judge_advice(protocol)):
        notes.append(advice)
    study.source = with_name(file.text, study.name)
    study.protocol_json = _json_with_changes(study, protocol)
    study.save(update_fields=["source", "protocol_json"])
    if file.attachments:
        keep_attachments(study, file.attachments)
    return Saved(study, [*notes, *_recruiting_to_do(study, before)])


def _json_with_changes(study: Study, protocol: Protocol) -> str:
    """The design's hash covers what is stored, so keys that a later version added stay out."""
    stored = json.loads(study.protocol_json)
    old, new = (each.model_dump(mode="json") for each in (study.protocol, protocol))
    bots = {
        name: stored["bots"][name] | ({"price": bot["price"]} if "price" in bot else {})
        for name, bot in new["bots"].items()
    }
    changed = {key: value for key, value in new.items() if value != old[key]}
    return to_json(stored | changed | {"bots": bots}).decode()


def _recruiting_to_do(study: Study, before: Protocol) -> Iterator[str]:
    """A change to the file posts nothing and reprices nothing, so say what is left to do."""
    now = study.protocol
    if study.status == Study.Status.CLOSED:
        return
    is_raised = any(now.quota(bot) > before.quota(bot) for bot in now.bots)
    if is_raised and (advice := advice_on_places(study)):
        yield advice
    if now.pay.reward != before.pay.reward and _running(study):
        yield "Places that are posted already keep their reward. The new one applies to new posts."


def _running(study: Study) -> list[Recruitment]:
    running = study.recruitments.exclude(status=Recruitment.Status.STOPPED)
    return list(running.exclude(origin=Origin.SIMULATED))


def _retire(study: Study) -> list[str]:
    name, status, running = study.name, study.status, _running(study)
    if status != Study.Status.CLOSED:
        study.move(Study.Status.CLOSED)
    study.name = f"{name}-replaced-{study.pk}"
    study.source = with_name(study.source, study.name)
    study.save(update_fields=["name", "source"])
    notes = [f"The earlier version and its dialogues are kept as {study.name}."]
    notes += [
        f"{wave.name} follows the earlier version. To follow this one, save its file again."
        for wave in study.followups.exclude(status=Study.Status.CLOSED)
    ]
    if status != Study.Status.OPEN:
        notes.append(f"The study is still {status}.")
    if running and status != Study.Status.CLOSED:
        notes.append(
            f"Its pilot places, through {' and '.join(map(str, running))}, belonged to that "
            f"version, and their link no longer works. Post new ones with `recruit post {name}`."
        )
    return notes


def _first_name(study: Study) -> str:
    return re.sub(r"(-replaced-\d+)+$", "", study.name) if is_replaced(study) else study.name
