import zipfile

import pytest
from playwright.sync_api import expect

from tests.support import assert_accessible
from tests.support.console import log_in

pytestmark = pytest.mark.django_db(transaction=True)
ROWS = [
    f"<i>{bot}</i>;p{n};{low + n % 2};{n}"
    for bot, low in (("old", 1), ("new", 4))
    for n in range(6)
]


def test_an_unclear_file_is_corrected_and_reported_on(site, page, tmp_path):
    (file := tmp_path / "my ratings.csv").write_text("\n".join(["variant;who;wit;mood", *ROWS]))
    log_in(page, site.url)
    page.get_by_role("link", name="Files").click()
    page.get_by_label("One file, or several").set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#reading .error")).to_contain_text(
        "could be variant, who. Name its column with the field “Bot”"
    )

    page.get_by_label("Bot", exact=True).select_option("variant")
    page.get_by_label("Rater", exact=True).select_option("who")
    page.get_by_role("checkbox", name="wit").check()
    page.get_by_role("button", name="Read again").click()
    expect(page.locator("#reading")).to_contain_text("who: 6 raters")
    expect(page.locator("#table3").get_by_role("row", name="<i>new</i>")).to_contain_text("4.50")
    expect(page.locator("#table3")).not_to_contain_text("Mood")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert any(
        name.endswith("table3.csv") for name in zipfile.ZipFile(download.value.path()).namelist()
    )

    address = page.url
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("were deleted")).to_be_visible()
    page.goto(address)
    expect(page.get_by_text("These files are gone")).to_be_visible()
