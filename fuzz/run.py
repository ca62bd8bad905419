"""Fuzzes targets one after another, each for a span of processor time. See docs/architecture.md."""

import argparse
import os
import re
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ROOT / "fuzz/targets"
STATE = Path(os.environ.get("UNSTACK_FUZZ_STATE", ROOT / "build/fuzz/state"))
BOUNDS = ["-max_len=65536", "-timeout=30", "-rss_limit_mb=2048"]


def harvest() -> Path:
    """What the end-to-end tests write, gathered once."""
    folder = STATE / "harvest"
    if not folder.exists():
        draft = STATE / "harvest-draft"
        draft.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "harvest"]
            command += ["-n", "auto", "--dist", "loadfile", f"--basetemp={scratch}", "tests/e2e"]
            env = os.environ | {"PYTHONPATH": str(ROOT / "fuzz"), "UNSTACK_HARVEST": str(draft)}
            subprocess.run(command, cwd=ROOT, env=env, check=True)
        draft.rename(folder)
    return folder


def corpus_of(name: str, program: Path, env: dict[str, str]) -> Path:
    """A new one gets those seeds that reach new code. NAME.py, if there is one, makes them of the harvested files."""
    corpus = STATE / "corpus" / name
    if corpus.exists():
        return corpus
    with tempfile.TemporaryDirectory() as scratch:
        seeds = harvest()
        if (recipe := TARGETS / f"{name}.py").exists():
            made = runpy.run_path(str(recipe))["seeds"](path.read_bytes() for path in sorted(seeds.iterdir()))
            seeds = Path(scratch)
            for number, seed in enumerate(made):
                (seeds / str(number)).write_bytes(seed)
        corpus.mkdir(parents=True)
        merge: list[str | Path] = [program, "-merge=1", *BOUNDS, f"-artifact_prefix={STATE}/{name}-", corpus, seeds]
        subprocess.run(merge, env=env, check=True, capture_output=True)
    return corpus


def processor_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(name: str, seconds: int, env: dict[str, str]) -> bool:
    """Whether the target stayed quiet. Processor time is counted, so a busy machine does not cut the run short."""
    program, log = ROOT / f"build/fuzz/targets/fuzz_{name}", STATE / f"{name}.log"
    command: list[str | Path] = [program, *BOUNDS, "-close_fd_mask=3", f"-artifact_prefix={STATE}/{name}-"]
    command += [f"-dict={words}" for words in TARGETS.glob(f"{name}.dict")]
    command += [corpus_of(name, program, env), *(ROOT / "fuzz/finds").glob(name)]
    spent = 0.0
    with log.open("w") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out) as fuzzer:
        while fuzzer.poll() is None:
            if (spent := processor_seconds(fuzzer.pid)) >= seconds:
                fuzzer.send_signal(signal.SIGUSR1)
            time.sleep(1)
    text = log.read_text(errors="replace")
    runs, edges = (re.findall(r"^#(\d+)\s.* cov: (\d+)", text, re.M) or [(0, 0)])[-1]
    verdict = "quiet" if fuzzer.returncode == 0 else f"FOUND SOMETHING: see {log}"
    print(f"{name}: {spent:.0f} s, {int(runs):,} runs, {int(edges):,} edges: {verdict}", flush=True)
    return fuzzer.returncode == 0


def main() -> int:
    names = sorted(path.stem for path in TARGETS.glob("*.c"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: " + " ".join(names))
    parser.add_argument("--seconds", type=int, default=300)
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(names):
        parser.error(f"no target {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        env = (
            {"UBSAN_OPTIONS": "print_stacktrace=1"} | os.environ | {"TMPDIR": scratch, "UNSTACK_FUZZ_STATE": str(STATE)}
        )
        return int(not all([fuzz(name, arguments.seconds, env) for name in arguments.targets or names]))


if __name__ == "__main__":
    sys.exit(main())
