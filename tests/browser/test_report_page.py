from analysis.api import build_report, load
from tests.analysis.made_up import see_record, write_lines
from tests.support import assert_accessible


def test_the_report_stands_alone_and_fits_a_phone(page, tmp_path):
    records = [see_record(n, bot=f"a_bot_with_a_long_name_{n % 3}") for n in range(15)]
    report = build_report(load(write_lines(tmp_path / "log.jsonl", records)))
    (tmp_path / "alone.html").write_text(report.html())
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((tmp_path / "alone.html").as_uri())

    assert len([url for url in requests if not url.startswith("data:")]) == 1
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#table3 tbody tr").count() == 3
    assert_accessible(page)

    assert lines_of(page, "#ranking tbody td.text") == [1] * 3
    page.get_by_text("Human Evaluation Datasheet").click()
    answer = page.locator("#datasheet td.prose").first.bounding_box()
    assert answer["x"] + answer["width"] <= 360

    page.set_viewport_size({"width": 690, "height": 1000})  # The width of A4 within its margins.
    page.emulate_media(media="print")
    assert lines_of(page, "#ranking tbody td.text") == [1] * 3
    assert set(lines_of(page, "#datasheet tbody th[scope=row]")) == {1}


def lines_of(page, cells):
    return page.locator(cells).evaluate_all(
        """cells => cells.map(cell => {
          const range = new Range();
          range.selectNodeContents(cell);
          return range.getClientRects().length;
        })"""
    )


def test_a_phone_shows_the_whole_of_the_ranking_and_its_figures(page, tmp_path):
    bots = ["an-open-model-70b-instruct", "another-open-model-8b", "a_third_model_" * 6]
    votes = [f"{bots[n % 3]},{bots[(n + 1) % 3]},{'AB'[n % 5 > 1]}" for n in range(30)]
    (tmp_path / "votes.csv").write_text("\n".join(["model_a,model_b,winner", *votes]))
    page.set_viewport_size({"width": 360, "height": 740})
    page.set_content(build_report(load(tmp_path / "votes.csv")).html())
    page.get_by_text("Figure: Each bot's strength").click()
    for name in ("ranking", "leaderboard"):
        box = page.locator(f"#figure-{name} img").bounding_box()
        assert 300 < box["x"] + box["width"] <= 360
    assert sorted(lines_of(page, "#ranking tbody td.text"))[:2] == [1, 1]
    for width in (320, 700):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#ranking .scroll").evaluate(
            "box => box.scrollWidth <= box.clientWidth"
        )
