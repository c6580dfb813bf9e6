"""A check that fails under gpusim's own settings gives exit status 4, and keeps the outputs."""

import subprocess

import numpy as np
import pytest

from batch import BOX, ONE_STEP, contents, read_rows
from hosts import TABLES, external, tracers


@pytest.fixture
def fall(gpusim):
    """A tracer that all but hits a point mass, which no step is short enough to follow."""
    keys = tracers(gpusim, np.array([[1.0, 0, 0]]), np.array([[0, 1e-4, 0]]))
    return keys | external(hole=TABLES["point"]) | {"time.end": 1.5, "output.dir": "out"}


def test_the_outputs_are_kept_and_the_check_is_named(gpusim, fall):
    run = gpusim.run(fall, status=4)
    (failed,) = run.timings["failed_checks"]
    assert "total energy" in failed
    assert run.timings["warnings"] == [failed]
    assert run.errors == [f"error: a check failed under gpusim's own settings: {failed}"]
    assert len(run.snapshots) == 1
    assert ">failed</b><span>the total energy" in (run.out / "report.html").read_text()

    before = contents(run.out)
    assert gpusim.run(fall, "--resume", status=4).errors == run.errors
    assert contents(run.out) == before


def test_a_setting_of_the_users_makes_it_a_warning(gpusim, fall):
    run = gpusim.run(fall | {"time.accuracy": 0.025})
    assert run.timings["failed_checks"] == run.errors == []
    assert "warning: the total energy" in run.stderr


def test_a_resume_does_not_make_the_settings_the_users(gpusim, fall):
    gpusim.run(fall, *ONE_STEP, status=75)
    assert len(gpusim.run(fall, "--resume", status=4).errors) == 1


def test_a_sweep_finishes_such_a_member_and_tells_it_apart(gpusim, fall):
    config = gpusim.write_config(fall | {"sweep.time.end": [1.5, 0.5]})
    gpusim.command("sweep", "--config", config, status=4)
    rows = read_rows(gpusim.folder / "out" / "sweep.csv")
    assert [row["status"] for row in rows] == ["check_failed", "done"]
    assert "total energy" in rows[0]["warnings"]

    # One task takes both members. It would end with 75 if it asked to be requeued.
    one_task = ("--set", "slurm.max_array_size=1")
    script = gpusim.command("sweep", "--config", config, "--slurm", *one_task).stdout
    task = subprocess.run(["bash", "-c", "SLURM_ARRAY_TASK_ID=0\n" + script], capture_output=True)
    assert task.returncode == 4


def test_a_failure_at_the_start_outlasts_a_resume_on_other_ranks(gpusim, mpi):
    # Far too much power for perturbation theory to make.
    box = BOX | {"box.size": 2, "cosmology.sigma8": 10, "generate.fixed": True, "time.start": None}
    box |= {"time.end": 0.021, "time.steps": 2, "output.power_spectrum": True, "output.dir": "out"}
    (error,) = gpusim.run(box, *ONE_STEP, status=75).errors
    assert "the initial spectrum is not" in error
    assert gpusim.run(box, "--resume", status=4, ranks=2).errors == [error]
