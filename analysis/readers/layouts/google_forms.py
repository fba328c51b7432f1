"""The responses to a Google Form, whose headings are the questions as they were asked."""

from chatbots.readers.table import Table

QUIZ_MARKS = ("[score]", "[feedback]")


def recognises(header: set[str]) -> bool:
    has_account = bool(header & {"emailaddress", "username", "totalscore"})
    has_question = any(len(key) > 20 for key in header)
    return "timestamp" in header and (has_account or has_question)


def prepare(table: Table) -> None:
    for column in table.columns:
        is_quiz = column.heading.lower().endswith(QUIZ_MARKS) or column.name == "total_score"
        is_out_of = bool(column.values) and all(" / " in text for text in column.values)
        if column.name == "timestamp" or is_quiz or (column.name == "score" and is_out_of):
            column.aside, column.is_bookkeeping = "Google Forms' bookkeeping", True
        elif " " in column.heading:
            column.text = column.heading
