from collections.abc import Iterable


def seeds(files: Iterable[bytes]) -> Iterable[bytes]:
    return (text for text in files if len(text) < 4096 and b'Cache"' in text)
