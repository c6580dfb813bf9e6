"""Folders of any name, and a standard output that takes nothing."""

import os
import subprocess
import tomllib

import pytest

from batch import BOX, ONE_STEP
from runner import BINARY, Gpusim

SMALL = BOX | {"generate.per_side": 8, "time.steps": 2, "pipeline.device": "cpu"}


@pytest.mark.parametrize(
    "name", [b"a\nb\t\x7f ", b"-'\"\\ #[*]{}%s", "é\u2028\uf7e9🌌".encode(), b"n" * 255]
)
def test_a_run_resumes_in_any_folder_that_it_stops_in(gpusim, name):
    folder = gpusim.folder / os.fsdecode(name)
    folder.mkdir()
    inside = Gpusim(folder)
    inside.generate(SMALL).rename(folder / "start.hdf5")
    config = {"input.file": "start.hdf5", "time.steps": 2, "pipeline.device": "cpu"}
    arguments = ("--config", inside.write_config(config))
    inside.command(*arguments, *ONE_STEP, status=75)
    assert "resuming from" in inside.command(*arguments, "--resume").stderr
    assert "done already" in inside.command(*arguments, "--resume").stderr

    written = folder / "out/config.toml"
    assert tomllib.loads(written.read_text())["time"]["steps"] == 2
    assert "done already" in gpusim.command("--config", written, "--resume").stderr


def test_a_folder_whose_name_is_not_utf8_is_refused_before_anything_is_written(gpusim):
    folder = gpusim.folder / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    config = Gpusim(folder).write_config(SMALL)
    process = subprocess.run([BINARY, "--config", config], stderr=subprocess.PIPE)
    assert process.returncode == 2
    assert b"caf\xe9/out: it is not UTF-8" in process.stderr
    assert list(folder.iterdir()) == [config]


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "command",
    ["--help", "list --json", "keys", "--config C", "--config C --dry-run", "sweep --config C"],
)
def test_output_that_cannot_be_written_is_a_failure(gpusim, command, redirection):
    gpusim.write_config(SMALL | {"sweep.generate.seed": [1]}).rename(gpusim.folder / "C")
    line = ["sh", "-c", f'"$0" {command} {redirection}', BINARY]
    process = subprocess.run(line, cwd=gpusim.folder, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 1
    assert process.stderr.endswith("error: cannot write to standard output\n")
    assert (gpusim.folder / "out/sweep.csv").exists() == command.startswith("sweep")
