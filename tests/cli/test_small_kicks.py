"""Velocities keep a remainder, so that no kick is too small to count."""

import numpy as np
import pytest

from batch import ONE_STEP
from hosts import external
from particles import read_snapshot, write_arrays

SPEED, END = 1e4 / 3, 0.003
POSITIONS = np.array([[0, 0, 0], [3.0, 4, 0], [0, 1e3, 0]])
VELOCITIES = np.array([[0, 0, 0], [0.6 * SPEED, 0.8 * SPEED, 0], [0, 0, 0]])


def escape(gpusim, **more):
    """A body leaves a unit mass so fast that all it loses is a sixth of an ulp of its speed."""
    file = write_arrays(gpusim.folder / "in.h5", POSITIONS, VELOCITIES, np.array([1, 1e-15, 1e-15]))
    keys = {"input.file": file, "units.G": 1, "time.end": END, "gravity.softening": 0.01}
    return keys | {key.replace("_", "."): value for key, value in more.items()}


@pytest.mark.parametrize(
    "keys",
    [
        {"gravity.method": "direct", "time.steps": 200},
        {"gravity.method": "tree", "time.stepping": "individual", "time.accuracy": 1e-3},
        {"gravity.method": "direct", "time.steps": 200, "units.G": 1e-9}
        | external(star={"kind": "plummer", "mass": 1e9, "radius": 0}),
        {"gravity.method": "none", "time.steps": 200, "particles.precision": "extended"}
        | external(star={"kind": "plummer", "mass": 1, "radius": 0})
        | {"gravity.softening": None},
    ],
    ids=["fixed", "individual", "host", "tracer"],
)
def test_kicks_of_under_an_ulp_add_up(gpusim, device, keys):
    run = gpusim.run(escape(gpusim, pipeline_device=device) | keys)
    loss = SPEED - np.linalg.norm(read_snapshot(run.snapshots[0]).velocities[1])
    assert loss == pytest.approx((1 / 5 - 1 / (5 + SPEED * END)) / SPEED, rel=2e-3)


def test_the_remainder_outlasts_layouts_stops_and_continuations(gpusim, device):
    keys = escape(gpusim, pipeline_device=device, gravity_method="tree", time_steps=200)

    def velocities(run):
        return read_snapshot(run.snapshots[-1]).velocities

    whole = velocities(gpusim.run(keys))
    broken = keys | {"pipeline.layout": "aos", "pipeline.order": "random", "output.dir": "broken"}
    gpusim.run(broken, *ONE_STEP, status=75)
    np.testing.assert_array_equal(velocities(gpusim.run(broken, "--resume")), whole)
    keys |= {"output.dir": "continued"}
    gpusim.run(keys | {"time.end": END / 2, "time.steps": 100})
    assert velocities(gpusim.run(keys, "--resume"))[1] == pytest.approx(whole[1], rel=1e-12)


def test_a_tight_binary_in_a_wide_system_gets_remainders(gpusim):
    x, v = np.random.default_rng(1).normal(size=(2, 40, 3))
    file = write_arrays(gpusim.folder / "in.h5", x, 0.3 * v, np.r_[0.5, 0.5, np.full(38, 1e-4)])
    keys = {"input.file": file, "gravity.softening": 5e-4, "time.stepping": "shared"}
    run = gpusim.run(keys | {"time.end": 10, "time.accuracy": 1e-2}, "--dry-run")
    assert "a far particle's kick may be only" in run.stdout + run.stderr
