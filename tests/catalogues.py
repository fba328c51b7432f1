"""Brings the catalogues in surveys/locale up to date, and compiles them: `make messages`.

Babel does the work, so that nobody needs the gettext programs.
"""

import io
import os
from pathlib import Path

import django
from babel.messages import Catalog, mofile, pofile
from babel.messages.extract import extract
from django.utils.translation import template, to_locale

ROOT = Path(__file__).parent.parent
PYTHON = sorted((ROOT / "surveys").rglob("*.py"))
TEMPLATES = sorted([*ROOT.glob("surveys/templates/**/*.html"), *ROOT.glob("evalsite/templates/*")])
# There are no plural forms, which a study could not reword. One and several are two messages.
KEYWORDS = dict.fromkeys(["_", "gettext", "gettext_noop"])


def marked_messages():
    """What the code and the templates mark for translation."""
    sources = [path.read_text("utf-8") for path in PYTHON]
    for path in TEMPLATES:
        # Django turns a template into lines of calls among filler, indented as the HTML is.
        calls = template.templatize(path.read_text("utf-8"))
        sources.append("\n".join(line.strip() for line in calls.splitlines()))
    for source in sources:
        for _, message, _, _ in extract("python", io.BytesIO(source.encode()), KEYWORDS):
            yield message


def supplied_texts():
    """The texts that a study gets from us: the defaults, and all that the presets hold."""
    from surveys.study_file import consent, default_texts, tasks
    from surveys.study_file.protocol import Protocol
    from surveys.study_file.questions import QUESTION_TYPES, vote
    from surveys.study_file.reading import parse_protocol, preset_names, preset_text
    from surveys.study_file.wording import study_texts

    yield from study_texts(Protocol.model_construct(questions=()))
    fields = [question.model_fields["text"] for question in QUESTION_TYPES.values()]
    yield from (field.default for field in fields if not field.is_required())
    yield vote.TURN_TEXT
    yield from consent.PARAGRAPHS
    yield from (text for texts in default_texts.KINDS for text in texts.values())
    yield from (task.text for task in tasks.read_tasks(tasks.BUILTIN_FILE))
    for name in preset_names():
        protocol = parse_protocol(preset_text(name))
        built = consent.default_consent(protocol)
        yield from (text for text in study_texts(protocol) if text != built)


def wanted():
    from surveys.study_file.language import STUDY_TEXT

    catalogue = Catalog()
    for message in marked_messages():
        catalogue.add(message)
    for text in supplied_texts():
        catalogue.add(text, context=STUDY_TEXT)
    return catalogue


def po_path(language):
    from surveys.study_file.language import SHIPPED
    from surveys.study_file.wording import LOCALE

    return LOCALE / to_locale(SHIPPED[language]) / "LC_MESSAGES" / "django.po"


def read(language):
    with po_path(language).open("rb") as file:
        return pofile.read_po(file)


def compiled(catalogue):
    file = io.BytesIO()
    mofile.write_mo(file, catalogue)
    return file.getvalue()


def main():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
    django.setup()
    from surveys.study_file.language import ENGLISH, SHIPPED

    messages = wanted()
    for language in [code for code in SHIPPED if code != ENGLISH]:
        catalogue, path = read(language), po_path(language)
        catalogue.update(messages, no_fuzzy_matching=True, update_creation_date=False)
        with path.open("wb") as file:
            pofile.write_po(file, catalogue, width=None, ignore_obsolete=True)
        path.with_suffix(".mo").write_bytes(compiled(read(language)))
        missing = sum(not each.string for each in catalogue if each.id)
        print(f"{path.relative_to(ROOT)}: {missing} of {len(catalogue)} still to translate")


if __name__ == "__main__":
    main()
