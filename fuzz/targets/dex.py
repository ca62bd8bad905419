from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    return (file for file in files if file.startswith(b"dex\n") or (file.startswith(b"PK") and b"classes.dex" in file))
