"""The tarball, unpacked far from the checkout, and programs outside that link its library."""

import json
import re
import shutil
import subprocess
import tarfile

import pytest

from batch import BOX
from runner import BINARY, ROOT

BUILD = BINARY.parent

pytestmark = [
    pytest.mark.xdist_group("install"),
    pytest.mark.skipif(
        not (shutil.which("cpack") and (BUILD / "cmake_install.cmake").exists()),
        reason="it needs CMake, and the program in its build folder",
    ),
]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unpack(config, folder):
    run("cpack", "--config", BUILD / config, "-B", folder / "packed", cwd=folder)
    (tarball,) = (folder / "packed").glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        top = archive.getnames()[0].split("/")[0]
    run("tar", "xf", tarball, cwd=folder)
    shutil.rmtree(folder / "packed")
    return folder / top


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return unpack("CPackConfig.cmake", tmp_path_factory.mktemp("installed"))


def test_the_tarball_runs_its_example_from_anywhere(prefix, tmp_path):
    config = prefix / "share/gpusim/configs/run.toml"
    keys = ["--set=output.dir=out", "--set=time.steps=2"]
    assert "state" in run(prefix / "bin/gpusim", "--config", config, *keys, cwd=tmp_path)
    assert (tmp_path / "out/snapshot_001.hdf5").exists()
    licences = (prefix / "share/doc/gpusim/docs/licences.md").read_text()
    assert all(words in licences for words in ("FFTW | GPL", "cuFFT | NVIDIA's proprietary"))
    for file in (prefix / "lib/cmake/gpusim").iterdir():
        assert str(ROOT) not in file.read_text()


def build_outside(prefix, folder, lines):
    """Builds a CMake project of these lines against the installed package, in folder/build."""
    head = ["cmake_minimum_required(VERSION 3.25)", "project(outside LANGUAGES CXX)"]
    (folder / "CMakeLists.txt").write_text("\n".join([*head, *lines, ""]))
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-GNinja"]
    cache = (BUILD / "CMakeCache.txt").read_text()
    options += [f"-D{line}" for line in re.findall(r"^CMAKE_\w+_COMPILER:.*", cache, re.MULTILINE)]
    run("cmake", "-S", ".", "-B", "build", *options, cwd=folder)
    run("cmake", "--build", "build", "--parallel", "2", cwd=folder)
    return folder / "build"


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    """The programs of each installed example lie in a folder of its name under this one."""
    projects = sorted((prefix / "share/gpusim/examples").glob("*/CMakeLists.txt"))
    assert len(projects) == len(list(ROOT.glob("examples/*/CMakeLists.txt")))
    lines = [f'add_subdirectory("{each.parent}" {each.parent.name})' for each in projects]
    return build_outside(prefix, tmp_path_factory.mktemp("examples"), lines)


def test_a_program_outside_adds_a_stage_and_steps(examples, gpusim):
    program = examples / "own_stage/own_stage"
    config = BOX | {"pipeline.device": "auto"}
    line = run(program, gpusim.write_config(config), "pipeline.order=reversed", cwd=gpusim.folder)
    assert line == f"6 steps in the order reversed: state_hash {gpusim.run(config).state_hash}\n"


@pytest.fixture
def plugin(examples):
    return examples / "own_plugin/libown_plugin.so"


def test_a_plugins_variant_is_like_any_other(plugin, gpusim, device):
    plain = BOX | {"pipeline.device": device}
    config = plain | {"pipeline.plugins": [plugin], "pipeline.reset": "pairs"}
    own = gpusim.run(config)
    assert own.timings["pipeline"]["reset"] == "pairs"
    assert own.state_hash == gpusim.run(plain).state_hash
    gpusim.command("--config", own.out / "config.toml", "--dry-run", "--overwrite")

    file = gpusim.write_config(config | {"output.dir": "bench"})
    assert "pairs" in gpusim.command("list", "--config", file).stdout
    gpusim.command("bench", "--config", file, "--seconds=0")
    rows = json.loads((gpusim.folder / "bench/bench.json").read_text())["stages"]
    assert [row["stage"] for row in rows if row["variant"] == "pairs" and "bytes" in row] == [
        "reset"
    ]

    swept = config | {'sweep."pipeline.reset"': ["pairs", "memset"], "output.dir": "sweep"}
    gpusim.command("sweep", "--config", gpusim.write_config(swept))
    assert (gpusim.folder / "sweep/sweep.csv").read_text().count(own.state_hash) == 2


def test_a_library_that_does_not_fit_is_refused_by_name(plugin, gpusim):
    code = plugin.read_bytes()
    causes = {
        "older.so": (code.replace(b"built for 0.", b"built for 7."), "was built for gpusim 7."),
        "foreign.so": (code.replace(b"gpusim plugin", b"foreign thing"), "is no plugin"),
        "damaged.so": (b"text" + code, "cannot be loaded"),
        "twin.so": (code, 'adds reset = "pairs", and that name is taken'),
        "absent.so": (None, "is not a file"),
    }
    for name, (content, cause) in causes.items():
        if content:
            (gpusim.folder / name).write_bytes(content)
        refused = gpusim.run(BOX | {"pipeline.plugins": [plugin, name]}, status=2)
        assert f"{name} {cause}" in refused.error


def installed_headers(prefix):
    """Their paths, by the names under which a program includes them."""
    top = prefix / "include"
    files = [path for path in top.rglob("*") if path.is_file()]
    is_public = lambda path: path.parent in (top, top / "gpusim")  # noqa: E731
    return {str(p.relative_to(top if is_public(p) else top / "gpusim")): p for p in files}


def pulled_in(headers, *names):
    found = set(names)
    for name in names:
        included = re.findall(r'^#include "(.*)"', headers[name].read_text(), re.MULTILINE)
        found |= pulled_in(headers, *included)
    return found


def test_only_the_public_headers_and_those_for_extensions_are_installed(prefix):
    headers = installed_headers(prefix)
    public = pulled_in(headers, "gpusim.hpp")
    assert len(public) <= 15
    assert not any(name.startswith(("sim/", "kernels/")) for name in public)
    for_extensions = pulled_in(
        headers,
        "kernels/backend/cuda.cuh",
        "kernels/gravity/external_field.cuh",
        "kernels/pairs/tree_walk.hpp",
        "kernels/physics/pair_force.hpp",
        "kernels/stages/gather/push_particle.cuh",
        "kernels/stages/registry.hpp",
        "sim/external/potential_registration.hpp",
    )
    assert set(headers) == public | for_extensions


def test_the_installed_headers_compile_together(prefix, tmp_path):
    names = sorted(name for name in installed_headers(prefix) if name.endswith(".hpp"))
    (tmp_path / "all.cpp").write_text("".join(f"#include <{name}>\n" for name in reversed(names)))
    lines = [
        "find_package(gpusim 0.2 REQUIRED)",
        "add_library(all_headers OBJECT all.cpp)",
        "target_link_libraries(all_headers PRIVATE gpusim::sim)",
    ]
    assert list(build_outside(prefix, tmp_path, lines).rglob("all_headers.dir/*.o"))


def test_the_source_tarball_has_the_sources_and_no_build(tmp_path):
    source = unpack("CPackSourceConfig.cmake", tmp_path)
    names = {path.name for path in source.iterdir()}
    assert names >= {"CMakeLists.txt", "configs", "io", "kernels", "layouts", "sim", "tools"}
    assert not names & {"build", "out", ".git", ".venv"}
    assert (source / "io/output/output_folder.cpp").exists()
