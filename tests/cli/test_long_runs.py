"""Runs that go on for long, or past the end that they first had."""

import os
import re
import shutil

import numpy as np
import pytest

from batch import BOX, ONE_STEP, checkpoints, contents, read_rows
from particles import read_snapshot, small_run

FOUR_BODIES = {
    "generate.kind": "plummer",
    "generate.count": 4,
    "gravity.method": "direct",
    "gravity.softening": 0.5,
    "time.end": 10,
}
HALF = BOX | {"time.start": 0.1, "time.end": 0.55, "time.steps": 4, "output.times": [0.2]}
WHOLE = HALF | {"time.end": None, "time.steps": 8}
ADAPTIVE_TREEPM = {
    "gravity.method": "treepm",
    "gravity.softening": 0.2,
    "gravity.mesh": 24,
    "time.steps": None,
}


def stage(run, name):
    return next(each for each in run.timings["stages"] if each["name"] == name)


def peak_memory_kb(gpusim, config, earlier="--overwrite"):
    path = gpusim.write_config({"pipeline.device": "cpu"} | config)
    frees_at_once = {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0"}
    with gpusim.start("--config", path, earlier, env=frees_at_once) as process:
        process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    assert status == 0
    return usage.ru_maxrss


def test_memory_does_not_grow_with_the_steps(gpusim):
    config = FOUR_BODIES | {"output.diagnostics_every": 2}
    short, long = (peak_memory_kb(gpusim, config | {"time.steps": n}) for n in (20_000, 200_000))
    assert long < short + 5000


def test_a_checkpoint_does_not_grow_with_the_steps_or_the_outputs(gpusim):
    config = FOUR_BODIES | {"output.diagnostics_every": 1, "output.snapshots": False}
    short, long = (
        gpusim.run(config | {"time.steps": n + 1, "checkpoint.every_steps": n})
        for n in (3000, 20_000)
    )
    assert stage(long, "checkpoint")["bytes"] < 1.05 * stage(short, "checkpoint")["bytes"]
    rows = read_rows(long.out / "diagnostics.csv")
    assert [int(row["step"]) for row in rows] == list(range(20_002))
    times = [float(r["ms"]) for r in read_rows(long.out / "timings.csv") if r["stage"] == "direct"]
    assert len(times) == stage(long, "direct")["calls"] == 20_002
    assert sum(times) == pytest.approx(stage(long, "direct")["total_ms"], rel=1e-3)
    low, high = np.quantile(times, [0.4, 0.6])
    assert low - 1e-6 <= stage(long, "direct")["median_ms"] <= high + 1e-6


def test_the_timings_of_a_long_run_are_summed(gpusim):
    config = FOUR_BODIES | {"time.steps": 200_000, "checkpoint.every_steps": 150_000}
    run = gpusim.run(config)
    assert (run.out / "timings.csv").stat().st_size < 6.2e6
    rows = [row for row in read_rows(run.out / "timings.csv") if row["stage"] == "direct"]
    assert 198_000 <= int(rows[-1]["step"]) <= 200_000
    total = sum(float(row["ms"]) for row in rows)
    assert total == pytest.approx(stage(run, "direct")["total_ms"], rel=1e-3)


def test_a_dry_run_counts_the_maps_in_a_checkpoint(gpusim):
    config = BOX | {"generate.per_side": 4, "box.size": 400, "time.start": 0.84, "time.steps": 3}
    config |= {"lightcone.redshift": 0.19, "lightcone.shells": 1, "checkpoint.every_steps": 2}
    config |= {"output.dir": "out"}

    def stated_and_used(nside):
        keys = config | {"lightcone.nside": nside}
        dry = gpusim.run(keys, "--dry-run", "--overwrite").stdout
        gpusim.run(keys, "--overwrite", *ONE_STEP, status=75)
        stated = sum(map(int, re.findall(r"memory: (\d+) bytes", dry)))
        return np.array([stated, 1024 * peak_memory_kb(gpusim, keys, "--resume")])

    stated, used = stated_and_used(512) - stated_and_used(1)
    assert used < 1.25 * stated


def test_a_billion_steps_are_planned(gpusim):
    run = gpusim.run(BOX | {"time.steps": 10**9, "output.times": [0.3 + 1e-10]}, "--dry-run")
    assert "steps: 1000000001," in run.stdout


def test_a_table_that_was_removed_is_named(gpusim):
    config = small_run(gpusim.folder) | {"output.dir": "out"}
    (gpusim.run(config, *ONE_STEP, status=75).out / "diagnostics.csv").unlink()
    run = gpusim.run(config, "--resume")
    assert any("diagnostics.csv was removed" in text for text in run.timings["warnings"])
    assert [row["step"] for row in read_rows(run.out / "diagnostics.csv")] == ["4"]


def assert_same_particles(one, other, box=30):
    a, b = read_snapshot(one), read_snapshot(other)
    assert a.time == pytest.approx(b.time)
    assert np.abs((a.positions - b.positions + box / 2) % box - box / 2).max() < 2e-4
    assert np.abs(a.velocities - b.velocities).max() < 2e-4 * np.abs(b.velocities).max()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"time.integrator": "bullfrog", "output.format": "arrays"},
        {"output.format": "swift"},
        ADAPTIVE_TREEPM,
        {"output.power_spectrum": True, "output.images": True, "output.image_size": 16},
    ],
    ids=["pm", "bullfrog", "swift", "treepm", "analysed"],
)
def test_a_finished_run_is_continued(gpusim, device, changes):
    changes = changes | {"pipeline.device": device}
    unbroken = gpusim.run(WHOLE | changes | {"output.times": [0.2, 0.55]})
    changes["output.dir"] = "out"
    out = gpusim.run(HALF | changes).out
    earlier = {file: data for file, data in contents(out).items() if file.stem[-1].isdigit()}

    assert (
        "snapshot_001.hdf5 at step"
        in gpusim.run(WHOLE | changes, "--resume", *ONE_STEP, status=75).stderr
    )
    continued = gpusim.run(WHOLE | changes, "--resume")
    assert earlier.items() <= contents(out).items()
    assert {file.name for file in out.iterdir()} == {file.name for file in unbroken.out.iterdir()}
    assert continued.timings["steps"] == unbroken.timings["steps"]
    assert_same_particles(continued.snapshots[-1], unbroken.snapshots[-1])
    balances = [
        [float(row["balance"]) for row in read_rows(run.out / "diagnostics.csv")]
        for run in (continued, unbroken)
    ]
    assert balances[0] == pytest.approx(balances[1], rel=1e-2)
    assert "done already" in gpusim.run(WHOLE | changes, "--resume").error


def test_a_run_is_continued_twice_with_other_steps_and_ranks(gpusim, mpi):
    config = HALF | {"output.dir": "out"}
    gpusim.run(config, ranks=2)
    gpusim.run(config | {"time.end": 0.7, "time.steps": 5}, "--resume")
    run = gpusim.run(config | {"time.end": 0.9, "output.times": [0.2, 0.8]}, "--resume", ranks=2)
    assert [read_snapshot(f).time for f in run.snapshots] == pytest.approx(
        [0.2, 0.55, 0.7, 0.8, 0.9]
    )
    assert run.timings["steps"] == 5 + 2 + 2


def test_a_continued_run_that_is_killed_early_goes_on(gpusim):
    gpusim.run(HALF | {"output.dir": "out"})
    config = WHOLE | {"output.dir": "out"}
    out = gpusim.run(config, "--resume", *ONE_STEP, status=75).out
    copy = shutil.copytree(out, gpusim.folder / "copy")
    checkpoints(copy)[0].unlink()
    from_the_snapshot = gpusim.run(config | {"output.dir": "copy"}, "--resume")
    assert from_the_snapshot.state_hash == gpusim.run(config, "--resume").state_hash


def test_a_run_without_its_particles_is_done_again_if_its_steps_allow(gpusim):
    changes = {"output.snapshots": False, "output.dir": "out"}
    before = contents(gpusim.run(HALF | changes).out)
    refused = gpusim.run(WHOLE | changes | {"time.steps": 5}, "--resume", status=2)
    assert "time.steps" in refused.error
    assert contents(refused.out) == before
    again = gpusim.run(WHOLE | changes, "--resume")
    assert "again from its start" in again.stderr
    assert again.state_hash == gpusim.run(WHOLE | {"output.times": [0.2, 0.55]}).state_hash


@pytest.mark.parametrize(
    ("key", "value"), [("gravity.mesh", 36), ("output.times", [0.3]), ("time.end", 0.4)]
)
def test_a_continued_run_keeps_its_physics(gpusim, key, value):
    before = contents(gpusim.run(HALF | {"output.dir": "out"}).out)
    refused = gpusim.run(WHOLE | {"output.dir": "out", key: value}, "--resume", status=2)
    assert key in refused.error
    assert contents(refused.out) == before
