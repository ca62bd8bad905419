import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS / "vm")]


@pytest.fixture(autouse=True)
def only_the_given_symbols(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "no-store"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    monkeypatch.chdir(tmp_path)
