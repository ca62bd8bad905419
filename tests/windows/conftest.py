import pytest


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, monkeypatch):
    """The program sees only the symbols that a test gives it."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "no-store"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    monkeypatch.delenv("UNSTACK_DEBUGINFOD_URLS", raising=False)
    monkeypatch.chdir(tmp_path)
