"""Reads a study file together with the personas and weights that it names."""

import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from django.utils.module_loading import import_string
from django.utils.text import slugify
from pydantic import ValidationError

from chatbots.bots.spec import BotSpec, NetworkSpec
from chatbots.discovery import normalise_fact
from chatbots.errors import UserError
from chatbots.files.saving import write_whole
from chatbots.networks.config import SHIPPED_WEIGHTS
from chatbots.networks.weights import locate_weights
from chatbots.personas import Persona, builtin_personas
from chatbots.personas.files import PersonaFile, read_persona_file
from chatbots.readers.cures import OptionError
from chatbots.readers.transcripts import as_key, read_transcripts
from chatbots.self_assessment.availability import unavailable_reason
from chatbots.toml import parse_toml
from chatbots.transcripts import Transcript, TranscriptFile
from chatbots.words import plural
from surveys.study_file import tasks as task_files
from surveys.study_file import transcripts as transcript_files
from surveys.study_file.checks import check_protocol
from surveys.study_file.defaults import with_defaults
from surveys.study_file.faults import describe_faults
from surveys.study_file.listener_checks import listener_warnings
from surveys.study_file.partners import StoredSpec, with_weights
from surveys.study_file.protocol import FORMAT, Protocol
from surveys.study_file.scenario import Scenario, read_scenario
from surveys.study_file.section import plain_keys
from surveys.study_file.tasks import Task
from surveys.study_file.waves import continued, describe_wave
from surveys.study_file.wizard import WizardSpec
from surveys.study_file.wording import language_warnings, wording_faults

PRESETS = Path(__file__).parent.parent / "presets"
MAX_FILE_BYTES = 200_000
# Only a later wave needs the database, to find the study that it follows.
FIND_STUDY = "surveys.studies.lifecycle.stored_study"


class StudyFileError(UserError):
    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(["The study file cannot be used:", *(f"- {f}" for f in faults)]))
        self.faults = list(faults)


@dataclass(frozen=True)
class Attachment:
    """A file that a study file names, such as its personas."""

    filename: str
    content: bytes


@dataclass(frozen=True)
class StudyFile:
    text: str
    protocol: Protocol
    personas: list[Persona]
    weights: dict[str, Path]  # The folder of each network that the protocol names.
    scenarios: list[Scenario]
    attachments: dict[str, Attachment] = field(default_factory=dict)  # By the path as written.
    tasks: list[Task] = field(default_factory=list)
    transcripts: list[Transcript] = field(default_factory=list)
    account: list[str] = field(default_factory=list)  # What was read from the files, with a sample.

    def runnable(self, bot_settings: dict[str, Any]) -> BotSpec:
        return with_weights(bot_settings, self.weights.__getitem__)

    def warnings(self) -> list[str]:
        """What does not stop the study, but would spoil it."""
        listener = listener_warnings(self.protocol, self.personas, self.weights.__getitem__)
        unused = task_files.context_warnings(self.protocol, self.tasks)
        return [*language_warnings(self.protocol), *listener, *unused]


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def preset_text(name: str) -> str:
    if name not in preset_names():
        raise UserError(f"There is no preset {name!r}. Choose from {', '.join(preset_names())}.")
    return (PRESETS / f"{name}.toml").read_text(encoding="utf-8")


def write_preset(preset: str, path: Path) -> None:
    """Start a study file from a preset. The study is named after the file."""
    name = slugify(path.stem)[:50] or preset
    text = preset_text(preset).replace(f'name = "{preset}"', f'name = "{name}"', 1)
    if path.exists():
        raise UserError(f"{path} exists already. Choose another path, or remove it first.")
    write_whole(path, text)


def read_study_file(
    preset_or_path: str | Path,
    *,
    name: str | None = None,
    kept_transcripts: Callable[[Protocol], TranscriptFile | None] = lambda protocol: None,
) -> StudyFile:
    """Read a file, or a preset if no file has that name. `name` overrides the study's name."""
    path = Path(preset_or_path)
    if not path.is_file():
        if str(preset_or_path) not in preset_names():
            raise UserError(
                f"There is no file {path}. Give a study file's path, "
                f"or one of the presets: {', '.join(preset_names())}."
            )
        path = PRESETS / f"{preset_or_path}.toml"
    if path.stat().st_size > MAX_FILE_BYTES:
        raise StudyFileError(f"it is larger than {MAX_FILE_BYTES:,} bytes; is it the right file?")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise StudyFileError("it is not UTF-8 text; save it as UTF-8") from error
    return parse_study_file(text, path.parent, name=name, kept_transcripts=kept_transcripts)


def parse_study_file(
    text: str,
    folder: Path,
    *,
    name: str | None = None,
    confined: bool = False,
    supplied: Mapping[str, Path] | None = None,
    kept_transcripts: Callable[[Protocol], TranscriptFile | None] = lambda protocol: None,
) -> StudyFile:
    """Paths in `text` start from `folder`. An upload is `confined` to files inside it.

    `supplied` gives the file or folder to use in place of a path or a network that `text` names.
    `kept_transcripts` may give a study's own copy of its transcripts, in place of their file.
    """
    protocol, supplied = parse_protocol(text, name=name), supplied or {}
    if faults := list(wording_faults(protocol)):
        raise StudyFileError(*faults)
    named: dict[str, Path] = {}  # The study keeps a copy of every file that `find` is asked for.

    def find(key: str, relative: str) -> Path:
        path = named[relative] = supplied.get(relative) or (folder / relative).resolve()
        if confined and relative not in supplied and not path.is_relative_to(folder.resolve()):
            raise StudyFileError(f"{key}: an uploaded study can name only files uploaded with it")
        return path

    account = describe_wave(protocol)
    transcripts: list[Transcript] = []
    if protocol.transcripts:
        stored = _read_transcripts(protocol, find, kept_transcripts(protocol))
        named.clear()  # Each transcript is stored by itself, so that one can be erased.
        transcripts = stored.transcripts
        account += [*stored.account, *transcript_files.describe_sample(transcripts)]
        protocol = _with_stored_bots(protocol, transcripts)
    tasks = _read_tasks(protocol, find)
    account += task_files.describe_tasks(tasks)
    if protocol.tasks in named:
        account += task_files.describe_unused(named[protocol.tasks])

    personas: list[Persona] = []
    if protocol.personas == "builtin":
        personas = builtin_personas()
        account += describe_personas(personas)
    elif protocol.has_personas:
        own = _read_personas(find("personas", protocol.personas))
        personas, account = own.personas, account + own.account
    if protocol.has_personas:
        _check_pool(personas, protocol)

    weights = {}
    for key, network in _networks_named(protocol).items():
        is_shipped = network in SHIPPED_WEIGHTS and network not in supplied
        name_or_folder = network if is_shipped else find(key, network)
        with _faults_of(key):
            weights[network] = locate_weights(name_or_folder)
    if protocol.self_assessment.ask_when_unsure and (reason := unavailable_reason()):
        raise StudyFileError(f"self_assessment.ask_when_unsure: {reason}")
    scenarios = _read_scenarios(protocol, find)
    attachments = {
        relative: Attachment(path.name, path.read_bytes())
        for relative, path in named.items()
        if path.is_file()
    }
    return StudyFile(
        text, protocol, personas, weights, scenarios, attachments, tasks, transcripts, account
    )


def parse_protocol(text: str, *, name: str | None = None) -> Protocol:
    if len(text) > MAX_FILE_BYTES:
        raise StudyFileError(f"it is longer than {MAX_FILE_BYTES:,} characters; shorten it")
    try:
        table = plain_keys(parse_toml(text))
    except tomllib.TOMLDecodeError as error:
        cure = 'text goes in straight quotes, as in title = "A chat"'
        if any(mark in text for mark in "“”\N{NO-BREAK SPACE}"):
            cure = "retype the curly quotes or no-break spaces that a word processor left there"
        raise StudyFileError(f"it is not valid TOML: {error}; {cure}") from error
    except ValueError as error:
        raise StudyFileError(str(error)) from error
    if str(table.get("format", FORMAT)) != str(FORMAT):
        raise StudyFileError(
            f"format: this version of evalsite reads format {FORMAT}; "
            "upgrade evalsite if a later version wrote the file"
        )
    if name is not None:
        table["name"] = name
    return _validated(table)


def describe_personas(personas: list[Persona]) -> list[str]:
    """What was read, as lines for a terminal."""
    if not personas:
        return []
    fewest, most = min(map(len, personas)), max(map(len, personas))
    facts = f"{fewest} to {most} facts" if fewest < most else plural(most, "fact")
    return [
        f"Read {len(personas):,} personas, with {facts} each.",
        f"The first is: {' | '.join(personas[0])[:300]}",
    ]


@contextmanager
def _faults_of(key: str) -> Iterator[None]:
    """Report what goes wrong with a file under the key that names it."""
    try:
        yield
    except StudyFileError:
        raise
    except UserError as error:
        fault = error.worded(as_key) if isinstance(error, OptionError) else error
        raise StudyFileError(f"{key}: {fault}") from error


def _validated(table: dict[str, Any]) -> Protocol:
    try:
        if isinstance(name := table.get("follows"), str):
            with _faults_of("follows"):
                earlier = import_string(FIND_STUDY)(name.strip()).protocol
            protocol = with_defaults(continued(table, earlier))
        else:
            protocol = with_defaults(Protocol.model_validate(table))
        check_protocol(protocol)
    except ValidationError as error:
        raise StudyFileError(*describe_faults(error)) from error
    except ValueError as error:
        raise StudyFileError(str(error)) from error
    return protocol


def _locate(
    key: str, source: str, builtin: Mapping[str, Path], find: Callable[[str, str], Path]
) -> Path:
    path = builtin.get(source) or find(key, source)
    if not path.exists():
        raise StudyFileError(
            f'{key}: there is no file {path.name}; give "builtin" or a path '
            "that starts from the study file's folder"
        )
    return path


def _read_tasks(protocol: Protocol, find: Callable[[str, str], Path]) -> list[Task]:
    if not protocol.tasks:
        return []
    path = _locate("tasks", protocol.tasks, {"builtin": task_files.BUILTIN_FILE}, find)
    with _faults_of("tasks"):
        tasks = task_files.read_tasks(path)
    if len(tasks) < protocol.dialogues_per_sitting:
        raise StudyFileError(
            f"dialogues_per_sitting: nobody meets a task twice; lower it to {len(tasks)}, "
            "or add tasks"
        )
    return tasks


def _read_transcripts(
    protocol: Protocol, find: Callable[[str, str], Path], kept: TranscriptFile | None
) -> TranscriptFile:
    assert protocol.transcripts
    with _faults_of("transcripts"):
        if kept is None:
            path = _locate("transcripts", protocol.transcripts, transcript_files.BUILTIN, find)
            kept = read_transcripts(path, protocol.bot_column, protocol.item_column)
        return transcript_files.fit_to_study(kept, protocol)


def _with_stored_bots(protocol: Protocol, transcripts: list[Transcript]) -> Protocol:
    counts = transcript_files.count_by_bot(transcripts, protocol)
    trials = transcript_files.most_trials(transcripts, protocol)
    if trials < protocol.dialogues_per_sitting:
        raise StudyFileError(
            f"dialogues_per_sitting: nobody reads a transcript twice; lower it to {trials}"
        )
    bots = {bot: StoredSpec(transcripts=count).model_dump() for bot, count in counts.items()}
    return _validated({**protocol.model_dump(mode="json"), "bots": bots})


def _read_personas(path: Path) -> PersonaFile:
    if not path.is_file():
        raise StudyFileError(
            f'personas: there is no file {path.name}; give "builtin", "none" or a path '
            "that starts from the study file's folder"
        )
    with _faults_of("personas"):
        return read_persona_file(path)


def _read_scenarios(protocol: Protocol, find: Callable[[str, str], Path]) -> list[Scenario]:
    """Also notes each one's digest in the protocol, so that a change to it is a change of study."""
    scenarios = []
    for name, partner in protocol.bots.items():
        if isinstance(partner, WizardSpec):
            key = f"bots.{name}.scenario"
            with _faults_of(key):
                scenarios.append(read_scenario(partner.scenario, partial(find, key)))
            protocol.bots[name] = partner.model_copy(update={"digest": scenarios[-1].digest()})
    return scenarios


def _check_pool(personas: list[Persona], protocol: Protocol) -> None:
    if len(set(personas)) < 3:
        raise StudyFileError("personas: give at least three, for the two speakers and the guess")
    size = protocol.discovery.pool_size
    facts = len({normalise_fact(fact) for persona in personas for fact in persona})
    if facts < size:
        raise StudyFileError(
            f"personas: they hold {facts} different facts, and DiscoveryScore needs {size}; "
            f"add personas, or set pool_size = {facts} under [discovery]"
        )
    if (longest := max(map(len, personas))) >= size:
        raise StudyFileError(
            f"personas: one has {longest} facts, which leaves no distractors in a pool of {size}; "
            "shorten it, or raise pool_size under [discovery]"
        )
    if fault := protocol.discovery.too_many_choices(personas):
        raise StudyFileError(f"discovery.k: {fault}")


def _networks_named(protocol: Protocol) -> dict[str, str]:
    named = {}
    if protocol.has_personas:
        named["discovery.human_model"] = protocol.discovery.human_model
    for name, partner in protocol.bots.items():
        if isinstance(partner, NetworkSpec):
            named[f"bots.{name}.weights"] = partner.weights
        if rerank := getattr(partner, "rerank", None):
            named[f"bots.{name}.rerank.human_model"] = rerank.human_model
    return named
