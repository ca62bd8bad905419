"""The checkout, its commands, and a way to run programs."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"

# From the program's own table, so that a new command is tested without a word here.
TABLE = re.findall(r'\{"([\w-]+)", (\w+), (true|false)', (ROOT / "tools/unstack/main.c").read_text())
COMMANDS = [name for name, _, _ in TABLE]
SIBLINGS = [name for name, function, _ in TABLE if function == "sibling_main"]
DROP_INS = [name for name, _, is_drop_in in TABLE if is_drop_in == "true"]


def run(*args: object, stdin: str = "", **env: object) -> str:
    """The output of a program that must succeed. Other keywords are added to its environment."""
    environment = os.environ | {name: str(value) for name, value in env.items()}
    done = subprocess.run([str(a) for a in args], input=stdin, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
