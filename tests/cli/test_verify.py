"""gpusim verify: the errors that it measures are the true ones, and it loses no finished run."""

import json
import tomllib
from xml.etree import ElementTree

import numpy as np
import pytest

from batch import ONE_STEP, contents, read_rows
from particles import read_snapshot, write_arrays
from reference_cosmology import LCDM

BOX = LCDM.config() | {
    "generate.per_side": 8,
    "box.size": 2000,
    "gravity.method": "pm",
    "time.steps": 3,
    "output.power_spectrum": True,
}


def verify(gpusim, config, *arguments, **options):
    path = gpusim.write_config(config | {"pipeline.device": "cpu"})
    run = gpusim.command("verify", "--config", path, *arguments, **options)
    run.out = gpusim.folder / "out"
    return run


def found_by(run):
    return json.loads((run.out / "verify.json").read_text())


def test_the_error_of_long_steps_is_their_distance_from_linear_theory(gpusim):
    config = BOX | {"time.integrator": "leapfrog", "time.steps": 20, "output.times": [0.02]}
    run = verify(gpusim, config | {"cosmology.sigma8": 0.25})
    first, last = (float(read_rows(run.out / f"power_00{i}.csv")[0]["power"]) for i in (0, 1))
    true_error = last / first * (LCDM.growth(0.02).first / LCDM.growth(1).first) ** 2 - 1
    start, end = (output["power"] for output in found_by(run)["outputs"])
    assert abs(start["error"][0]) < 5e-3
    assert true_error < -0.05
    assert end["error"][0] == pytest.approx(true_error, rel=0.2)
    assert end["k_5_percent"] == 0

    twin = tomllib.loads((run.out / "twin" / "config.toml").read_text())
    assert twin["generate"]["per_side"] == 16
    assert twin["gravity"]["mesh"] >= 32
    assert twin["time"]["steps"] >= 40
    assert not list(run.out.glob("twin/snapshot*"))
    assert "k [h/Mpc]" in ElementTree.parse(run.out / "verify.svg").getroot().itertext()
    assert "Power spectrum" in (run.out / "verify.html").read_text()


def test_the_error_of_an_orbit_is_its_distance_from_the_circle(gpusim):
    x, v = np.array([[0.5, 0, 0], [-0.5, 0, 0]]), np.array([[0, 0.5, 0], [0, -0.5, 0]])
    file = write_arrays(gpusim.folder / "pair.h5", x, v, np.full(2, 0.5))
    config = {"input.file": file, "gravity.method": "direct", "gravity.softening": 0}
    run = verify(gpusim, config | {"time.end": 2 * np.pi, "time.steps": 60})
    true_error = np.linalg.norm(read_snapshot(run.out / "snapshot_000.hdf5").positions[0] - x[0])
    (end,) = found_by(run)["outputs"]
    assert end["distances"]["largest"] == pytest.approx(true_error, rel=0.15)


def test_a_sphere_is_compared_by_its_radii_in_a_folder_of_their_own(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 200, "gravity.method": "direct"}
    config |= {"gravity.softening": 0.1, "time.end": 0.5, "output.snapshots": False}
    run = verify(gpusim, config)
    assert "their own error is not measured" in run.stdout
    (end,) = found_by(run)["outputs"]
    assert [abs(radius["error"]) < 0.01 for radius in end["radii"]] == [True] * 3
    assert (run.out / "run" / "snapshot_000.hdf5").exists()


def test_a_finished_run_is_reused_and_a_stopped_twin_goes_on(gpusim):
    config = BOX | {"time.steps": 1, "time.end": 0.03, "output.halos": True}
    assert "twin: 16^3" in verify(gpusim, config, "--dry-run").stdout
    assert not (gpusim.folder / "out").exists()

    before = contents(gpusim.run(config | {"output.dir": "out"}).out)
    verify(gpusim, config, *ONE_STEP, status=75)
    run = verify(gpusim, config)
    assert "resuming from" in run.stderr
    assert "generate.seed" in verify(gpusim, config, "--set", "generate.seed=2", status=2).error
    assert before.items() <= contents(run.out).items()

    earlier = found_by(run)["twin"]["state_hash"]
    run = verify(gpusim, config, "--set", "generate.seed=2", "--overwrite")
    assert found_by(run)["twin"]["state_hash"] != earlier


def test_ranks_measure_the_same_errors(gpusim, mpi):
    (alone,) = found_by(verify(gpusim, BOX))["outputs"]
    (shared,) = found_by(verify(gpusim, BOX, "--overwrite", ranks=2))["outputs"]
    assert shared["power"]["error"] == pytest.approx(alone["power"]["error"], abs=1e-4)
