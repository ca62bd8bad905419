"""The service's routes."""

import fcntl
import gzip
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ledger
import pytest
import shop
from releases import JAVA_FRAME, add, listed, mapping_text, prune, read_only, snapshot
from service import read_reply, serving
from tools import ROOT, objcopy, tool, unstack, write

OPENAPI = json.loads((ROOT / "src/serve/openapi.json").read_text())
JSON_TYPES = {str: "string", int: "integer", bool: "boolean", list: "array", dict: "object", type(None): "null"}


@pytest.fixture
def service():
    with serving() as running:
        yield running


def crash():
    return shop.frames(shop.WITH_ID)


def frames_in(reply):
    assert reply.status == 200, reply.body
    return shop.frames_of(reply.json)


def function_in(reply):
    return frames_in(reply)[0]["source"][0]["function"]


def test_an_upload_makes_the_store_and_decoding_answers_as_the_command_does(service, tmp_path):
    assert service.get("/api/releases").json == {"releases": []}
    assert shop.statuses(frames_in(service.decode(crash()))) == {"missing"}
    assert not Path("store").exists()
    archive = shop.archive(tmp_path / "symbols.zip", {"arm64-v8a/libshop.so": shop.library()})
    first, again = (service.upload(archive, package="shop", release="2.1") for _ in range(2))
    assert (first.status, again.status) == (201, 200)
    assert first.json == {"changed": True, "releases": listed(), "remarks": []}
    assert [(release["package"], release["version"]) for release in listed()] == [("shop", "2.1")]
    assert service.get("/api/releases").json == {"releases": listed()}
    assert frames_in(service.decode(crash())) == shop.decode(crash(), "store")
    assert shop.lines_of(frames_in(service.decode(crash()))) == shop.wanted()


def test_it_serves_the_default_store():
    unstack("store", "add", shop.library())
    with serving(store=None) as service:
        assert shop.lines_of(frames_in(service.decode(crash()))) == shop.wanted()


@pytest.mark.parametrize("pack", [gzip.compress, lambda log: log.decode().encode("utf-16"), lambda log: iter([log])])
def test_logs_may_be_packed_or_chunked(service, pack):
    service.upload(shop.library())
    assert shop.lines_of(frames_in(service.decode(pack(crash().encode())))) == shop.wanted()


def test_text_and_several_reports(service):
    service.upload(mapping_text("Cart"), name="mapping.txt")
    reply = service.decode(JAVA_FRAME, format="text")
    assert reply.headers["Content-Type"].startswith("text/plain")
    assert reply.body.startswith(b"\tat shop.Cart.pay(Cart.java:12)\n")
    assert len(service.decode((shop.BANNER + crash()) * 3).body.splitlines()) == 3


def test_the_root_cause_and_the_first_frame_in_the_app_are_named(service):
    service.upload(mapping_text("Cart"), name="mapping.txt")
    report = service.decode(f"java.lang.Error: outer\n\tat java.A.b(A.java:1)\nCaused by: a.b: why\n{JAVA_FRAME}").json
    assert report["root_cause"] == {"type": "shop.Cart", "message": "why"}
    assert report["first_in_app"]["source"]["function"] == "shop.Cart.pay"


def test_a_character_is_escaped_wherever_it_stands(service):
    messages = [f"<{'a' * at}{odd}{'b' * (17 - at)}>" for odd in '"\\\x01\x1f\x7f\x85é' for at in range(18)]
    for message in messages:
        reply = service.decode(f"java.lang.Error: {message}\n{JAVA_FRAME}")
        assert reply.json["cause"]["message"] == message
        assert not re.search("[\x7f\x85]", reply.body.decode())


def test_a_damaged_log_is_decoded_as_far_as_it_goes(service):
    *reports, last = map(json.loads, service.decode(gzip.compress(crash().encode())[:-4]).body.splitlines())
    assert shop.frames_of(*reports)
    assert list(last) == ["error"]


def test_a_release_can_be_chosen(service):
    for version, name in (("1", "Old"), ("2", "New")):
        service.upload(mapping_text(name), name="mapping.txt", release=version)
    assert shop.statuses(frames_in(service.decode(JAVA_FRAME))) == {"ambiguous"}
    assert function_in(service.decode(JAVA_FRAME, release="1")) == "shop.Old.pay"
    assert service.decode(JAVA_FRAME, release="3").refuses(422, "no release 3")


def test_what_another_process_does_to_the_store_is_seen_at_once(service, tmp_path):
    add(write(tmp_path / "mapping.txt", mapping_text("Old")))
    assert function_in(service.decode(JAVA_FRAME)) == "shop.Old.pay"
    add(write(tmp_path / "mapping.txt", mapping_text("New")), shop.library())
    assert shop.statuses(frames_in(service.decode(JAVA_FRAME))) == {"ambiguous"}
    assert shop.statuses(frames_in(service.decode(crash()))) == {"resolved"}
    prune("--keep", "0")
    assert shop.statuses(frames_in(service.decode(crash()))) == {"missing"}


def test_mistakes_are_told_in_json(service):
    assert service.decode("").refuses(422, "no stack frame")
    assert service.decode(shop.library().read_bytes()).refuses(422, "not a log")
    assert service.decode(crash(), format="xml").refuses(400, "json or text")
    assert service.upload(b"x").refuses(400, "name the file")
    assert service.upload(b"", name="a.so").refuses(422, "a.so: the file is empty")
    assert service.upload(b"words", name="notes.txt").refuses(422, "notes.txt: holds no symbols")
    assert service.upload(b"PK\3\4" + bytes(99), name="cut.zip").refuses(422, "cut.zip")
    assert service.ask("POST", "/api/symbols?name=a", b"x", {"Content-Type": "multipart/form-data"}).status == 415
    assert service.ask("GET", "/healthz", b"x").refuses(400, "no body")
    for path in (
        "/api",
        "/api/decode/",
        "/../store/unstack-store",
        "/buildid/",
        "/buildid/abcd",
        "/buildid/a/b/debuginfo",
    ):
        assert service.get(path).refuses(404, "no such route")


def test_an_archive_with_a_damaged_part_fails_after_the_rest_is_kept(service, tmp_path):
    entries = {"libshop.so": shop.library(), "libcut.so": shop.older().read_bytes()[:2000]}
    for is_first in (True, False):
        reply = service.upload(shop.archive(tmp_path / "symbols.zip", entries))
        assert reply.refuses(422, "symbols.zip!libcut.so: ")
        assert (reply.json["changed"], reply.json["releases"]) == (is_first, listed())
        assert_fits(reply.json, {"$ref": "/Addition"})
    assert shop.lines_of(frames_in(service.decode(crash()))) == shop.wanted()


def test_split_dwarf_is_uploaded_in_one_archive(service, tmp_path):
    path = ledger.build(tmp_path / "build", "-gsplit-dwarf")
    log = "".join(f"#00 pc {at:016x} libledger.so (BuildId: {shop.build_id(path)})\n" for at in ledger.addresses(path))
    wanted = [frame.get("source") for frame in shop.decode(log, path)]
    archive = shop.archive(tmp_path / "a.zip", {file.name: file for file in (path, *path.parent.glob("*.dwo"))})
    shutil.rmtree(path.parent)
    assert service.upload(archive).json["remarks"] == []
    reports = map(json.loads, service.decode(log).body.splitlines())
    assert [frame.get("source") for report in reports for frame in shop.frames_of(report)] == wanted


def test_a_parameter_that_the_openapi_file_lacks_is_refused(service):
    assert service.upload(mapping_text("A"), name="mapping.txt", version="2").refuses(400, "no parameter `version`")
    assert service.decode(JAVA_FRAME, relase="2").refuses(400, "no parameter `relase`")
    assert not Path("store").exists()
    for path in ("/api/decode", "/api/symbols"):
        query = "".join(f"{known['name']}=json&" for known in OPENAPI["paths"][path]["post"]["parameters"])
        assert service.ask("POST", f"{path}?{query}", b"x").status == 422


def test_a_read_only_store_decodes_even_without_its_indexes():
    add(shop.library())
    next(Path("store").rglob("*.index")).unlink()
    before = snapshot(Path("store"))
    with read_only("store") as wrapper, serving(wrapper=wrapper) as service:
        assert service.upload(shop.older()).refuses(500, "Permission denied")
        assert shop.lines_of(frames_in(service.decode(crash()))) == shop.wanted()
        assert service.get("/api/releases").json == {"releases": listed()}
        assert service.get(f"/buildid/{shop.build_id(shop.library())}/debuginfo").body == shop.library().read_bytes()
    assert snapshot(Path("store")) == before


def test_replies_do_not_tell_where_the_store_is(tmp_path):
    store = tmp_path / 'a "secret" place'
    with serving(store=store) as service:
        replies = [service.decode(crash()), service.upload(b"x", name="x"), service.upload(shop.library())]
        replies += [service.decode(crash(), format=form) for form in ("text", "json")]
        assert replies[-1].json["modules"][0]["path"].startswith(".build-id/")
        assert not [reply for reply in replies if re.search(rb"secret|temporary", reply.body)]
        line = f"#00 pc 00001000 {store}/libx.so"
        assert frames_in(service.decode(line))[0]["text"] == line


def test_an_upload_that_waits_holds_up_no_decoding(service):
    add(shop.library())
    content = shop.older().read_bytes()
    with open("store/lock") as lock, service.start_body("/api/symbols?name=libshop.so", len(content)) as peer:
        fcntl.flock(lock, fcntl.LOCK_EX)
        peer.sendall(content)
        for _ in range(20):
            assert shop.lines_of(frames_in(service.decode(crash()))) == shop.wanted()
        fcntl.flock(lock, fcntl.LOCK_UN)
        assert read_reply(peer).status == 201


def test_many_clients_decode_while_others_upload(service):
    service.upload(shop.library())
    log, wanted = crash(), shop.wanted()

    def work(number):
        if number % 10 == 0:
            return service.upload(mapping_text(f"C{number}"), name="mapping.txt").status == 201
        if number % 10 == 1:
            return {service.get("/metrics").status, service.get("/api/releases").status} == {200}
        return shop.lines_of(frames_in(service.decode(log))) == wanted and service.decode(JAVA_FRAME).status == 200

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(200)))


def test_debuginfod_clients_get_the_right_copy(service, tmp_path, monkeypatch):
    identity = shop.build_id(shop.library())
    stripped = shop.stripped(shop.library(), tmp_path / "libshop.so")
    debug = objcopy(shop.library(), tmp_path / "libshop.so.debug", "--only-keep-debug")
    service.upload(stripped)
    assert service.get(f"/buildid/{identity}/debuginfo").refuses(404, "no debug data")
    service.upload(debug)
    monkeypatch.setenv("DEBUGINFOD_URLS", service.url)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for kind, wanted in (("debuginfo", debug), ("executable", stripped)):
        assert Path(tool("debuginfod-find", kind, identity).strip()).read_bytes() == wanted.read_bytes()
        head = service.ask("HEAD", f"/buildid/{identity.upper()}/{kind}").headers
        assert head["X-DEBUGINFOD-SIZE"] == head["Content-Length"] == str(wanted.stat().st_size)
        assert head["X-DEBUGINFOD-FILE"].startswith(f".build-id/{identity[:2]}/")
    assert service.get(f"/buildid/{identity}/source{shop.SOURCE}").refuses(403, "source")
    for bad in ("", "ab", "..", "%2e%2e", "f" * 500):
        assert service.get(f"/buildid/{bad}/debuginfo").status == 404
    shutil.rmtree("store")
    assert service.get(f"/buildid/{identity}/debuginfo").status == 404


def test_metrics_count_by_route_and_never_by_what_was_asked(service):
    for number in range(3):
        service.get(f"/nowhere{number}")
        service.get(f"/buildid/abc{number}/debuginfo")
        service.decode(crash())
    text = service.get("/metrics").body.decode()
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    assert {name: value for name, value in values.items() if name.startswith("unstack_requests_total")} == {
        'unstack_requests_total{route="other",code="404"}': "3",
        'unstack_requests_total{route="/buildid/{id}/debuginfo",code="404"}': "3",
        'unstack_requests_total{route="/api/decode",code="200"}': "3",
    }
    assert values['unstack_request_duration_seconds_bucket{route="/api/decode",le="+Inf"}'] == "3"
    assert values["unstack_frames_total"] == values["unstack_unresolved_frames_total"] == str(3 * len(shop.calls()))


def test_the_openapi_file_has_exactly_the_real_routes():
    table = re.findall(r'\{"(GET|POST)", "(/[^"]*)"', (ROOT / "src/serve/routes.c").read_text())
    described = [(method.upper(), path) for path, methods in OPENAPI["paths"].items() for method in methods]
    assert sorted(table) == sorted(described)
    with serving(token="sesame") as service:
        assert service.get("/openapi.json").json == OPENAPI
        for method, path in described:
            operation, url = OPENAPI["paths"][path][method.lower()], path.format(id="abcd", path="a/b.c")
            assert str(service.ask(method, url).status) in operation["responses"]
            assert service.ask("DELETE", url).headers["Allow"].startswith(method)
            stranger = service.ask(method, url, headers={"Authorization": ""})
            assert stranger.status == (200 if operation.get("security") == [] else 401)


def assert_fits(value, schema):
    """For as much of JSON Schema as the file uses. A member that it does not describe fails too."""
    if "$ref" in schema:
        schema = OPENAPI["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    assert value in schema["enum"] if "enum" in schema else JSON_TYPES[type(value)] in schema["type"]
    if isinstance(value, dict):
        assert set(schema["required"]) <= set(value)
        for name, member in value.items():
            assert_fits(member, schema["properties"][name])
    for item in value if isinstance(value, list) else ():
        assert_fits(item, schema["items"])


def test_replies_fit_the_openapi_schemas(service):
    for reply in (service.upload(shop.library()), *(service.upload(mapping_text(name), name="m.txt") for name in "AB")):
        assert_fits(reply.json, {"$ref": "/Addition"})
    for log in (crash(), shop.frames(shop.WITH_ID, path=shop.older()), JAVA_FRAME):
        assert_fits(service.decode(log).json, {"$ref": "/Report"})


def test_a_plus_in_a_query_stays(service):
    for name, spelt in [("A", "1.2.0+45"), ("B", "1.2.0%2045"), ("C", "2%2B1"), ("D", "3%20beta")]:
        assert service.ask("POST", f"/api/symbols?name=m.txt&release={spelt}", mapping_text(name)).status == 201
    assert {release["version"] for release in listed()} == {"1.2.0+45", "1.2.0 45", "2+1", "3 beta"}
    for name, spelt in [("A", "1.2.0+45"), ("B", "1.2.0%2045"), ("C", "2+1"), ("D", "3+beta")]:
        assert f"shop.{name}.pay".encode() in service.ask("POST", f"/api/decode?&release={spelt}", JAVA_FRAME).body
    assert service.ask("POST", "/api/decode?release=4+1", JAVA_FRAME).refuses(422, "no release 4+1")
