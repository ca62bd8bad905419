"""Each allocation fails in turn, on the ways from an address to its source."""

import json
import shutil
from pathlib import Path

import pytest
import test_folded_code as folded
from dwarf_files import CODE, with_symbols
from ledger import addresses, build, ours, start_of
from no_memory import fail_each_allocation
from tools import llvm, objcopy, tool, unstack, write


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("library"), "-gdwarf-5")


def test_addr2line(library):
    asked = [f"{address:x}" for address in addresses(library)[::97]]
    assert b"ledger.cpp" in fail_each_allocation("addr2line", "-Cfie", library, *asked).stdout


def test_long_names_and_rust_names():
    names = [f"_Z1000{'f' * 1000}v", "_RNvNtCs1234_4shop4cart3add", "_RNvC4shopu7caf_dma"]
    offsets = [1 + sum(len(name) + 1 for name in names[:n]) for n in range(len(names))]
    symbols = [(offset, CODE + n, 1) for n, offset in enumerate(offsets)]
    path = write(Path("lib.so"), with_symbols(symbols, "".join(f"\0{name}" for name in [*names, ""]).encode()))
    done = fail_each_allocation("addr2line", "-Cfe", path, *(f"{CODE + n:x}" for n in range(len(names))))
    assert done.stdout.startswith(b"f" * 1000 + b"()\n")


def test_variables_and_a_compressed_debug_file_in_another_folder(tmp_path, library):
    debug = objcopy(library, tmp_path / "away/lib.debug", "--only-keep-debug", "--compress-debug-sections=zlib")
    objcopy(library, tmp_path / "lib.so", "--strip-all", f"--add-gnu-debuglink={debug}")
    requests = f"DATA lib.so {start_of(library, '_ZN6ledger6auditsE')}\ngone.so 1\n"
    done = fail_each_allocation("llvm-symbolizer", "--debug-file-directory=away", stdin=requests.encode(), status=1)
    assert b"ledger.cpp:5" in done.stdout


def test_mini_debug_info(tmp_path, library):
    tool("xz", "-0", objcopy(library, tmp_path / "mini", "--only-keep-debug", "--strip-debug"))
    stripped = objcopy(library, tmp_path / "stripped.so", "--strip-all")
    packed = objcopy(stripped, tmp_path / "packed.so", "--add-section=.gnu_debugdata=mini.xz")
    done = fail_each_allocation("addr2line", "-fe", packed, hex(start_of(library, "_ZN6ledgerL7roundedEl")))
    assert done.stdout == b"_ZN6ledgerL7roundedEl\n??:0\n"


def test_split_dwarf_in_an_archive(tmp_path):
    library = build(tmp_path / "out", "-gdwarf-5 -gsplit-dwarf")
    asked = addresses(library)
    inlined = next(address for address, chain in zip(asked, ours(library, asked)[0], strict=True) if len(chain) > 1)
    log = f"#00 pc {inlined:08x} libledger.so\n"
    archive = shutil.make_archive("symbols", "zip", library.parent)
    shutil.rmtree(library.parent)
    [frame] = json.loads(fail_each_allocation("--json", "-s", archive, stdin=log.encode()).stdout)["stacks"][0][
        "frames"
    ]
    assert len(frame["source"]) > 1


def test_folded_code(tmp_path):
    path = folded.library(tmp_path, cart=folded.CART, pay=folded.PAY, inlined=folded.INLINED)
    top = folded.folded_at(path)
    log = folded.log_of(path, top, folded.call_in(path, "_Z3taxPl"), start_of(path, "_Z5firstPl"))
    assert b"second(long*)" in fail_each_allocation("--json", "-s", path, stdin=log.encode()).stdout


def test_the_choice_between_a_stripped_copy_and_a_whole_one(tmp_path, library):
    objcopy(library, tmp_path / "app/a/libledger.so", "--strip-all")
    objcopy(library, tmp_path / "app/b/libledger.so")
    log = f"#00 pc {start_of(library, 'open_account'):08x} libledger.so\n"
    assert b"bank.cpp" in fail_each_allocation("--json", "-s", "app", stdin=log.encode()).stdout


def test_an_index_is_written_whole_or_not_at_all(library):
    """By the first look-up in a store that lacks it."""
    unstack("store", "add", "--store", "store", library)
    [index] = Path("store").rglob("*.index")
    whole, others = index.read_bytes(), set(index.parent.iterdir()) - {index}

    def check_folder():
        assert set(index.parent.iterdir()) - {index} == others
        assert not index.exists() or index.read_bytes() == whole

    build_id = tool(llvm("llvm-readelf"), "-n", library).split("Build ID: ")[1].split()[0]
    log = f"#00 pc {start_of(library, 'open_account'):08x} libledger.so (BuildId: {build_id})\n"
    done = fail_each_allocation(
        "--json", "-s", "store", stdin=log.encode(), prepare=lambda: index.unlink(missing_ok=True), outcome=check_folder
    )
    assert b"bank.cpp" in done.stdout
