"""A check that fails under gpusim's own settings gives exit status 4, and keeps the outputs."""

import re
import subprocess

import numpy as np
import pytest

from batch import BOX, ONE_STEP, contents, read_rows
from hosts import TABLES, external, orbits, tracers
from particles import write_arrays


@pytest.fixture
def fall(gpusim):
    """Tracers that all but hit two point masses, nearer than positions so far apart can tell."""
    keys = tracers(gpusim, np.array([[1.0, 0, 0], [101, 0, 0]]), np.array([[0, 1e-6, 0]] * 2))
    keys |= external(hole=TABLES["point"], other=TABLES["point"] | {"centre": [100, 0, 0]})
    return keys | {"time.end": 1.5, "output.dir": "out"}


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


GROWING = {
    "generate.per_side": 20,
    "box.size": 150,
    "cosmology.omega_m": 0.31,
    "gravity.method": "pm",
    "time.integrator": "bullfrog",
    "time.steps": 8,
    "output.power_spectrum": True,
    "output.snapshots": False,
}


def growth_check(run):
    """The verdict, and the growth over theory's."""
    page = (run.out / "report.html").read_text()
    verdict, ratio = re.search(r"(\w+)</b><span>[^<]* grew by (\S+) ", page).groups()
    return verdict, float(ratio)


def test_growth_is_held_to_theory_for_the_runs_own_phases(gpusim, device):
    # Mode coupling moves the two boxes of a pair in opposite ways, and theory must follow both.
    powers = []
    for paired in (False, True):
        keys = {"generate.seed": 3, "generate.paired": paired, "pipeline.device": device}
        run = gpusim.run(GROWING | keys)
        assert growth_check(run) == ("passed", pytest.approx(1, abs=0.025))
        powers.append(float(read_rows(run.out / "power_000.csv")[0]["power"]))
    assert abs(powers[0] / powers[1] - 1) > 0.1


def test_a_tenth_of_the_power_is_not_lost_unnoticed(gpusim):
    run = gpusim.run(GROWING | {"time.integrator": "leapfrog", "time.steps": 20})
    assert growth_check(run)[0] == "warning"


def test_a_box_too_small_for_theory_is_not_passed(gpusim):
    run = gpusim.run(GROWING | {"box.size": 20, "time.steps": 2})
    assert "growth is not checked" in (run.out / "report.html").read_text()


def test_growth_is_checked_across_a_resume_on_other_ranks(gpusim, mpi, device):
    config = GROWING | {"box.size": 400, "time.steps": 4, "output.multipoles": True}
    config |= {"output.dir": "out", "pipeline.device": device}
    gpusim.run(config, *ONE_STEP, status=75)
    run = gpusim.run(config, "--resume", ranks=2)
    assert growth_check(run) == ("passed", pytest.approx(1, abs=0.02))


def test_forces_that_nearly_cancel_fail_no_check(gpusim):
    config = GROWING | {"box.size": 1000, "time.steps": 0, "time.integrator": None}
    config |= {"gravity.method": "treepm", "gravity.softening": 1, "gravity.mesh": 20}
    assert gpusim.run(config).timings["warnings"] == []


def test_one_body_among_tracers_is_not_told_to_take_more_steps(gpusim):
    x, v = (np.r_[[[0, 0, 0]], values] for values in orbits(40))
    file = write_arrays(gpusim.folder / "star.h5", x + 0.1, v, np.r_[1, np.zeros(40)])
    config = {"input.file": file, "box.boundary": "isolated", "box.size": 8, "gravity.mesh": 32}
    run = gpusim.run(config | {"gravity.method": "pm", "time.end": 1, "time.steps": 10})
    assert "time.steps" not in " ".join(run.timings["warnings"])
    assert "energy is not checked" in (run.out / "report.html").read_text()


@pytest.mark.parametrize(("side", "size"), [(8, 5), (10, 5), (20, 0.1)])
def test_a_tiny_box_fails_no_check(gpusim, side, size):
    config = {"generate.per_side": side, "box.size": size, "cosmology.omega_m": 0.31}
    config |= {"generate.fixed": True, "time.end": 0.0201, "output.power_spectrum": True}
    run = gpusim.run(config)
    assert float(read_rows(run.out / "diagnostics.csv")[0]["force_error"]) < 1e-3


def test_the_power_beyond_a_warm_cutoff_fails_no_check(gpusim):
    k = np.logspace(-4, 3, 300)
    power = 2e6 * k / (1 + (k / 0.02) ** 1.9) ** 2 * (1 + (k / 2) ** 2.24) ** -8.9
    np.savetxt(gpusim.folder / "warm.txt", np.c_[k, power])
    config = {"generate.spectrum": "warm.txt", "generate.normalise": True, "generate.fixed": True}
    config |= {"generate.check_spectrum": False, "generate.per_side": 32, "box.size": 10}
    run = gpusim.run(GROWING | config | {"time.steps": 0})
    assert "spectrum is the one asked for" in (run.out / "report.html").read_text()
