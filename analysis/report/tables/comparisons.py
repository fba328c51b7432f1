"""The tables of tests between bots: the primary ones, pairs, planned contrasts and preferences."""

import pandas as pd

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.families import all_tests
from analysis.report.findings import sentence, verdict
from analysis.report.table import ABSENT, Table
from chatbots.words import plural

WORKING_COLUMNS = ["kind", "label", "is_linked", "standard_error"]
UNITS = {
    "rating": "Differences of mean ratings.",
    "rate": "Differences of rates, in percentage points.",
    "vote": "Differences of strength, in log-odds.",
    "effect": "Effects, in points of the scale.",
}
ALONE = "Each interval stands alone, so one may exclude zero without a finding."


def run_comparisons(data: ReportData) -> pd.DataFrame:
    tests = all_tests(data)
    tests["finding"] = [sentence(test) for test in tests.to_dict("records")]
    return tests


def primary_table(tests: pd.DataFrame) -> Table | None:
    if (primary := tests[tests["role"] == "primary"]).empty:
        return None
    note = f"{UNITS[primary['measure'].iloc[0]]} {ALONE} Holm p is corrected over this table."
    if "look" in primary:
        note += (
            " Each row is as the stopping rule left it at its last look, and its interval and p "
            "allow for the looks. Answers that came in later count in the other tables."
        )
    return _differences("primary", "Planned comparisons on the primary question", primary, note)


def comparison_tables(tests: pd.DataFrame) -> list[Table]:
    ratings = tests[tests["measure"] == "rating"]
    parts = [
        ("effect_comparisons", "Every pair of arms", tests[tests["measure"] == "effect"]),
        ("contrasts", "Planned contrasts", ratings[ratings["kind"] == "planned"]),
        ("comparisons", "Every pair of bots", ratings[ratings["kind"] == "pair"]),
        ("vote_comparisons", "Differences in strength", tests[tests["measure"] == "vote"]),
        ("rate_comparisons", "Differences in rates", tests[tests["measure"] == "rate"]),
    ]
    tables = [
        _differences(name, title, rows, _note(tests, rows))
        for name, title, rows in parts
        if len(rows)
    ]
    if len(preferences := tests[tests["kind"] == "preference"]):
        correction = _correction(tests, preferences)
        tables.append(_preference_table(preferences.reset_index(drop=True), correction))
    return tables


def _note(tests: pd.DataFrame, rows: pd.DataFrame) -> str:
    effect_size = " g is Hedges' effect size." if _size_heading(rows) == "g" else ""
    return f"{UNITS[rows['measure'].iloc[0]]}{effect_size} {ALONE} {_correction(tests, rows)}."


def _size_heading(rows: pd.DataFrame) -> str:
    if not rows["effect_size"].count():
        return ""
    return "In SDs" if rows["measure"].iloc[0] == "effect" else "g"


def _correction(tests: pd.DataFrame, rows: pd.DataFrame) -> str:
    roles = set(rows["role"])
    if not rows["p"].count():
        return "No row has been tested"
    if roles == {"primary"}:
        return "These are primary comparisons, and Holm p is corrected over those alone"
    family = tests[tests["role"] == ("exploratory" if "exploratory" in roles else "")]
    if "exploratory" in roles:
        size = plural(family["p"].count(), "exploratory test")
        which = "Rows not marked as primary are" if "primary" in roles else "These tests are"
        text = f"{which} exploratory, and their Holm p is corrected over the report's {size}"
    else:
        text = f"Holm p is corrected over the report's {plural(family['p'].count(), 'test')}"
    if family.loc[family["kind"] == "planned", "p"].count():
        text += ", with half of the error rate kept for the planned contrasts"
    return text


def _differences(name: str, title: str, tests: pd.DataFrame, note: str) -> Table:
    is_named = tests["kind"] == "planned"
    is_marked, measure = tests["role"].nunique() > 1, tests["measure"].iloc[0]
    digits = 1 if measure == "rate" else 2

    def finding(test: col.Row) -> str:
        return verdict(test) + " (primary)" * (is_marked and test["role"] == "primary")

    first = {"rating": "Rating", "effect": "Measure"}.get(measure, "Question")
    columns = [
        col.name(first, "label", "group"),
        *map(col.text, ["Contrast"] if is_named.all() else ["Bot", "Against"]),
        col.number("Difference", digits=digits, sign="+"),
        col.interval(digits),
        col.number(size, "effect_size") if (size := _size_heading(tests)) else None,
        col.HOLM_P,
        col.Column("Look", _look) if name == "primary" and "look" in tests else None,
        col.Column("Finding", finding, "text"),
    ]
    unused = WORKING_COLUMNS + ["contrast"] * (not is_named.any())
    added = ["measure", "role"]
    frame = tests[[column for column in tests if column not in unused + added] + added]
    shown = tests.to_dict("records")
    return tabulate(name, title, frame.reset_index(drop=True), columns, note, shown)


def _look(test: col.Row) -> str:
    return f"{test['look']:.0f} of {test['looks']}" if test["look"] else ABSENT


def _preference_table(tests: pd.DataFrame, correction: str) -> Table:
    shares = {"won_pct": "difference", "low": "low", "high": "high"}
    frame = tests[["question", "bot", "against", "n"]].assign(
        **{name: 100 * (tests[margin] + 0.5) for name, margin in shares.items()},
        **{name: tests[name] for name in ("p", "p_holm", "finding", "role")},
    )
    figures = (col.count("Choices", "n"), col.number("Won, %", "won_pct", 1), col.interval(1))
    return tabulate(
        "preferences",
        "Preference between the bots of one sitting",
        frame,
        [col.QUESTION, col.BOT, col.text("Against"), *figures, col.HOLM_P],
        f"Counts the sittings that met both bots and preferred one of the two. {correction}.",
    )
