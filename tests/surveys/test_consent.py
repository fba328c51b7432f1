"""The consent page says what the study does and what the place pays."""

import io

import pytest
from django.core.management import call_command

from surveys.studies.lifecycle import save_study
from surveys.study_file.language import in_language_of, translated
from surveys.study_file.reading import parse_protocol, preset_names, preset_text, read_study_file
from tests.support.sitting import Worker

QUESTION = '[[questions]]\nname = "fun"\ntype = "scale"\ntext = "Fun?"\n'
ECHO = 'bots = ["echo"]\n'
MODEL = 'bots = { big = { kind = "openai", model = "m", base_url = "http://127.0.0.1:9/v1" } }\n'
JUDGE = 'judge = { model = "wise" }\n'


def source(keys):
    return f'name = "s"\npersonas = "none"\n{keys}{QUESTION}'


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (ECHO, []),
        ('bots = ["echo", "human"]\n', ["a person"]),
        (MODEL, ["company that runs the program"]),
        (ECHO + JUDGE, ["rate your chats"]),
        ('transcripts = "builtin"\n' + JUDGE, []),
    ],
)
def test_the_default_consent_says_what_the_study_does(keys, said):
    consent = parse_protocol(source(keys)).consent
    possible = ("a person", "company that runs the program", "rate your chats")
    assert [words for words in possible if words in consent] == said


def test_it_is_translated_paragraph_by_paragraph():
    protocol = parse_protocol(source(f'language = "de"\n{MODEL}{JUDGE}'))
    with in_language_of(protocol):
        shown = translated(protocol.consent).split("\n\n")
    assert len(shown) == 4 and not set(shown) & set(protocol.consent.split("\n\n"))


def test_check_says_what_a_text_of_ones_own_must_cover(tmp_path):
    (path := tmp_path / "s.toml").write_text(source(f'consent = "Hi."\n{ECHO}{JUDGE}'))
    call_command("study", "check", path, stdout=(out := io.StringIO()))
    assert "must tell workers that their chats go to whoever runs the judge, wise" in out.getvalue()


@pytest.mark.django_db
@pytest.mark.parametrize("origin", ["pilot", "live"])
def test_a_judge_that_is_added_later_changes_only_a_consent_that_is_not_frozen(tmp_path, origin):
    (path := tmp_path / "s.toml").write_text(source(ECHO))
    study = save_study(read_study_file(path)).study
    Worker.entering(study, origin=origin)
    path.write_text(source(ECHO + JUDGE))
    saved = save_study(read_study_file(path), replace=True)
    assert saved.study.pk == study.pk
    assert ("rate your chats" in saved.study.protocol.consent) == (origin == "pilot")
    assert ("before the study had a judge" in " ".join(saved.notes)) == (origin == "live")


@pytest.mark.parametrize("name", preset_names())
def test_a_presets_consent_speaks_of_a_person_only_if_it_has_one(name):
    protocol = parse_protocol(preset_text(name))
    assert ("a person" in protocol.consent) == (protocol.has_human_arm or protocol.has_wizard)
