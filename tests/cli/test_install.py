"""The tarball, unpacked far from the checkout, and a program outside that links its library."""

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
    for file in (prefix / "lib/cmake/gpusim").iterdir():
        assert str(ROOT) not in file.read_text()


def test_a_program_outside_adds_a_stage_and_steps(prefix, gpusim):
    source = prefix / "share/gpusim/examples/own_stage"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-GNinja"]
    run("cmake", "-S", source, "-B", "own", *options, cwd=gpusim.folder)
    run("cmake", "--build", "own", cwd=gpusim.folder)

    config = BOX | {"pipeline.device": "auto"}
    arguments = [gpusim.write_config(config), "pipeline.order=reversed"]
    line = run(gpusim.folder / "own/own_stage", *arguments, cwd=gpusim.folder)
    assert line == f"6 steps in the order reversed: state_hash {gpusim.run(config).state_hash}\n"


def test_the_source_tarball_has_the_sources_and_no_build(tmp_path):
    source = unpack("CPackSourceConfig.cmake", tmp_path)
    names = {path.name for path in source.iterdir()}
    assert names >= {"CMakeLists.txt", "configs", "io", "kernels", "layouts", "sim", "tools"}
    assert not names & {"build", "out", ".git", ".venv"}
    assert (source / "io/output/output_folder.cpp").exists()
