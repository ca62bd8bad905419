import json
import os
import re
import subprocess

import pytest
from ledger import FIXTURES, addresses, build, start_of
from tools import UNSTACK, llvm, tool, unstack, write


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("library"), "-gdwarf-5")


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--demangle --inlines --default-arch=x86_64",
        "--no-demangle --no-inlines",
        "--inlining --functions",
        "--functions=linkage -a -p",
        "--functions=none --output-style=GNU",
        "--adjust-vma=8",
    ],
)
def test_code_as_llvm(library, flags):
    start = start_of(library, "_ZNK6ledger7Account6newestEv")
    layouts = ['CODE "{}" {:#x}\n', "{} {}\n", "'{}' 0{:o}\n"]
    asked = [a for a in addresses(library) if start + 8 <= a < start + 48] + [0xFFFFFF]
    requests = "".join(layout.format(library, a) for a in asked for layout in layouts)
    wanted = tool(llvm("llvm-symbolizer"), *flags.split(), stdin=requests)
    assert unstack("llvm-symbolizer", *flags.split(), stdin=requests).out == wanted


def test_old_spellings(library):
    address = hex(start_of(library, "_ZNK6ledger7Account6newestEv"))
    out = unstack("llvm-symbolizer", "-demangle=false", "-inlining=true", f"-obj={library}", address).out
    assert "_ZNK6ledger7Account6newestEv\n" in out


def test_data_and_frame(library):
    start = start_of(library, "_ZN6ledger6auditsE")
    out = unstack("llvm-symbolizer", "-e", library, stdin=f"DATA {start + 9}\nDATA 1\nFRAME {start}\n").out
    assert out == f"ledger::audits\n{start} 32\n{FIXTURES}/ledger.cpp:5\n\n??\n0 0\n??:?\n\n??\n\n"


def test_json_arguments_form_an_array(library):
    start = start_of(library, "_ZN6ledger6auditsE")
    requests = [f"DATA {library} {start}", f"{library} {start_of(library, 'open_account')}", "gone.so 1"]
    data, code, gone = json.loads(unstack("llvm-symbolizer", "--output-style=JSON", *requests, status=1).out)
    assert data["Data"] == {"Name": "ledger::audits", "Size": "0x20", "Start": hex(start)}
    assert code["Symbol"][-1]["FunctionName"] == "open_account"
    assert "gone.so" in gone["Error"]["Message"]


def test_every_line_is_answered_and_a_missing_file_reported_once():
    done = unstack("llvm-symbolizer", stdin="gone.so 0x1\nnonsense\ngone.so 0x2\n", status=1)
    assert done.out == "??\n??:0:0\n\nnonsense\n??\n??:0:0\n\n"
    assert done.err.count("gone.so") == 1


@pytest.mark.parametrize("name", ["llvm-symbolizer", "addr2line"])
def test_as_a_sanitizers_symbolizer(tmp_path, name):
    source = """int table[4];
        static inline __attribute__((always_inline)) int peek(int at) { return table[at]; }
        int main(int count, char **words) { return peek(count + 3); }
    """
    tool(llvm("clang"), "-g", "-O1", "-fsanitize=address", write(tmp_path / "over.c", source), "-o", "over")
    (tmp_path / name).symlink_to(UNSTACK)
    env = os.environ | {"ASAN_SYMBOLIZER_PATH": str(tmp_path / name)}
    report = subprocess.run(["./over"], env=env, capture_output=True, text=True, timeout=120).stderr
    assert re.findall(r"#\d+ \w+ in (\w+) \S*over\.c:(\d+)", report) == [("peek", "2"), ("main", "3")], report
