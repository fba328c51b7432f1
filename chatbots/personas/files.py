"""Reading a pool of personas from a text, CSV, JSON or PersonaChat file."""

import re
from dataclasses import dataclass
from pathlib import Path

from chatbots.corpora.personachat import read_personachat
from chatbots.errors import UserError
from chatbots.files.limits import MAX_BYTES
from chatbots.files.text import read_text, suffix_of
from chatbots.personas.facts import Found, split_facts, without_titles
from chatbots.personas.records import from_json
from chatbots.personas.rows import from_csv
from chatbots.words import plural

Persona = tuple[str, ...]

MAX_FACTS = 15  # They must fit in the pool of 30 with room for distractors.
MAX_FACT_CHARS = 300

_PARLAI_LINE = re.compile(r"^[ \t]*\d+ (your|partner['’]s) persona:", re.IGNORECASE | re.MULTILINE)
_TEXT_COSTS = {"\n": 400, **dict.fromkeys("|\t.!?", 100)}
_CONTROL = re.compile("[\x00-\x1f\ud800-\udfff]")
_BULLET = re.compile(r"^([-*•–]|\d+[.)])\s+")
_HEADING = re.compile(r"#.*|(persona|profile|character)\s*\d*\s*:?|[-=*_]{3,}", re.IGNORECASE)


@dataclass(frozen=True)
class PersonaFile:
    personas: list[Persona]
    account: list[str]  # What was taken from the file, as lines for a terminal.


def read_personas(path: str | Path) -> list[Persona]:
    """The file's distinct personas, in order. docs/studies/personas.md shows each layout."""
    return read_persona_file(path).personas


def read_persona_file(path: str | Path) -> PersonaFile:
    path = Path(path)
    found = _READERS.get(suffix_of(path), _from_text)(path)
    personas: dict[frozenset[str], Persona] = {}
    total = 0
    for facts in found.personas:
        persona = tuple(dict.fromkeys(filter(None, (" ".join(fact.split()) for fact in facts))))
        if any(character.isalnum() for fact in persona for character in fact):
            _check(persona, path)
            personas.setdefault(frozenset(persona), persona)
            total += 1
    if not personas:
        raise UserError(f"{path} holds no persona. Write one a line, with | between its facts.")
    distinct = list(personas.values())
    return PersonaFile(distinct, _account(path, found, distinct, total - len(distinct)))


def _account(path: Path, found: Found, personas: list[Persona], repeats: int) -> list[str]:
    fewest, most = min(map(len, personas)), max(map(len, personas))
    facts = f"{fewest} to " * (fewest < most) + plural(most, "fact")
    rows = {
        "Layout": found.layout,
        "First": " | ".join(personas[0]),
        "Left out": ", ".join(found.left_out),
        "Skipped": f"{repeats:,} that repeated an earlier one" if repeats else "",
    }
    lines = [f"{path.name}: {plural(len(personas), 'persona')} of {facts}"]
    lines += [f"  {label:<10}{text[:400]}" for label, text in rows.items() if text]
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]


def _check(persona: Persona, path: Path) -> None:
    if len(persona) > MAX_FACTS:
        raise UserError(
            f"{path}: the persona that starts {persona[0][:60]!r} has {len(persona)} facts, and "
            f"the limit is {MAX_FACTS}. If these are several personas, put an empty line between."
        )
    for fact in persona:
        if _CONTROL.search(fact):
            raise UserError(f"{path}: the fact {fact[:60]!r} holds a control character. Remove it.")
        if len(fact) > MAX_FACT_CHARS:
            raise UserError(
                f"{path}: the fact that starts {fact[:60]!r} is over {MAX_FACT_CHARS} characters. "
                "Split it into shorter facts."
            )


def _from_text(path: Path) -> Found:
    """One persona a line if most lines hold several facts, else one a paragraph."""
    text = read_text(path, MAX_BYTES, _TEXT_COSTS)
    if _PARLAI_LINE.search(text):
        both = [p for d in read_personachat(path) for p in (d.own_persona, d.partner_persona)]
        return Found(both, "PersonaChat's dialogues, with the personas of both speakers")
    paragraphs: list[list[str]] = [[]]
    for line in map(str.strip, text.splitlines()):
        if not line or _HEADING.fullmatch(line):
            paragraphs.append([])
        else:
            paragraphs[-1].append(_BULLET.sub("", line))
    split = [split_facts(line) for paragraph in paragraphs for line in paragraph]
    if sum(len(facts) > 1 for facts in split) > len(split) / 2:
        return Found(without_titles(split), "a persona on each line")
    personas = without_titles([paragraph for paragraph in paragraphs if paragraph])
    return Found(personas, "a persona in each paragraph, with a fact on each line")


def _from_spreadsheet(path: Path) -> Found:
    raise UserError(f"{path} is a spreadsheet or a document. Save it as CSV or text, in UTF-8.")


_READERS = {
    ".csv": from_csv,
    ".tsv": from_csv,
    ".json": from_json,
    ".jsonl": from_json,
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".docx"], _from_spreadsheet),
}
