"""For runs that may fail at any point: each file that they leave must be as the first run wrote it."""

import shutil
from pathlib import Path


class WholeFiles:
    def __init__(self, folder):
        self.folder, self.whole = Path(folder), None

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)

    def check(self):
        files = {path.name: path.read_bytes() for path in self.folder.glob("*")}
        self.whole = files if self.whole is None else self.whole
        assert files.items() <= self.whole.items()
        return files
