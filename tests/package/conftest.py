import pytest


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, tmp_path_factory, monkeypatch):
    """Nothing leads back to the checkout, to the user's files, or to the make that started the tests."""
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp(name)))
    for name in ("DEBUGINFOD_URLS", "LD_LIBRARY_PATH", "DESTDIR", "PREFIX", "MAKEFLAGS", "MAKELEVEL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
