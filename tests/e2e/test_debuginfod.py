"""Fetching from debuginfod servers. No test opens a connection to any but its own."""

import http.server
import json
import shutil
import socket
import threading

import ledger
import pytest
import shop
from shop import WITH_ID, build_id, frames, library, older, stripped
from tools import tool, unstack, write


@pytest.fixture
def debuginfod(tmp_path):
    """A server of the files in `files`, by ID. Also the requests that it had, and the client's environment."""
    files, requests = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            content = files.get(self.path.split("/")[2], b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield (
            files,
            requests,
            {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "*"},
        )
        server.shutdown()


def test_a_missing_build_id_is_fetched_once(debuginfod, tmp_path):
    files, requests, env = debuginfod
    files[build_id(library())] = library().read_bytes()
    log = (shop.BANNER + frames(WITH_ID) + frames(WITH_ID, path=older())) * 3
    assert (unstack("-s", library(), "-s", older(), stdin=log, env=env).err, requests) == ("", [])
    done = unstack("--json", "-s", stripped(library(), tmp_path / "libshop.so"), stdin=log, env=env)
    found = shop.frames_of(*map(json.loads, done.out.splitlines()))
    assert [frame["status"] for frame in found].count("resolved") == 3 * len(shop.calls())
    (remark,) = done.err.splitlines()
    assert f"asked debuginfod at {env['DEBUGINFOD_URLS'].removeprefix('http://')} for" in remark
    assert requests == [f"/buildid/{build_id(path)}/debuginfo" for path in (library(), older())]


def test_a_server_that_sends_another_build_gives_no_line(debuginfod):
    files, _, env = debuginfod
    files[build_id(library())] = older().read_bytes()
    assert '"source"' not in unstack("--json", stdin=frames(WITH_ID), env=env).out


def test_a_dwz_file_is_fetched_too(debuginfod, tmp_path):
    files, _, env = debuginfod
    path = ledger.build(tmp_path / "build", "", "gcc")
    rows = [
        f"#{n} pc {a:016x} libledger.so (BuildId: {build_id(path)})\n" for n, a in enumerate(ledger.addresses(path))
    ]
    wanted = unstack("-s", path, stdin="".join(rows)).out.split("==>")[0]
    tool("dwz", "-m", tmp_path / "build/common", path, shop.copy(path, tmp_path / "build/twin"))
    files |= {build_id(file): file.read_bytes() for file in (path, tmp_path / "build/common")}
    shutil.rmtree(tmp_path / "build")
    assert unstack(stdin="".join(rows), env=env).out.split("==>")[0] == wanted


def test_a_failing_server_or_a_missing_client_is_told_once(debuginfod):
    env = debuginfod[2]
    log = frames(WITH_ID) + frames(WITH_ID, path=older())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert unstack(stdin=log, env=env).err.count("DEBUGINFOD_URLS is set, but") == 1
    assert unstack(stdin=log, env=env | {"PATH": "/absent"}).err.count("debuginfod-find is not installed") == 1


@pytest.fixture
def client(tmp_path):
    """Decodes with a stand-in for debuginfod-find. Returns the words of its DEBUGINFOD_URLS, and the remarks."""
    told = tmp_path / "told"
    script = f'#!/bin/sh\necho "$DEBUGINFOD_URLS" >"{told}"\necho "No such file or directory" >&2\nexit 1\n'
    write(tmp_path / "bin/debuginfod-find", script).chmod(0o755)

    def run(*command, **variables):
        told.unlink(missing_ok=True)
        done = unstack(*command, stdin=frames(WITH_ID), env={"PATH": str(tmp_path / "bin")} | variables)
        return told.read_text().split() if told.exists() else None, done.err

    return run


FEDORA = "ima:enforcing https://debuginfod.fedoraproject.org/ ima:ignore "


@pytest.mark.parametrize(
    "urls",
    [
        FEDORA,
        "https://debuginfod.debian.net",
        "https://debuginfod.ubuntu.com ",
        "https://debuginfod.cachyos.org\nhttps://debuginfod.archlinux.org",
        "https://debuginfod.opensuse.org/",
        "https://debuginfod.s.voidlinux.org",
        "HTTP://me@DebugInfoD.Elfutils.org.:80/path",
        "debuginfod.centos.org",
    ],
)
def test_a_distribution_s_server_is_not_asked(client, urls):
    asked, remarks = client(DEBUGINFOD_URLS=urls)
    assert asked is None and "debuginfod" not in remarks


@pytest.mark.parametrize("command", [[], ["group", "-"]])
def test_a_team_s_servers_beside_it_are_asked_and_named_without_their_secrets(client, command):
    ours = ["https://ci:secret@debuginfod.ubuntu.com.example:8/secret", "file:///srv/symbols"]
    asked, remarks = client(*command, DEBUGINFOD_URLS=FEDORA + " ".join(ours))
    assert asked == ["ima:enforcing", "ima:ignore", *ours]
    assert "asked debuginfod at debuginfod.ubuntu.com.example:8, file:///srv/symbols for" in remarks
    assert "secret" not in remarks and "fedora" not in remarks


def test_unstack_s_own_variable_is_taken_as_it_is(client):
    team = "http://symbols.example"
    assert client(DEBUGINFOD_URLS=team, UNSTACK_DEBUGINFOD_URLS=FEDORA)[0] == FEDORA.split()
    assert client(DEBUGINFOD_URLS=team, UNSTACK_DEBUGINFOD_URLS="")[0] is None
