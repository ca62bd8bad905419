"""Measures which lines of src/ and capture/ the tests run, and fails below the floor. See docs/architecture.md."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

FLOOR = 85
ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/coverage"
PROFILES = BUILD / "profiles"
LLVM = subprocess.check_output([ROOT / "scripts/llvm-version"], text=True).strip()
# The counters lie in a mapped file, so a process that is killed, or that crashes on purpose, still leaves them.
FLAGS = "-fprofile-instr-generate -fcoverage-mapping -mllvm -runtime-counter-relocation -Qunused-arguments"
# Other targets than x86-64 with glibc, and tests that map a plug-in by hand or at a set address, which counters upset.
NOT_COUNTED = "musl or x86] or x86- or [arm or -arm or thumb or unloaded_ones_address or from_an_apk or 16_kb"


def run(*command: str | Path, **env: str) -> None:
    subprocess.run(command, cwd=ROOT, env=os.environ | env, check=True)


def run_tests() -> None:
    options = ["-DUNSTACK_TESTS=ON", "-DCMAKE_BUILD_TYPE=Debug", f"-DCMAKE_C_FLAGS=-O1 {FLAGS}"]
    run("cmake", "-B", BUILD, "--log-level=WARNING", f"-DCMAKE_C_COMPILER=clang-{LLVM}", *options)
    run("cmake", "--build", BUILD, "-j", str(os.cpu_count()))
    shutil.rmtree(PROFILES, ignore_errors=True)
    env = {"LLVM_PROFILE_FILE": f"{PROFILES}/%m%c.profraw", "UNSTACK": str(BUILD / "unstack")}
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-n", "auto", "--dist", "loadfile"]
    run("ctest", "--test-dir", BUILD, "--output-on-failure", "-E", "^replay_", **env)
    run(*pytest, "tests/e2e", "--ignore=tests/e2e/test_structure.py", **env)  # the counters are exported too
    run(*pytest, "tests/vm/test_sweep.py", "tests/vm/test_programs.py", "-n0", **env)
    capture = [f"tests/capture/test_{name}.py" for name in ("faults", "walks", "jni")]
    run(*pytest, *capture, "-k", f"not ({NOT_COUNTED})", NATIVE_CC=f"clang-{LLVM}", NATIVE_CFLAGS=FLAGS, **env)


def measured_lines() -> dict[Path, tuple[int, int]]:
    """For each file that was compiled: how many lines ran, and how many could."""
    profile = BUILD / "all.profdata"
    run(f"llvm-profdata-{LLVM}", "merge", "--failure-mode=all", "-o", profile, *PROFILES.iterdir())
    programs = ["unstack-run", "unstack-serve", "unstack-bootimg", "libunstack.so"]
    programs += map(str, BUILD.glob("capture/**/*.o"))  # llvm-cov misreads an archive's unaligned members
    command = [f"llvm-cov-{LLVM}", "export", "-summary-only", f"-instr-profile={profile}", "unstack"]
    export = json.loads(subprocess.check_output(command + [f"-object={name}" for name in programs], cwd=BUILD))
    summaries = {
        Path(BUILD, file["filename"]).resolve(): file["summary"]["lines"] for file in export["data"][0]["files"]
    }
    return {path: (lines["covered"], lines["count"]) for path, lines in summaries.items()}


def main() -> int:
    if "--report-only" not in sys.argv:
        run_tests()
    measured = measured_lines()
    ran: Counter[str] = Counter()
    lines: Counter[str] = Counter()
    for path in sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("tools/**/*.[ch]"), *ROOT.glob("capture/**/*.[ch]")]):
        # Code for another system counts as not run, to its last line.
        unbuilt = len(path.read_text().splitlines()) if "windows" in path.relative_to(ROOT).parts else 0
        covered, count = measured.get(path, (0, unbuilt))
        top, folder = path.relative_to(ROOT).parts[:2]
        for name in (f"{top}/", f"{top}/{folder}/") if top == "src" else (f"{top}/",):
            ran[name] += covered
            lines[name] += count
    for name in sorted(lines):
        print(f"{name:14} {ran[name]:6} of {lines[name]:6} lines  {100 * ran[name] / lines[name]:5.1f}%")
    return int(any(100 * ran[name] < FLOOR * lines[name] for name in ("src/", "tools/", "capture/")))


if __name__ == "__main__":
    sys.exit(main())
