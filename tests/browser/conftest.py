import pytest

from tests.support.processes import PATIENCE_SECONDS


@pytest.fixture
def phone(browser):
    with browser.new_context(viewport={"width": 360, "height": 640}, has_touch=True) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        crashes = []
        context.on("weberror", lambda crash: crashes.append(crash.error))
        yield context.new_page()
    assert not crashes
