"""The Python names that the manual shows exist."""

import inspect
import pkgutil
import re

from analysis.api import build_report, load
from tests.test_docs import PAGES, ROOT

API = ROOT / "docs/programming/api.md"
# What their rows name in backticks belongs to the thing that they return.
RETURNED = {
    "analysis.api.build_report": "analysis.api.Report",
    "chatbots.discovery.human_model.load_human_model": "chatbots.discovery.human_model.HumanModel",
}
# The recipes of development.md name these in their text.
EXTENSION_POINTS = {
    "analysis.metrics": "METRICS Metric of_replies",
    "analysis.readers.registry": "READERS log_reader record_reader sheet_reader",
    "chatbots.bots.kinds": "KINDS",
    "chatbots.bots.spec": "BaseSpec",
    "surveys.marketplaces.interface": "Arrival BadArrival HandBack Marketplace Outcome Recruiter",
    "surveys.marketplaces.recruiters": "RECRUITERS",
    "surveys.study_file.questions": "QUESTION_TYPES BaseQuestion",
}


def names_in_the_tables():
    for place, text in re.findall(r"^\| `([\w.]+).*?` \| (.*) \|$", API.read_text(), re.MULTILINE):
        yield place
        if place != "analysis.api.load":
            owner = RETURNED.get(place, place)
            names = re.findall(r"`([\w.]+)(?:\(\w*\))?`", text)
            yield from (f"{owner}.{name}" for name in names if not owner.endswith(f".{name}"))


def names_in_the_examples():
    ours = r"^\s*from ((?:analysis|chatbots|evalsite|surveys)[\w.]*) import (.+)"
    for page in PAGES:
        for module, names in re.findall(ours, page.read_text(encoding="utf-8"), re.MULTILINE):
            yield from (f"{module}.{name}" for name in names.split(", "))


def exists(name):
    owner, _, last = name.rpartition(".")
    fields = getattr(pkgutil.resolve_name(owner), "__dataclass_fields__", ())
    return last in fields or pkgutil.resolve_name(name) is not None


def test_every_name_in_the_manual_exists():
    names = {*names_in_the_tables(), *names_in_the_examples()}
    names |= {f"{at}.{name}" for at, each in EXTENSION_POINTS.items() for name in each.split()}
    assert {
        "analysis.api.Report.write",
        "surveys.payments.payouts.pay",
        "surveys.rehearsal.habits.Habits",
    } <= names
    assert [name for name in sorted(names) if not exists(name)] == []


def test_the_keywords_in_the_manual_are_taken():
    page = (ROOT / "docs/results/reading-files.md").read_text(encoding="utf-8")
    flags = re.findall(r"^\| `--([\w-]+)", page, re.MULTILINE)
    keywords = {flag.replace("-", "_") for flag in flags} | {
        "human_model",
        "k",
        "temperature",
        "seed",
    }
    assert "bot_column" in keywords and keywords <= inspect.signature(load).parameters.keys()
    choices = {"origin", "rating", "primary", "baseline"}
    assert choices <= inspect.signature(build_report).parameters.keys()
