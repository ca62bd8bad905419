"""Which files the summary may quote."""

import json

import pytest
from maps import source_map
from tools import TARGETS, llvm, tool, unstack, write

LOG = "Error: no\n    at f (app.js:1:1)\n"


def quotes(source, place, folder, **env):
    write(folder / "dist/app.js.map", json.dumps(source_map(str(source), {1: [(1, 1, 1)]})))
    out = unstack("-s", place, stdin=LOG, env=env).out
    assert "First frame in the app" in out
    return "the text" in out


@pytest.mark.parametrize(
    "source", ["../../home/keys.js", "home/keys.js", "{}/home/keys.js", "src/link.js", ".env", ".git/config"]
)
def test_a_map_cannot_name_a_file_outside(tmp_path, source):
    project = tmp_path / "project"
    write(project / ".env", "the text\n")
    write(project / ".git/config", "the text\n")
    write(project / "src/own.js", "the text\n")
    (project / "src/link.js").symlink_to(write(tmp_path / "home/keys.js", "the text\n"))
    assert not quotes(source.format(tmp_path), project, project)
    assert quotes("src/own.js", project, project)


@pytest.mark.parametrize("sign", ["android/settings.gradle", "package.json"])
def test_the_project_around_what_was_given(tmp_path, sign):
    project = tmp_path / "project"
    source = write(project / "src/own.js", "the text\n")
    assert not quotes(source, project / "dist", project)
    write(project / sign, "")
    assert quotes(source, project / "dist", project)
    assert quotes(source, project / "dist/app.js.map", project)
    assert not quotes(source, project / "dist", project, HOME=str(project), USERPROFILE=str(project))


def test_dwarf_cannot_name_a_file_outside(tmp_path):
    secret = write(tmp_path / "home/keys.c", "the text\n" * 3)
    source = write(tmp_path / "project/a.c", f'#line 2 "{secret}"\nint f(int *p) {{ return *p; }}\n')
    library = tmp_path / "project/liba.so"
    tool(llvm("clang"), *TARGETS["x86_64"], "-g", "-O1", "-shared", "-nostdlib", "-fuse-ld=lld", source, "-o", library)
    log = f"#00 pc {tool(llvm('llvm-nm'), '-D', library).split()[0]}  /data/app/x/liba.so\n"
    out = unstack("-s", library.parent, stdin=log).out
    assert "keys.c:2" in out and "the text" not in out
    assert "the text" in unstack("-s", library.parent, "-s", secret.parent, stdin=log).out
