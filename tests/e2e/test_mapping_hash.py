"""A mapping is refused if its pg_map_hash shows an edit, and taken however else it was saved."""

import hashlib
import random
from pathlib import Path

import pytest
from releases import add, listed
from tools import unstack, write

BODY = """\
shop.Cart -> a.a:
# {"id":"sourceFile","fileName":"Cart.kt"}
    1:4:long shop.Price.cents():12:15 -> a
    1:4:void pay():40 -> a
      # {"id":"com.android.tools.r8.residualsignature","signature":"()V"}
shop.Login -> a.b:
    1:8:void signIn():70:77 -> a
"""
COMPOSE = "ComposeStackTrace -> $$compose:\n  1:1:void shop.B.f():3:3 -> m$2\n  1:1:void shop.A.g():9:9 -> m$1\n"
STACK = "\tat a.a.a(SourceFile:2)\n"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def hashed(body=BODY, appended=""):
    """As R8 writes it; with `appended`, as the Compose plug-in then rewrites it."""
    version = '{"id":"com.android.tools.r8.mapping","version":"2.2"}'
    ids = f"# pg_map_id: {sha256(body)[:7]}\n# pg_map_hash: SHA-256 {sha256(body + appended)}\n"
    return f"# compiler: R8\n# {version}\n{ids}{body}{appended}"


SAVED = {
    "as written": hashed(),
    "CRLF": hashed().replace("\n", "\r\n"),
    "BOM": "\ufeff" + hashed(),
    "UTF-16": hashed().replace("\n", "\r\n").encode("utf-16"),
    "no last line feed": hashed().rstrip(),
    "blank lines after": hashed() + "\n\n",
    "comment before": "# uploaded by a pipeline\n" + hashed(),
    "comment after the header": hashed().replace("shop.Cart ->", "# build: 21\nshop.Cart ->"),
    "comment after": hashed() + "# build: 21\n",
    "record after": hashed() + '# {"build":21}\n',
    "tabs": hashed().replace("    ", "\t"),
    "no indentation": "".join(line.strip() + "\n" for line in hashed().splitlines()),
    "classes after": hashed() + COMPOSE,
    "another mapping after": hashed() + hashed("j$.time.Clock -> j$.time.a:\n"),
    "Compose": hashed(appended=COMPOSE),
    "Compose with CRLF": hashed(appended=COMPOSE).replace("\n", "\r\n"),
    "Compose, sorted": hashed(appended=COMPOSE).replace(
        COMPOSE, "".join(COMPOSE.splitlines(True)[i] for i in (0, 2, 1))
    ),
}

ALTERED = {
    "a class short": hashed().split("shop.Login")[0],
    "a caller short": hashed().split("    1:4:void pay")[0],
    "cut in a line": hashed()[:-4],
    "cut in the hash": hashed().split("shop.Cart")[0][:-9],
    "header alone": hashed().split("shop.Cart")[0],
    "another line": hashed().replace(":40", ":41"),
    "another line, with CRLF": hashed().replace(":40", ":41").replace("\n", "\r\n"),
    "a member more": hashed() + "    9:9:void signOut():80 -> a\n",
    "edited before Compose": hashed(appended=COMPOSE).replace(":40", ":41"),
    "cut in Compose": hashed(appended=COMPOSE)[:-4],
}


@pytest.mark.parametrize("way", SAVED)
def test_a_mapping_that_was_only_saved_again_answers(way):
    mapping = write(Path("mapping.txt"), SAVED[way])
    retraced = unstack("retrace", "--quiet", mapping, stdin=STACK)
    assert "shop.Cart.pay(Cart.kt:40)" in retraced.out and retraced.err == ""
    add(mapping)
    for symbols in (mapping, "store"):
        assert "shop.Cart.pay(Cart.kt:40)" in unstack("-s", symbols, stdin=STACK).out


@pytest.mark.parametrize("way", ALTERED)
def test_an_altered_mapping_is_refused(way):
    mapping = write(Path("mapping.txt"), ALTERED[way])
    assert "mapping.txt was edited or cut short" in add(mapping, status=1).err
    assert listed() == []
    assert "mapping.txt was edited or cut short" in unstack("retrace", mapping, stdin=STACK).err


def test_the_hash_is_right_for_any_length():
    draw = random.Random(1)
    for size in [*range(1, 140, 3), *(draw.randrange(1 << 21) for _ in range(6))]:
        text = hashed(BODY + f"shop.{'C' * size} -> a.c:\n")
        unstack("retrace", "--verify-mapping-file-hash", write(Path("mapping.txt"), text))
        assert unstack("retrace", write(Path("crlf.txt"), text.replace("\n", "\r\n"))).err == ""
