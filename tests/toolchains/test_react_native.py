"""Metro's bundles, run by Hermes and V8. metro-symbolicate and the marks in the sources say what each frame is."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest
import releases
from maps import spots
from shop import copy, decode, frames_of, reports, statuses
from tools import tool, unstack, write

HERE = Path(__file__).parent
HERMES = HERE / "node_modules/hermes-engine-cli/linux64-bin/hermes"
COMPILERS = {
    "0.12": HERMES.with_name("hermesc"),
    "1": HERE / "node_modules/hermes-compiler/hermesc/linux64-bin/hermesc",
}
BUNDLE = "index.android.bundle"
COMPOSED = f"android/app/build/generated/sourcemaps/react/release/{BUNDLE}.map"
HALVES = f"android/app/build/intermediates/sourcemaps/react/release/{BUNDLE}"
SCENARIOS = ["property", "constructor", "library", "generator", "jsx", "subclass", "overflow", "awaited"]
POSITION = re.compile(r"(?m)^ +at (?:(.+) \()?(?:address at )?(.+):(\d+):(\d+)\)?$")


def metro(*words, stdin=None):
    return tool("node", HERE / "metro.js", *words, stdin=stdin)


def compile_bundle(project, compiler, out):
    """Bytecode at `out`. Returns Hermes's own map, and the composed one."""
    tool(compiler, "-w", "-emit-binary", "-O", "-output-source-map", "-out", out, project / "out/plain.bundle")
    own = Path(f"{out}.map").rename(f"{out}.compiler.map")
    return own, metro("compose", project / "out/plain.bundle.map", own)


def build_release(project, version, code):
    """Leaves what React Native's Gradle plug-in leaves, where it does."""
    own, composed = compile_bundle(project, COMPILERS["0.12"], project / "out" / BUNDLE)
    write(project / COMPOSED, composed)
    own.rename(copy(project / "out/plain.bundle.map", project / f"{HALVES}.packager.map").parent / own.name)
    releases.gradle(project / "android/app/build", version, code, None)


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """Two versions of one app. The later has a module more, so nearly all of its code has moved."""
    root = tmp_path_factory.mktemp("react-native")
    for version in ("2.1", "2.2"):
        shutil.copytree(HERE / "react_native", root / version)
        (root / version / "vendor").rename(root / version / "node_modules")
        write(root / version / "package.json", '{"name": "shop"}')
    write(root / "2.2/src/Offer.js", "export const offer = (cents) => [cents, cents - 1].join(' to ');\n")
    write(root / "2.2/index.js", "import './src/Offer';\n" + (root / "2.2/index.js").read_text())
    metro("bundle", root / "2.1", root / "2.2")
    build_release(root / "2.1", "2.1", 21)
    build_release(root / "2.2", "2.2", 22)
    return root / "2.1", root / "2.2"


@pytest.fixture(scope="module")
def app(projects):
    return projects[0]


def hermes_log(project):
    return tool(HERMES, "-w", "-b", BUNDLE, cwd=project / "out")


def update_log(project):
    """The same bytecode, run from where Expo Updates keeps a downloaded bundle, and under the name that it gives."""
    code = project / "out" / BUNDLE
    path = f"files/.expo-internal/{hashlib.md5(code.read_bytes()).hexdigest()}"
    return tool(HERMES, "-w", "-b", copy(code, Path(path))).replace("files/", f"/data/user/0/{releases.PACKAGE}/files/")


def stacks_in(log):
    return dict(re.findall(r"(?ms)^=== (\w+)\n(.*?)(?=^===|\Z)", log))


def in_bundle(frames):
    return [frame for frame in frames if not re.search(r"InternalBytecode|node:", frame["text"])]


def symbolicated(log, source_map):
    """What metro-symbolicate makes of each frame in the bundle, in the form of spots()."""
    found = [match for match in POSITION.finditer(log) if not re.search(r"InternalBytecode|node:", match[2])]
    positions = json.dumps([[int(match[3]), int(match[4])] for match in found])
    answers = json.loads(metro("symbolicate", source_map, 0 if "address at" in log else 1, stdin=positions))
    assert len(answers) > 50
    return [(a["name"], a["source"], a["line"], a["column"]) if a["source"] else "unmapped" for a in answers]


def assert_as_metro(log, source_map, *symbols, flags=()):
    decoded = in_bundle(decode(log, *symbols, flags=flags))
    assert spots(decoded) == symbolicated(log, source_map)
    assert statuses(decoded) <= {"resolved", "unmapped"}
    return decoded


def marked_lines(project, scenario):
    files = [project / "index.js", *(project / "src").iterdir(), project / "node_modules/money/index.js"]
    lines = [(str(path), n, text) for path in files for n, text in enumerate(path.read_text().splitlines(), 1)]
    return {(path, n) for path, n, text in lines if re.search(rf"@{scenario}\b", text)}


RUNS = {
    "bytecode": lambda app: (hermes_log(app), app / COMPOSED),
    "hermes-plain": lambda app: (tool(HERMES, "-w", app / "out/plain.bundle"), app / "out/plain.bundle.map"),
    "hermes-minified": lambda app: (tool(HERMES, "-w", app / "out/minified.bundle"), app / "out/minified.bundle.map"),
    "v8-plain": lambda app: (tool("node", app / "out/plain.bundle"), app / "out/plain.bundle.map"),
    "v8-minified": lambda app: (tool("node", app / "out/minified.bundle"), app / "out/minified.bundle.map"),
}


@pytest.mark.parametrize("run", RUNS)
def test_frames_are_metro_symbolicates(app, run):
    log, source_map = RUNS[run](app)
    assert_as_metro(log, source_map, source_map)
    assert_as_metro(log, source_map, app)


@pytest.mark.parametrize("run", RUNS)
def test_each_stack_has_its_marked_lines_and_its_cause(app, run):
    stacks = stacks_in(RUNS[run](app)[0])
    assert list(stacks) == SCENARIOS
    for scenario, stack in stacks.items():
        (report,) = reports(stack, app)
        marked = marked_lines(app, scenario)
        assert marked and marked <= {spot[1:3] for spot in spots(frames_of(report))}, scenario
        assert ": ".join(report["cause"].values()) == stack.splitlines()[0]
        assert len(report["stacks"]) == 1, scenario


def test_the_apps_first_frame_is_in_its_own_source(app):
    for scenario, stack in stacks_in(hermes_log(app)).items():
        (report,) = reports(stack, app)
        assert report["first_in_app"]["source"]["file"] == str(app / "src/Cart.ts"), scenario
        assert statuses(frame for frame in frames_of(report) if frame["in_app"]) == {"resolved"}, scenario


def test_the_form_of_a_javascript_exception(app):
    """React Native rewrites the frames of a fatal error as NAME@LINE:COLUMN, with columns from 0."""
    log = re.sub(r"(?m)^.*InternalBytecode.*\n", "", hermes_log(app))
    rewritten = re.sub(r"(?m)^ +at (\S+) \(native\)$", r"\1@-1", POSITION.sub(r"\1@\3:\4", log))
    assert spots(decode(rewritten, app)) == symbolicated(log, app / COMPOSED)


@pytest.mark.parametrize("added", [0, 1])
def test_offsets_without_address_at(app, added):
    log = hermes_log(app)
    rewritten = re.sub(r"address at (.*):(\d+)", lambda match: f"{match[1]}:{int(match[2]) + added}", log)
    assert spots(in_bundle(decode(rewritten, app))) == symbolicated(log, app / COMPOSED)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_call_in_the_bytecode(app, compiler, tmp_path):
    """No VM is published for the newer bytecode, so the offsets come from the compiler's own listing."""
    _, composed = compile_bundle(app, COMPILERS[compiler], tmp_path / BUNDLE)
    source_map = write(tmp_path / f"{BUNDLE}.map", composed)
    listing = tool(COMPILERS[compiler], "-b", "-dump-bytecode", "-pretty-disassemble=false", tmp_path / BUNDLE)
    functions = re.split(r"(?m)^(?:NCFunction|Function|Constructor)<", listing)[1:]
    log = "".join(
        f"    at f (address at {BUNDLE}:1:{start + int(offset)})\n"
        for start, code in zip(json.loads(composed)["x_hermes_function_offsets"]["0"], functions, strict=True)
        for offset in re.findall(r"(?m)^\[@ (\d+)\] (?:Call|Construct|Throw|GetById)", code)
    )
    decoded = decode(log, source_map)
    assert spots(decoded) == symbolicated(log, source_map)
    assert sum(frame["status"] == "approximate" for frame in decoded) <= (
        0 if compiler == "0.12" else len(decoded) / 20
    )


# Which map


@pytest.mark.parametrize("given", [COMPOSED, "android", "."])
def test_an_update_is_answered_by_the_only_map_that_fits(app, given):
    decoded = assert_as_metro(update_log(app), app / COMPOSED, app / given)
    assert not any(frame["verified"] for frame in decoded)


def test_the_positions_choose_among_updates(projects, tmp_path):
    for number, project in enumerate(projects):
        copy(project / COMPOSED, tmp_path / f"dist/index-{number}.hbc.map")
    for number, project in enumerate(projects):
        stack = stacks_in(update_log(project))["property"]
        (report,) = reports(stack, tmp_path / "dist")
        assert report["first_in_app"]["source"]["file"] == str(project / "src/Cart.ts")
        assert f"index-{number}.hbc.map" in unstack("-s", tmp_path / "dist", stdin=stack).out
        assert "chosen from 2 maps" in unstack("-s", tmp_path / "dist", stdin=stack).out


def test_maps_that_all_fit_are_ambiguous(app, tmp_path):
    """An edit to a comment moves lines and leaves the bytecode as it was."""
    copy(app / COMPOSED, tmp_path / "dist/a.hbc.map")
    write(tmp_path / "dist/b.hbc.map", (app / COMPOSED).read_text().replace("src/Cart.ts", "src/Basket.ts"))
    assert decode(update_log(app), tmp_path / "dist")[0]["status"] == "ambiguous"


@pytest.mark.parametrize("log_of", [hermes_log, update_log])
def test_another_builds_map_is_refused(projects, log_of):
    for ran, other in (projects, projects[::-1]):
        for scenario, stack in stacks_in(log_of(ran)).items():
            for given in (other / COMPOSED, other / "android"):
                assert statuses(in_bundle(decode(stack, given))) == {"mismatch"}, scenario


@pytest.mark.parametrize(
    ("run", "wrong"),
    [
        ("bytecode", f"{HALVES}.packager.map"),
        ("bytecode", "out/minified.bundle.map"),
        ("hermes-plain", COMPOSED),
        ("v8-minified", COMPOSED),
        ("v8-plain", "out/minified.bundle.map"),
    ],
)
def test_the_map_of_another_step_is_refused(app, run, wrong):
    stack = stacks_in(RUNS[run](app)[0])["property"]
    assert statuses(in_bundle(decode(stack, app / wrong))) == {"mismatch"}


# Through a store


@pytest.fixture
def store(projects):
    for project in projects:
        releases.add(project / "android")
    return Path("store")


@pytest.mark.parametrize("log_of", [hermes_log, update_log])
def test_a_store_of_two_releases(projects, store, log_of):
    for project in projects:
        assert_as_metro(log_of(project), project / COMPOSED, store)
        assert_as_metro(log_of(project), project / COMPOSED, store, flags=["--release", project.name])
    assert statuses(in_bundle(decode(log_of(projects[0]), store, flags=["--release", "2.2"]))) == {"mismatch"}


def test_the_apps_version_confirms_the_shipped_bundle_and_no_update(app, store):
    for log_of, is_verified in ((hermes_log, True), (update_log, False)):
        first = decode(f"Package: {releases.PACKAGE} v21 (2.1)\n" + log_of(app), store)[0]
        assert (first["status"], first["verified"]) == ("resolved", is_verified)


def test_an_update_that_is_stored_beside_the_shipped_bundle(projects, tmp_path):
    shipped, update = projects
    releases.add(shipped / "android")
    exported = copy(update / COMPOSED, tmp_path / "dist/index-0f3a.hbc.map")
    releases.add("--package", releases.PACKAGE, "--release", "2.1", exported.parent)
    assert_as_metro(hermes_log(shipped), shipped / COMPOSED, "store")
    assert_as_metro(update_log(update), update / COMPOSED, "store")
    # React Native's own report of a fatal error does not say which bundle ran.
    assert_as_metro(hermes_log(update), update / COMPOSED, "store")
