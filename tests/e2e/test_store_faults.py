"""A store under kill -9, a full disk, many writers and damage."""

import itertools
import os
import re
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ledger
import pytest
import releases
import shop
from releases import JAVA_FRAME, add, listed, prune, read_only, snapshot
from shop import WITH_ID, assert_decodes, decode, frames, library, older, statuses, stripped
from tools import UNSTACK, objcopy, tool, unstack, write

STORE = Path("store")
ADD = [UNSTACK, "store", "add", "--store", STORE]
NO_LEAK_CHECK = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # it cannot work under a tracer


@pytest.fixture
def build(tmp_path):
    """A release that betters the stripped library in the store, and an older release that must not suffer."""
    add("--release", "1", older(), stripped(library(), tmp_path / "old/libshop.so"))
    objcopy(library(), tmp_path / "build/libshop.so.debug", "--only-keep-debug")
    write(tmp_path / "build/mapping.txt", releases.mapping_text("Cart", "abc1234") + "# padding\n" * 9000)
    return tmp_path / "build"


def contents():
    """Without the records, which hold the time."""
    return {path: path.read_bytes() if path.name != "release.json" else None for path in snapshot(STORE)}


def assert_whole(*states):
    """Each file is as in one of the states, and each frame has a right answer or none."""
    for path, content in contents().items():
        if not path.name.startswith(".unstack-") and path.name not in ("busy", "pending.json"):
            assert content in [state.get(path, b"absent") for state in states], path
    native, java = decode(frames(WITH_ID), STORE), decode(JAVA_FRAME, STORE)[0]
    assert shop.lines_of(native) == shop.wanted() or statuses(native) <= {"name-only", "missing", "mismatch"}
    assert java["status"] == "missing" or java["source"][0]["function"] == "shop.Cart.pay"
    listed()


def killed_at_each_change(command):
    """Runs the command on a fresh copy of the store, killed at each call that changes the disk in turn."""
    shutil.copytree(STORE, "pristine")
    for call in ("write", "fsync", "/^mkdir", "/^rename", "/^(unlink|rmdir)"):
        for number in itertools.count(1):
            shutil.rmtree(STORE)
            shutil.copytree("pristine", STORE)
            kill = ["strace", "-fo", os.devnull, "-e", f"inject={call}:signal=KILL:when={number}"]
            done = subprocess.run([*kill, *command], capture_output=True, env=NO_LEAK_CHECK)
            if done.returncode == 0:
                break
            assert done.returncode == -signal.SIGKILL, done.stderr
            yield


def before_and_after(command):
    before = contents()
    shutil.copytree(STORE, "saved")
    tool(*command)
    after = contents()
    shutil.rmtree(STORE)
    Path("saved").rename(STORE)
    return before, after


def test_adding_can_be_killed_at_any_moment_and_run_again(build):
    before, after = before_and_after([*ADD, build])
    kills = 0
    for _ in killed_at_each_change([*ADD, build]):
        kills += 1
        assert_whole(before, after)
        assert_decodes(frames(WITH_ID, path=older()), STORE, path=older())
        add(build)
        assert contents() == after
    assert kills > 15


def test_pruning_removes_the_libraries_of_an_add_that_was_killed(tmp_path):
    add(older())
    before = contents()
    for _ in killed_at_each_change([*ADD, library()]):
        prune("--older-than", "1w")
        assert len(listed()) == 2 or contents() == before


def test_pruning_can_be_killed_at_any_moment_and_run_again(build):
    add("--release", "1", write(build / "old.txt", releases.mapping_text("Cart")))
    add("--release", "2", build)
    command = [UNSTACK, "store", "prune", "--store", STORE, "--keep", "1"]
    before, after = before_and_after(command)
    kills = 0
    for _ in killed_at_each_change(command):
        kills += 1
        assert_whole(before)
        assert_decodes(frames(WITH_ID), STORE)
        prune("--keep", "1")
        assert contents() == after
    assert kills > 8 and len(after) < len(before)


def test_a_full_disk_at_any_write_loses_nothing(build):
    before, after = before_and_after([*ADD, build])
    shutil.copytree(STORE, "pristine")
    failures = 0
    for call, number in itertools.product(("write", "fsync", "/^mkdir"), range(1, 9)):
        shutil.rmtree(STORE)
        shutil.copytree("pristine", STORE)
        full = ["strace", "-fo", os.devnull, "-e", f"inject={call}:error=ENOSPC:when={number}"]
        done = subprocess.run([*full, *ADD, build], capture_output=True, text=True, env=NO_LEAK_CHECK)
        failures += done.returncode
        assert done.returncode == 0 or (done.returncode == 1 and "No space left on device" in done.stderr)
        assert not list(STORE.rglob(".unstack-*"))
        assert_whole(before, after)
        add(build)
        assert contents() == after
    assert failures > 8


def unsynced_after(command):
    """What a loss of power could undo when the command returns, and each record that could outlast its files."""
    calls = "trace=/^mkdir,/^rename,fsync,write"
    done = subprocess.run(["strace", "-fyo", "calls", "-e", calls, *command], capture_output=True, env=NO_LEAK_CHECK)
    assert done.returncode == 0
    files, folders, faults = set(), set(), []
    for call, arguments in re.findall(r"^\d+ +(\w+)\((.*)\) += \d+$", Path("calls").read_text(), re.MULTILINE):
        if call in ("write", "fsync"):
            path = Path(re.match(r"\d+<(.*?)>", arguments)[1])
            (files.add if call == "write" else files.discard)(path)
            folders.discard(path)
            continue
        old, *_, new = [Path(name).absolute() for name in re.findall(r'"(.*?)"', arguments) * 2]
        if new.suffix != ".index":
            faults += [new] * (old in files or (new.name == "release.json" and bool(folders)))
            folders.add(new.parent)
    return [*faults, *folders]


def test_a_loss_of_power_after_adding_loses_nothing(build):
    assert unsynced_after([*ADD, build]) == []
    split = ledger.build(build, "-gsplit-dwarf", "arm64-v8a").parent
    assert unsynced_after([*ADD[:-1], "new/folders/store", split, library()]) == []
    assert len(re.findall("fsync", Path("calls").read_text())) > 10


def test_a_write_that_stops_half_way_leaves_no_half(build):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60000, 60000))

    before, after = before_and_after([*ADD, build])
    done = subprocess.run([*ADD, build], capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert_whole(before, after)
    assert len(listed()) == 1


def test_eight_writers_beside_readers(tmp_path):
    bare = stripped(library(), tmp_path / "libshop.so")
    log, sources = frames(WITH_ID) + "\n" + JAVA_FRAME, []
    for n in range(8):
        sources.append(
            [write(tmp_path / f"{n}/mapping.txt", releases.mapping_text("Cart", f"{n:07}")), [bare, library()][n % 2]]
        )

    def keep_adding(n):
        for version in range(3):
            add("--release", f"{n}.{version}", *sources[n])

    with ThreadPoolExecutor(8) as pool:
        writers, has_had_lines = [pool.submit(keep_adding, n) for n in range(8)], False
        while not all(writer.done() for writer in writers):
            if not (STORE / "unstack-store").exists():
                continue
            assert unstack("-s", STORE, stdin=log).err == ""
            *native, java = decode(log, STORE)
            has_had_lines |= statuses(native) == {"resolved"}
            assert shop.lines_of(native) == shop.wanted() or not has_had_lines
            assert java["status"] == "missing" or java["source"][0]["line"] == 12
        [writer.result() for writer in writers]
    assert len(listed()) == 24
    assert_decodes(frames(WITH_ID), STORE)


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:64].ljust(path.stat().st_size, b"\0")),
    "another version": lambda path: path.write_bytes(path.read_bytes()[:8] + b"\x63" + path.read_bytes()[9:]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_index_is_passed_over_or_rebuilt(tmp_path, damage):
    add(library(), write(tmp_path / "mapping.txt", releases.mapping_text("Cart", "abc1234")))
    log, good = frames(WITH_ID) + "\n" + JAVA_FRAME, contents()
    wanted, indexes = unstack("-s", STORE, stdin=log).out, list(STORE.rglob("*.index"))
    assert len(indexes) == 2
    for index in indexes:
        DAMAGE[damage](index)
    damaged = contents()
    with read_only(STORE) as wrapper:
        program, *rest = *wrapper, UNSTACK
        done = unstack(*rest, "-s", STORE, stdin=log, program=program)
        assert (done.out, done.err, contents()) == (wanted, "", damaged)
        assert "Permission denied" in unstack(*rest, *ADD[1:], older(), program=program, status=1).err
    assert unstack("-s", STORE, stdin=log).out == wanted
    assert contents() == good


def test_a_copy_that_cannot_be_read_is_not_replaced(tmp_path):
    add(library())
    (copy,) = STORE.rglob("*.debug")
    copy.chmod(0)
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*as_user, *ADD, stripped(library(), tmp_path / "libshop.so")]
    done = subprocess.run(command, capture_output=True, text=True)
    copy.chmod(0o644)
    assert (done.returncode, copy.read_bytes()) == (1, library().read_bytes())
    assert "Permission denied" in done.stderr


def test_a_damaged_original_is_named_and_adding_mends_it(tmp_path):
    originals = library(), write(tmp_path / "mapping.txt", releases.mapping_text("Cart", "abc1234"))
    add(*originals)
    good = contents()
    for path in [*STORE.rglob("*.debug"), *STORE.rglob("mapping.txt")]:
        path.write_bytes(path.read_bytes()[:20])
    done = unstack("-s", STORE, stdin=frames(WITH_ID))
    assert ".debug: " in done.err and statuses(decode(frames(WITH_ID), STORE)) == {"missing"}
    assert "add it again" in unstack("store", "list", "--store", STORE).out
    add(*originals)
    assert contents() == good


def test_a_running_decoder_meets_what_is_added_later(tmp_path):
    add(older())
    with subprocess.Popen([UNSTACK, "-s", STORE, "--jsonl"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as decoder:
        for path, wanted in [
            (older(), b"mismatch"),
            (stripped(library(), tmp_path / "a.so"), b"name-only"),
            (library(), b"resolved"),
        ]:
            add(path)
            decoder.stdin.write(b'{"id": 1, "log": "%s"}\n' % frames(WITH_ID).splitlines()[0].encode())
            decoder.stdin.flush()
            assert b'"status":"%s"' % wanted in decoder.stdout.readline()
        decoder.stdin.close()
