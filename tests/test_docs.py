import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "chatbots/pretrained/README.md", *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_page_on_security_names_all_that_the_source_keeps_in_the_home_folder():
    packages = ("analysis", "chatbots", "evalsite", "surveys")
    source = "".join(path.read_text() for name in packages for path in ROOT.glob(f"{name}/**/*.py"))
    names = re.findall(r'(?:HOME|home\()\)?(?: / |, prefix=)"([^"]+)"', source)
    table = (ROOT / "docs/hosting/security.md").read_text().split("## The home folder")[1]
    assert len(names) > 8
    assert not {name for name in names if f"`{name}" not in table and not name.endswith(".lock")}
