"""Exit statuses, the output folder, the timing files and the choice of device."""

import csv
import re
import tomllib

import h5py
import numpy as np
import pytest

from particles import read_snapshot, small_run

NO_GPU_GRANTED = {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_GPUS": "", "SLURM_STEP_GPUS": ""}


@pytest.fixture
def config(gpusim):
    return small_run(gpusim.folder) | {"output.dir": "out"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refusal(gpusim, config, *arguments):
    """Runs over an earlier run's files, and expects exit status 2 and those files untouched."""
    out = gpusim.folder / "out"
    out.mkdir()
    for name in ("config.toml", "snapshot_000.hdf5", "timings.json"):
        (out / name).write_text("earlier")
    before = contents(out)
    run = gpusim.run(config, "--overwrite", *arguments, status=2)
    assert contents(out) == before
    assert run.stdout == ""
    return run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "gravity.mseh=16"], ["gravity.mseh", "gravity.mesh"]),
        (["--set", "gravity.mesh=many"], ["gravity.mesh", "many"]),
        (["--set", "gravity.mesh=15"], ["gravity.mesh", "even"]),
        (["--set", "box.size=-1"], ["box.size"]),
        (["--set", "pipeline.layout=flaot3"], ["pipeline.layout", '"float3"']),
        (["--set=gravity.method=pm", "--set=gravity.softening=1"], ["gravity.softening", "pm"]),
        (["--set", "input.file=absent.h5"], ["absent.h5"]),
        (["--resume"], ["--resume", "--overwrite"]),
        (["--sett", "gravity.mesh=16"], ["sett"]),
    ],
)
def test_a_bad_key_is_refused_in_one_line(gpusim, config, arguments, words):
    run = refusal(gpusim, config, *arguments)
    assert run.stderr.count("\n") == 1
    assert all(word in run.error for word in words), run.error


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"time.end": 0}, "time.end"),
        ({"time.end": None}, "time.end"),
        ({"time.spacing": "log"}, "time.s"),
        ({"output.times": [0.3]}, "output.times"),
        ({"output.redshifts": [5]}, "output.redshifts"),
        ({"box.size": None}, "box.size"),
        ({"gravity.mesh": 4096}, "memory"),
    ],
)
def test_a_run_that_cannot_be_done_is_refused(gpusim, config, changes, word):
    assert word in refusal(gpusim, config | changes).error


@pytest.mark.parametrize(
    ("dataset", "values"),
    [
        ("z", None),
        ("y", np.zeros(999)),
        ("x", np.r_[np.zeros(999), np.nan]),
        ("vy", np.r_[np.zeros(999), np.inf]),
        ("mass", np.r_[np.ones(999), -1]),
    ],
)
def test_a_bad_dataset_is_refused_by_name(gpusim, config, dataset, values):
    with h5py.File(config["input.file"], "r+") as file:
        del file[dataset]
        if values is not None:
            file[dataset] = values
    error = refusal(gpusim, config).error
    assert re.search(rf"input\.h5.*\b{dataset}\b", error), error


def test_a_missing_config_is_refused(gpusim):
    assert "absent.toml" in gpusim.command("--config", "absent.toml", status=2).error


def test_the_version_names_the_commit_and_the_gpus(gpusim):
    pattern = r"gpusim [\d.]+ \(commit [\w-]+\), (without CUDA|CUDA [\d.]+ for .+), with\w* MPI\n"
    assert re.fullmatch(pattern, gpusim.command("--version").stdout)


def test_the_threads_are_those_that_slurm_gave(gpusim, config, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert gpusim.run(config, env={"SLURM_CPUS_PER_TASK": "1"}).timings["threads"] == 1


def test_a_dry_run_writes_nothing(gpusim, config):
    run = gpusim.run(config, "--dry-run")
    assert "memory" in run.stdout.lower()
    assert not run.out.exists()


def test_an_earlier_run_is_replaced_only_on_request(gpusim, config):
    out = gpusim.run(config | {"output.times": [0.125]}).out
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    assert "--overwrite" in gpusim.run(config, status=2).error
    assert contents(out) == before

    gpusim.run(config, "--overwrite")
    assert set(contents(out)) == set(before) - {"snapshot_001.hdf5"}
    assert read_snapshot(out / "snapshot_000.hdf5").time == 0.25


def test_a_run_never_replaces_its_own_input(gpusim, config):
    first = gpusim.run(config)
    before = contents(first.out)
    onward = config | {"input.file": first.snapshots[0], "time.start": 0.25, "time.end": 0.5}
    assert "snapshot_000.hdf5" in gpusim.run(onward, "--overwrite", status=2).error
    assert contents(first.out) == before


@pytest.mark.parametrize("generated", [False, True], ids=["file", "lpt"])
def test_the_written_config_repeats_the_run(gpusim, config, generated):
    if generated:
        config = {
            "generate.per_side": 12,
            "box.size": 50,
            "cosmology.omega_m": 0.31,
            "time.start": 0.02,
            "time.end": 1,
            "time.steps": 3,
            "output.redshifts": [0.7],
        }
    run = gpusim.run(config, "--set", "gravity.assignment=tsc")
    text, first_hash = (run.out / "config.toml").read_text(), run.state_hash
    assert tomllib.loads(text)["pipeline"].items() >= run.timings["pipeline"].items()

    gpusim.command("--config", run.out / "config.toml", "--overwrite")
    assert run.state_hash == first_hash
    assert (run.out / "config.toml").read_text() == text


def test_threads_do_not_change_the_result(gpusim):
    config = small_run(gpusim.folder, 20_000) | {"gravity.mesh": 36}
    one, three = (gpusim.run(config, env={"OMP_NUM_THREADS": n}) for n in ("1", "3"))
    assert (one.timings["threads"], three.timings["threads"]) == (1, 3)
    assert one.state_hash == three.state_hash


def test_timing_files_and_table_tell_one_story(gpusim, config, device):
    run = gpusim.run(config | {"pipeline.device": device})
    timings = run.timings
    expected = {"schema": 1, "device": device, "particles": 1000, "mesh": 16, "steps": 4}
    assert timings.items() >= (expected | {"ranks": 1, "forces": 5}).items()
    assert re.fullmatch("[0-9a-f]{16}", timings["state_hash"])
    assert timings["state_hash"] in run.stdout
    assert "step 4/4" in run.stderr
    assert "\r" not in run.stderr

    def parts(in_loop):
        names = [stage["name"] for stage in timings["stages"] if stage["in_loop"] == in_loop]
        return set("+".join(names).split("+"))

    assert parts(in_loop=True) >= {"reset", "deposit", "solve", "gather", "kick", "drift"}
    assert parts(in_loop=False) >= {"load", "convert", "write"}

    with open(run.out / "timings.csv", newline="") as file:
        calls = list(csv.DictReader(file))
    assert list(calls[0]) == ["step", "stage", "variant", "ms"]
    for name in {call["stage"] for call in calls}:
        times = [float(call["ms"]) for call in calls if call["stage"] == name]
        stages = [stage for stage in timings["stages"] if stage["name"] == name]
        assert len(times) == sum(stage["calls"] for stage in stages)
        assert sum(times) == pytest.approx(sum(stage["total_ms"] for stage in stages), abs=1e-4)
        assert name in run.stdout


def test_without_a_gpu_auto_runs_on_the_cpu_and_says_so(gpusim, config):
    run = gpusim.run(config | {"pipeline.device": "auto"}, env=NO_GPU_GRANTED)
    assert run.timings["device"] == "cpu"
    assert "cpu" in run.stderr.lower()


@pytest.mark.parametrize(
    ("choice", "granted"),
    [("gpu", {}), ("auto", {"CUDA_VISIBLE_DEVICES": "99"}), ("auto", {"SLURM_JOB_GPUS": "0"})],
)
def test_a_gpu_that_was_promised_must_work(gpusim, config, choice, granted):
    config["pipeline.device"] = choice
    run = gpusim.run(config, env=NO_GPU_GRANTED | granted, status=None)
    assert run.status in (1, 2)
    assert all(word in run.error for word in ["GPU", *granted]), run.error
    assert not run.out.exists()
