import gc
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from surveys.sandbox.app import Sandbox
from tests.support import prolific_spec, skip_unless
from tests.support.processes import PATIENCE_SECONDS

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

# The shell is Chromium without its windows, and takes half the processor time.
CHROMIUM_NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]
# These start first, so that no process is still at a long file when the others have ended.
SLOWEST = (
    "tests/evalsite/test_cluster.py",
    "tests/surveys/recruiting/test_histories.py",
    "tests/evalsite/test_upgrade.py",
    "tests/evalsite/test_deploy.py",
    "tests/browser/",
    "tests/surveys/recruiting/",
    "tests/chatbots/",
    "tests/evalsite/",
)


def pytest_configure():
    # With torch and pandas loaded, each full search for garbage goes through a million objects.
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(config, items):
    def rank(item):
        return [*map(item.nodeid.startswith, SLOWEST), True].index(True)

    if hasattr(config, "workerinput"):
        items.sort(key=rank)
    gc.freeze()  # What has been imported lives to the end.


@pytest.fixture(scope="session")
def django_db_modify_db_settings_parallel_suffix():
    """Each test process has its own home, where the servers that it starts expect the database."""


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EVALSITE_TEST_DATA")
    skip_unless(
        folder,
        "needs the real corpora: set EVALSITE_TEST_DATA (see the development page)",
    )
    return Path(folder)


@pytest.fixture(autouse=True)
def prolific_exchanges():
    """Every call that a test makes to the Prolific stand-in, and its answer, must fit the spec.
    Without the spec, test_prolific_spec.py skips with the reason, or fails in CI."""
    exchanges, handle = [], Sandbox.handle

    def recording(self, request):
        response = handle(self, request)
        if prolific_spec.is_api_call(request):
            exchanges.append((request, response))
        return response

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sandbox, "handle", recording)
        yield exchanges
    if exchanges and (path := os.environ.get(prolific_spec.VARIABLE)):
        spec = prolific_spec.load_spec(path)
        assert not {fault for exchange in exchanges for fault in spec.faults(*exchange)}


@pytest.fixture
def site(transactional_db, settings):
    """The real server, in a thread, on the test database."""
    from evalsite.server import serve_in_thread

    with serve_in_thread() as url:
        settings.EVALSITE_URL = url
        yield SimpleNamespace(url=url)


# Playwright holds the thread's event loop, so it must be gone before tests that run their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, CHROMIUM_NAMES)), None
    )
    skip_unless(program, "needs Chromium on PATH, or its path in CHROMIUM")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        crashes = []
        context.on("weberror", lambda crash: crashes.append(crash.error))
        yield context.new_page()
    assert not crashes
