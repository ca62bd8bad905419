"""The end-to-end tests that cannot apply to unstack.exe under wine, by reason."""

NOT_APPLICABLE = {
    "left out of the Windows build": ["test_bootimg.py::*", "test_serve*.py::*"],
}
