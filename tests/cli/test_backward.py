"""Time that runs backwards."""

import numpy as np
import pytest

import reference_galpy
from batch import ONE_STEP, results
from hosts import TABLES, diagnostics, external, orbits, tracers
from particles import clustered, read_snapshot, write_arrays

HOST = external(bar=TABLES["bar"], halo=TABLES["nfw"])


def test_back_and_then_forward_returns_a_tracer_to_its_start(gpusim, device):
    x, v = orbits()
    keys = tracers(gpusim, x, v, device) | HOST | {"time.steps": 200}
    back = gpusim.run(keys | {"time.end": -4 * np.pi})
    end = read_snapshot(
        gpusim.run(keys | {"input.file": back.snapshots[0], "time.end": 0}).snapshots[0]
    )
    error = np.median(np.linalg.norm(end.positions - x, axis=1))
    print(f"there and back on the {device}: {error:.1e}")
    assert error < 2e-5  # The steps themselves err by 1e-2.
    assert np.median(np.linalg.norm(end.velocities - v, axis=1)) < 2e-5


@pytest.mark.parametrize(
    "keys",
    [
        {"time.steps": 4000},
        {"time.accuracy": 0.001},
        {"gravity.method": "direct", "gravity.softening": 1e-4, "units.G": 1e-12}
        | {"input.mass": "none"},
    ],
    ids=["fixed", "adaptive", "live"],
)
def test_the_past_is_galpys(gpusim, device, keys):
    x, v = orbits(16)
    gravity = keys.get("units.G", 1)
    host = {key: value / gravity if key.endswith("mass") else value for key, value in HOST.items()}
    run = gpusim.run(
        tracers(gpusim, x, v, device) | host | keys | {"time.end": -3, "output.times": [-2, 0, -1]}
    )
    snapshots = [read_snapshot(path) for path in run.snapshots]
    assert [each.time for each in snapshots] == list(diagnostics(run)["time"]) == [0, -1, -2, -3]
    assert snapshots[0].velocities == pytest.approx(v, abs=1e-6)
    for each in snapshots[1:]:
        expected = reference_galpy.orbit_ends([TABLES["bar"], TABLES["nfw"]], x, v, each.time)
        assert np.median(np.linalg.norm(each.positions - expected, axis=1)) < 1e-4
    assert not run.timings["warnings"]


@pytest.mark.parametrize(
    "keys",
    [
        {"gravity.method": "tree", "gravity.softening": 0.02},
        {"gravity.method": "treepm", "gravity.softening": 0.01, "gravity.mesh": 16, "box.size": 1},
        {"gravity.mesh": 16, "box.size": 1, "time.steps": 5, "time.spacing": "linear"},
    ],
    ids=["tree", "treepm", "pm"],
)
def test_going_back_is_going_forward_with_the_velocities_turned(gpusim, device, keys):
    x, v, m = clustered(300, box=1)
    v += np.float32(0.5)
    ends = []
    for sign in (1, -1):
        file = write_arrays(gpusim.folder / f"{sign}.h5", x, sign * v, m)
        run = gpusim.run(
            keys | {"input.file": file, "time.end": sign / 16, "pipeline.device": device}
        )
        ends.append((read_snapshot(run.snapshots[0]), diagnostics(run)[-1]))
    (forward, forward_row), (back, back_row) = ends
    assert np.array_equal(back.positions, forward.positions)
    assert np.array_equal(back.velocities, -forward.velocities)
    assert back_row["momentum_x"] == -forward_row["momentum_x"]


def test_a_finished_run_goes_on_further_back(gpusim):
    keys = tracers(gpusim, *orbits()) | HOST
    further = keys | {"time.end": -2, "time.steps": 200}
    gpusim.run(keys | {"time.end": -1, "time.steps": 100, "output.dir": "parts"})
    parts = gpusim.run(further | {"output.dir": "parts"}, "--resume")
    assert "resuming from" in parts.stderr
    assert [read_snapshot(path).time for path in parts.snapshots] == [-1, -2]
    whole = read_snapshot(gpusim.run(further).snapshots[-1])
    assert read_snapshot(parts.snapshots[-1]).positions == pytest.approx(whole.positions, abs=1e-5)


@pytest.mark.parametrize(
    "keys",
    [
        {"gravity.method": "none", "time.steps": 300},
        {"gravity.method": "none"},
        {"gravity.method": "tree", "gravity.softening": 0.02, "output.bound": True}
        | {"output.view": "remnant", "output.frames_every": 2, "output.image_size": 16},
    ],
    ids=["fixed", "adaptive", "remnant"],
)
def test_a_resume_in_a_host_is_exact(gpusim, keys):
    cluster = {"kind": "king", "count": 200, "mass": 0.1, "radius": 0.03}
    cluster |= {"position": [1, 0, 0], "velocity": [0, 1, 0]}
    keys = keys | HOST | {f"generate.{key}": value for key, value in cluster.items()}
    keys |= {
        "time.end": -0.2,
        "output.times": [-0.1],
        "output.diagnostics_every": 2 if "output.bound" in keys else 0,
    }
    unbroken = gpusim.run(keys)
    for _ in range(3):
        gpusim.run(keys | {"output.dir": "broken"}, "--resume", *ONE_STEP, status=75)
    assert results(gpusim.run(keys | {"output.dir": "broken"}, "--resume").out) == results(
        unbroken.out
    )


def test_a_universe_does_not_run_backwards(gpusim):
    keys = {"generate.per_side": 4, "box.size": 10, "cosmology.omega_m": 0.3, "time.steps": 2}
    run = gpusim.run(keys | {"time.start": 0.5, "time.end": 0.25}, status=2)
    assert "time.end: 0.25 must be later than time.start" in run.error
