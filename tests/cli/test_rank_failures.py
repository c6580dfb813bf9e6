"""Runs under mpirun that fail, stop and resume."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

from batch import BOX, ONE_STEP, checkpoints, contents, results, wait_for_line
from particles import clustered, read_snapshot, separation, small_run, write_arrays

pytestmark = pytest.mark.usefixtures("mpi")

ANALYSED = BOX | {
    "gravity.method": "pm",
    "output.times": [0.3],
    "output.power_spectrum": True,
    "output.halos": True,
    "output.halo_members": True,
    "output.min_members": 3,
    "output.images": True,
    "output.image_size": 32,
}
METHODS = {
    "pm": ANALYSED,
    "bullfrog": ANALYSED | {"time.integrator": "bullfrog"},
    "treepm": ANALYSED | {"gravity.method": "treepm", "gravity.softening": 0.2, "gravity.mesh": 24},
}


def ranks_of(mpirun):
    tasks = Path(f"/proc/{mpirun.pid}/task").iterdir()
    return sorted(int(pid) for task in tasks for pid in (task / "children").read_text().split())


def the_error(run):
    (line,) = run.errors
    return line


@pytest.mark.parametrize("name", METHODS)
def test_a_resume_repeats_the_bits(gpusim, device, name):
    config = METHODS[name] | {"pipeline.device": device}
    ranks = 3 if device == "cpu" else 2
    unbroken = gpusim.run(config, ranks=ranks)
    config["output.dir"] = "broken"
    for _ in range(3):
        gpusim.run(config, "--resume", *ONE_STEP, ranks=ranks, status=75)
    assert results(gpusim.run(config, "--resume", ranks=ranks).out) == results(unbroken.out)
    assert "done already" in gpusim.run(config, "--resume", ranks=ranks).stderr


def test_a_checkpoint_resumes_on_any_number_of_ranks(gpusim, device):
    config = small_run(gpusim.folder) | {"time.steps": 5, "pipeline.device": device}
    write_arrays(config["input.file"], *clustered(1000, box=1), np.arange(1000)[::-1])
    unbroken = read_snapshot(gpusim.run(config).snapshots[0])
    config["output.dir"] = "broken"
    for ranks in (None, 4, 3, None):
        gpusim.run(config, "--resume", *ONE_STEP, ranks=ranks, status=75)
    run = gpusim.run(config, "--resume", ranks=2)
    assert "at step 4" in run.stderr
    assert not list(run.out.glob("checkpoint*"))
    resumed = read_snapshot(run.snapshots[0])
    np.testing.assert_array_equal(resumed.ids, unbroken.ids)
    assert np.abs(separation(resumed.positions, unbroken.positions, 1)).max() < 1e-5


@pytest.mark.parametrize("damage", ["missing", "stale"])
def test_a_bad_piece_sends_all_ranks_to_the_checkpoint_before(gpusim, damage):
    unbroken = gpusim.run(BOX, ranks=2)
    config = BOX | {"output.dir": "broken"}
    for _ in range(2):
        out = gpusim.run(config, "--resume", *ONE_STEP, ranks=2, status=75).out
    older, newest = (file.with_suffix(".1.bin") for file in checkpoints(out))
    newest.unlink()
    if damage == "stale":
        newest.write_bytes(older.read_bytes())
    resumed = gpusim.run(config, "--resume", ranks=2)
    assert f"{newest.name} is damaged" in resumed.stderr
    assert results(out) == results(unbroken.out)


@pytest.mark.parametrize("target", ["mpirun", "a rank"])
def test_one_signal_checkpoints_all_ranks(gpusim, target):
    config = small_run(gpusim.folder) | {"time.steps": 2_000_000, "pipeline.device": "cpu"}
    with gpusim.start("--config", gpusim.write_config(config), ranks=3) as mpirun:
        wait_for_line(mpirun, "pipeline:")
        os.kill(mpirun.pid if target == "mpirun" else ranks_of(mpirun)[-1], signal.SIGUSR1)
        assert "on a signal" in mpirun.communicate()[1]
    assert mpirun.returncode == 75
    assert len(list((gpusim.folder / "out").glob("checkpoint*"))) == 4


def test_a_killed_rank_ends_all_and_the_run_resumes(gpusim):
    config = ANALYSED | {"time.steps": 300, "output.times": [0.1, 0.2, 0.3]}
    unbroken = gpusim.run(config, ranks=2)
    config |= {"output.dir": "killed", "checkpoint.every_steps": 7, "pipeline.device": "cpu"}
    for kill in range(4):
        with gpusim.start("--config", gpusim.write_config(config), "--resume", ranks=2) as mpirun:
            for _ in range(kill + 1):
                wait_for_line(mpirun, "wrote")
            os.kill(ranks_of(mpirun)[kill % 2], signal.SIGKILL)
            mpirun.communicate()
        assert mpirun.returncode not in (0, 75)
    assert results(gpusim.run(config, "--resume", ranks=2).out) == results(unbroken.out)


def test_a_bad_value_that_one_rank_reads_ends_all_before_any_output(gpusim):
    positions, velocities, masses = clustered(1000, box=1)
    velocities[900, 1] = np.nan
    config = small_run(gpusim.folder)
    write_arrays(config["input.file"], positions, velocities, masses)
    run = gpusim.run(config, ranks=4, status=2)
    assert "row 900" in the_error(run)
    assert the_error(run).endswith("(on rank 3)")
    assert not run.out.exists()


def test_a_rank_that_cannot_write_ends_all(gpusim):
    config = BOX | {"output.dir": "out"}
    out = gpusim.run(config, *ONE_STEP, ranks=3, status=75).out
    (out / "checkpoint_0000000002.1.bin").mkdir()
    run = gpusim.run(config, "--resume", *ONE_STEP, ranks=3, status=1)
    assert "checkpoint_0000000002.1.bin: cannot write" in the_error(run)
    assert [file.name for file in checkpoints(out)] == ["checkpoint_0000000001.bin"]


def test_an_earlier_run_is_refused_once_and_left_whole(gpusim):
    config = BOX | {"output.dir": "out"}
    out = gpusim.run(config, ranks=3).out
    before = contents(out)
    assert "already holds a run" in the_error(gpusim.run(config, ranks=3, status=2))
    assert contents(out) == before
    gpusim.run(config, "--overwrite")
    assert [file.name for file in out.glob("snapshot*")] == ["snapshot_000.hdf5"]


def test_what_stays_on_one_rank_says_so(gpusim):
    sphere = {"generate.kind": "plummer", "generate.count": 100, "time.steps": 0}
    run = gpusim.run(sphere | {"gravity.method": "tree", "gravity.softening": 1}, ranks=2, status=2)
    assert "stays on one rank" in the_error(run)
    run = gpusim.command("bench", "--config", gpusim.write_config(BOX), ranks=2, status=2)
    assert "stays on one rank" in the_error(run)
