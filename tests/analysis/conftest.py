import pytest

from analysis.report.charts.canvas import Chart


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small report's time."""
    monkeypatch.setattr(Chart, "render", lambda *_: b"")
