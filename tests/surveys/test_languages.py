"""Workers read a study in its language, to the last word."""

import ast
import io
import re
import tomllib

import pytest
from bs4 import BeautifulSoup
from django.core.management import call_command
from django.test import Client

from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.study_file.language import SHIPPED
from surveys.study_file.reading import StudyFileError
from surveys.study_file.wording import language_warnings
from surveys.templatetags.study_text import markdown
from tests import catalogues
from tests.support.clock import pass_time
from tests.support.sitting import Worker
from tests.support.sockets import ChatSocket
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db

TRANSLATED = [code for code in SHIPPED if code != "en"]
PLACEHOLDER = r"%\(\w+\)[sd]|\{\w+\}"
# Every script keeps these as they are.
NAMES = r"WebSockets?|VPN|Prolific|HIT|JavaScript|Shift(\+Enter)?|AI|ID"
JAPANESE = {
    "language": "ja",
    "personas": "none",
    "questions": [
        {"name": "age", "about": "worker", "text": "年齢", "options": ["十代", "大人"]},
        {"name": "good", "text": "良い？", "reason": True},
        {"name": "warm", "type": "slider", "text": "温かい？"},
        {"name": "faults", "type": "checklist", "text": "問題", "options": ["嘘", "無礼"]},
        {"type": "preference"},
    ],
    "dialogues_per_sitting": 2,
    "pay": {"reward": 2},
}


def readable(html):
    """All that a page can show or read aloud, with the texts that it holds for its scripts."""
    soup = BeautifulSoup(re.sub(r"<(/?)template", r"<\1div", html), "html.parser")
    for code in soup.select("#completion-code"):
        code.decompose()
    spoken = ("aria-label", "placeholder", "title", "alt")
    labels = [tag[name] for name in spoken for tag in soup.select(f"[{name}]")]
    return " ".join([soup.get_text(" "), *labels])


def latin_words(text):
    return re.findall(r"[A-Za-z]{2,}", re.sub(f"{PLACEHOLDER}|{NAMES}", "", text))


@pytest.fixture(scope="module")
def wanted():
    return {(message.context, message.id) for message in catalogues.wanted() if message.id}


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_message_is_translated_and_compiled(language, wanted):
    catalogue = catalogues.read(language)
    messages = [message for message in catalogue if message.id]
    assert {(each.context, each.id) for each in messages} == wanted, "Run `make messages`."
    for message in messages:
        assert message.string and not message.fuzzy, message.id
        ours, theirs = (set(re.findall(PLACEHOLDER, t)) for t in (message.id, message.string))
        assert ours == theirs, message.id
        assert "**" not in markdown(message.string), message.id
        if language in ("ja", "zh", "ar"):
            assert not latin_words(message.string), message.id
        else:
            assert message.string != message.id or len(latin_words(message.id)) == 1, message.id
    stored = catalogues.po_path(language).with_suffix(".mo").read_bytes()
    assert stored == catalogues.compiled(catalogue), "Run `make messages`."


@pytest.mark.parametrize("path", catalogues.TEMPLATES, ids=lambda path: path.name)
def test_no_template_holds_unmarked_text(path):
    source = path.read_text("utf-8")
    uses_djangos_tags = re.search(r"{% load[^%]* i18n", source) and "translate " in source
    assert not uses_djangos_tags, "Load `wording` in place of `i18n`."
    marked = r"{% block(translate| \w+_class).*?{% endblock\w* %}|{%.*?%}|{{.*?}}|{#.*?#}"
    left = readable(re.sub(marked, "", source, flags=re.DOTALL))
    assert set(latin_words(left)) <= {"evalsite"}


def test_no_code_gives_a_worker_unmarked_text():
    for_workers = {"MessageRefused", "BadArrival", "HandBack", "render_notice", "ValidationError"}
    for path in catalogues.PYTHON:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            called = getattr(node, "func", None)
            if getattr(called, "id", getattr(called, "attr", "")) in for_workers:
                literals = [a for a in node.args if isinstance(a, ast.Constant | ast.JoinedStr)]
                assert not literals, f"{path.name}, line {node.lineno}"
    for path in catalogues.ROOT.glob("surveys/static/surveys/*.js"):
        code = re.sub(r"//.*", "", path.read_text("utf-8"))
        assert not re.findall(r"""["'`][A-Z][a-z]+[ .…!]""", code), path.name


def test_a_whole_sitting_and_its_mistakes_are_in_japanese():
    link = post(propose(make_study(**JAPANESE), "link", 1), "ada").entry_url
    worker = Worker.at(link)
    pages = [worker.page(), worker.post(consent="yes").text, worker.page(), worker.post().text]
    pages += [Client().get(link).text, Client().get(f"{link}?worker=%3D").text]
    worker.answer()
    for _ in range(2):
        pages += [worker.page(), worker.start().page(), worker.chat(["こんにちは"]).page()]
        pages.append(worker.post(warm="101", faults=["0", "none"], good_reason="あ" * 2001).text)
        worker.answer(faults="none")
    pages.append(worker.page())
    pass_time(901)
    pages.append(worker.page())
    assert "報酬$2.00" in pages[-1]
    assert '<html lang="ja" dir="ltr">' in pages[0]
    # The echo bot answers in English.
    assert set(latin_words(" ".join(map(readable, pages)))) == {"You", "said"}


@pytest.mark.django_db(transaction=True)
def test_the_socket_speaks_the_studys_language_but_stores_the_files_words(site):
    ours = {"text": "Who do you think your partner was?", "options": ["A person", "Ein Tier"]}
    questions = [RATING, {"name": "who", "about": "reply", **ours}]
    worker = Worker.entering(make_study(language="de", questions=questions)).start()
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="ja " * 61)
        assert socket.next("refused")["reason"].endswith("Diese Nachricht hat 61.")
        socket.send(type="say", position=0, text="Guten Tag")
        socket.messages(2)
        socket.send(type="refresh")
        [asked] = socket.next("state")["messages"][1]["questions"]
    assert asked["text"] == "Wer war Ihrer Meinung nach Ihr Gegenüber?"
    assert asked["choices"] == [["A person", "Ein Mensch"], ["Ein Tier", "Ein Tier"]]


def test_a_studys_own_word_is_not_mistaken_for_one_of_our_buttons():
    pets = {"name": "pet", "about": "worker", "text": "Votre animal", "options": ["Chat", "Chien"]}
    worker = Worker.entering(make_study(language="fr", questions=[RATING, pets]))
    worker.post(consent="yes")
    assert "<span>Chat</span>" in worker.page()


@pytest.mark.parametrize(
    ("written", "tag"),
    [
        ("Deutsch", 'lang="de" dir="ltr"'),
        ("de_AT", 'lang="de-at" dir="ltr"'),
        ("zh-CN", 'lang="zh-hans" dir="ltr"'),
        ("AR", 'lang="ar" dir="rtl"'),
    ],
)
def test_a_language_is_known_by_any_of_its_names(written, tag):
    page = Worker.entering(make_study(language=written)).page()
    assert tag in page and "Before you begin" not in page and "voluntary" not in page


def test_the_browsers_language_counts_only_where_there_is_no_study():
    spanish = Client(headers={"Accept-Language": "it, es-MX;q=0.8"})
    assert "Este enlace no funciona" in spanish.get("/join/nothing/").text
    assert "Esta página no existe" in spanish.get("/work/a/b/c/").text
    assert "Before you begin" in spanish.get(Worker.entering(make_study()).path).text
    assert "There is no such page" in spanish.get("/nowhere/").text


def test_rewording_belongs_to_one_study_and_stays_text():
    wording = {
        "Before you begin": '<b>"Hallo"</b> 100%',
        "Ich stimme nicht zu": "Lieber nicht",
        "It takes about {minutes} minutes and pays {reward}.": "100% sicher: {reward}",
        "Use up to {most} words in each.": "<i>{most} Wörter, 0% mehr",
        "Progress": '"><script>',
    }
    worker = Worker.entering(make_study(language="de", wording=wording, pay={"reward": 2}))
    page = worker.page()
    assert "&lt;b&gt;&quot;Hallo&quot;&lt;/b&gt; 100%" in page and '"><script>' not in page
    assert "Lieber nicht" in page and "100% sicher: $2.00" in page
    worker.post(consent="yes")
    assert "&lt;i&gt;60 Wörter, 0% mehr" in worker.page()
    assert "Bevor Sie" in Worker.entering(make_study(name="plain", language="de")).page()


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"wording": {"Send my answer": "Go"}}, 'did you mean "Send my answers"'),
        ({"wording": {"Send": "Send {words}"}}, "nothing fills {words}"),
        ({"language": "it"}, "no translation into it ships"),
        ({"language": "Klingon!"}, "is not a language's code"),
    ],
)
def test_a_mistake_is_named_with_its_cure(keys, fault):
    with pytest.raises(StudyFileError, match=re.escape(fault)):
        make_study(**keys)


def test_the_printed_table_makes_a_language_that_does_not_ship():
    printed = io.StringIO()
    call_command("study", "wording", stdout=printed)
    table = tomllib.loads(printed.getvalue())["wording"]
    hebrew = {ours: " ".join(["שלום", *re.findall(PLACEHOLDER, ours)]) for ours in table}
    texts = dict.fromkeys(("title", "consent", "instructions"), "טקסט")
    keys = {"language": "he", "personas": "none", "recruiting": {"description": "טקסט"}, **texts}
    study = make_study(wording=hebrew, **keys)
    worker = Worker.entering(study)
    pages = [worker.page(), worker.start().page()]
    assert 'lang="he" dir="rtl"' in pages[0] and not latin_words(" ".join(map(readable, pages)))
    assert not language_warnings(study.protocol)
    del hebrew["Send"]
    [warning] = language_warnings(make_study(name="most", wording=hebrew, **keys).protocol)
    assert "leaves 1 of" in warning


def test_a_check_says_what_would_stay_in_english():
    edited = "Have a short chat and tell us how it all went"
    bots = {"ours": "seq2seq"}
    warnings = language_warnings(make_study(language="de", title=edited, bots=bots).protocol)
    assert len(warnings) == 3 and "Have a short chat" in warnings[2]
    assert not language_warnings(make_study(name="own", language="de", personas="none").protocol)
