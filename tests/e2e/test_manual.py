"""The commands of the READMEs, of docs/ and of each --help work, and print what is shown beneath them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from desk import furnish
from service import serving
from tools import ROOT, unstack

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
HELPS = ["decode", "group", "store", "serve", "dex", "dex run", "trace", "trace record", "bootimg"]
NOT_RUN = {
    "a synopsis": r"\[[A-Z-]|-s MAPS",
    "it never ends; the test serves on a free port in its place": r"unstack serve",
    "it is for Windows": r"C:\\",
    "tests/package runs what is installed": r"pkg-config|command -v|libexec|tools/bin|\.tar\.gz|build/unstack",
    "test_pipelines.py runs it on a Gradle build's folder": r"^curl .*\\$",
}


def blocks_of(text):
    indented = re.findall(r"(?m)(?<=\n\n)(?: {4,}.*\n)+", re.sub(r"(?s)```.*?```", "", text))
    return indented + re.findall(r"(?s)```sh\n(.*?)```", text)


def commands_in(block):
    """Each with the lines that follow it, where the block marks its commands with a prompt."""
    lines = [line.strip() for line in block.splitlines()]
    if lines[0].startswith("$ "):
        return [(command, shown) for command, *shown in map(str.splitlines, "\n".join(lines)[2:].split("\n$ "))]
    return [(line, []) for line in lines if re.search(r'(?<![\w/"-])unstack( |$)|^curl ', line)]


def runnable(commands):
    return [pair for pair in commands if not any(re.search(mark, pair[0]) for mark in NOT_RUN.values())]


def commands_of(page):
    return runnable(pair for block in blocks_of(page.read_text()) for pair in commands_in(block))


def is_shown(wanted, text):
    """Dots stand for anything, and addresses are the compiler's to choose."""
    pattern = re.escape(wanted.strip()).replace(r"\.\.\.", ".*")
    return re.search(re.sub(r"\b0{8}\w{8}\b|0x\w+|(?<=\\\+)\d+(?=\\\))", r"\\w+", pattern), text)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return furnish(tmp_path_factory.mktemp("desk"))


def run(command):
    home = Path.cwd()
    env = {"HOME": str(home), "PATH": f"{home}/bin:{os.environ['PATH']}", "FAKE_DEVICE": str(home / "phone.json")}
    # A recording goes to a name that the desk's own, longer trace must get back.
    kept = Path("tap.trace").read_bytes()
    if "trace record" in command:
        Path("tap.trace").unlink()
    shell = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(shell, input="\n", env=os.environ | env, capture_output=True, text=True, timeout=120)
    Path("tap.trace").write_bytes(kept)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def run_all(desk, commands):
    shutil.copytree(desk, ".", symlinks=True, dirs_exist_ok=True)
    with serving(store="served") as service:
        for command, shown in commands:
            command = command.replace("localhost:8642", service.url).replace("curl ", "curl --fail --noproxy '*' ")
            printed = run(command)
            assert all(is_shown(line, printed) for line in shown), f"{command}\n{printed}"


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_a_page(desk, page):
    run_all(desk, commands_of(page))


@pytest.mark.parametrize("command", HELPS)
def test_the_examples_of_a_help(desk, command):
    examples = re.search(r"Examples:\n((?:  .*\n)+)", unstack(*command.split(), "--help").out)[1]
    commands = runnable(commands_in(examples))
    assert commands
    run_all(desk, commands)


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_before_and_after_is_real(desk, page):
    logs = [desk / name for name in ("crash.log", "java.log", "jscrash.log")]
    before, after = "".join(log.read_text() for log in logs), unstack(*logs, "-s", desk / "shop").out
    for line in re.search(r"(?s)```diff\n(.*?)```", (ROOT / page).read_text())[1].splitlines():
        seen = bool(is_shown(line[1:], before)), bool(is_shown(line[1:], after))
        assert seen == {" ": (True, True), "-": (True, False), "+": (False, True)}[line[0]], line


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page.name, path, anchor)
            reached |= {target} if page.name == "README.md" else set()
    assert set(PAGES) - reached == {ROOT / "README.md"}
