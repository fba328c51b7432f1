"""What the page for uploaded files says, and offers, when a file is not plain."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.console import Console, soup_of, text_of

pytestmark = pytest.mark.django_db


def upload(text, name="ratings.csv", **choices):
    console, file = Console(), SimpleUploadedFile(name, text.encode())
    return console.get(console.post("/console/files/", files=file)["HX-Redirect"], **choices)


def test_a_name_keeps_its_script_and_a_long_one_fits_the_disk():
    assert "1 bot (हिन्दी é)" in text_of(upload("wit,who\n1,a\n", "हिन्दी e\u0301.csv", bot="file"))
    assert "2 bots" in text_of(upload("bot,wit\na,1\nb,2\n", "𠮷" * 80 + ".csv"))


def test_the_account_names_the_forms_fields():
    text = text_of(upload("bot,wit,mood\na,1,glum\nb,2,merry\na,1,glum\nb,2,merry\n"))
    assert "with the field “Answers that are words”" in text and "--" not in text


def test_a_fault_in_a_cell_still_offers_every_column_and_keeps_the_plan():
    page = upload("bot,wit,tact\na,1,1\nb,2,about 4\na,3,2\nb,4,3\n", primary="wit")
    assert "tact is 'about 4'" in text_of(page)
    form = soup_of(page)
    assert [box["value"] for box in form.select("[name=ratings]")] == ["bot", "wit", "tact"]
    assert form.select_one("[name=primary]")["value"] == "wit"


def test_pairs_without_votes_are_called_that():
    reply = "A reply that is long enough to be prose."
    page = upload(f"model_a,model_b,response_a,response_b\nkite,wren,{reply},{reply}\n")
    assert "no column that says which won" in text_of(page)


def test_candidates_for_ratings_are_ticks_with_their_values():
    text = "bot,mood,pace\na,0.1,120\nb,0.4,340\n"
    page = upload(text)
    assert "Choose among them with the ticks under “Ratings”" in text_of(page)
    labels = [label.text.strip() for label in soup_of(page).select(".ticks label")]
    assert labels == ["bot", "mood (0.1 to 0.4)", "pace (120 to 340)"]
    assert "mood: 2 values" in text_of(upload(text, ratings="mood"))
