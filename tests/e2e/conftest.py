import signal

import pytest

# Under nohup, or in the background, the program would inherit ignored signals. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, monkeypatch):
    """The program sees only the symbols that a test gives it."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "no-store"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    monkeypatch.delenv("UNSTACK_DEBUGINFOD_URLS", raising=False)
    monkeypatch.chdir(tmp_path)
