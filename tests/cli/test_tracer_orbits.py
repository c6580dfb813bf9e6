"""Tracers under the default steps, against Kepler and SciPy in double, and the check of each."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from batch import ONE_STEP
from hosts import TABLES, acceleration, directions, external, potential, tracers
from particles import read_snapshot

POINT = {"kind": "plummer", "mass": 1, "radius": 0}


def length(x):
    return np.linalg.norm(x, axis=-1)


def energy(table, x, v):
    return length(v) ** 2 / 2 + potential(table, x)


def at_apocentre(table, eccentricities, seed):
    """With the share of the circular speed that gives that eccentricity about a point mass."""
    count = len(eccentricities)
    x = directions(count, seed) * np.random.default_rng(seed).uniform(1, 2, (count, 1))
    along = np.cross(x, directions(count, seed + 100))
    speeds = np.sqrt((1 - eccentricities) * length(x) * length(acceleration(table, x)))
    return x, along * (speeds / length(along))[:, None]


def energy_changes(run, table, x, v):
    """At each output, over the squared circular speed at the start."""
    ends = [energy(table, s.positions, s.velocities) for s in map(read_snapshot, run.snapshots)]
    return (ends - energy(table, x, v)) / (length(x) * length(acceleration(table, x)))


@pytest.mark.parametrize("name", ["point", "plummer", "hernquist", "nfw", "disc", "logarithmic"])
def test_orbits_of_any_eccentricity_are_scipys(gpusim, device, name):
    table, end = TABLES[name], 12
    x, v = at_apocentre(table, 1 - np.geomspace(1, 1e-3, 6), seed=len(name))

    def rates(_, y):
        return np.r_[y[x.size :], acceleration(table, y[: x.size].reshape(-1, 3)).ravel()]

    exact = solve_ivp(rates, (0, end), np.r_[x, v].ravel(), "DOP853", rtol=1e-10, atol=1e-12)
    run = gpusim.run(tracers(gpusim, x, v, device) | external(host=table) | {"time.end": end})
    error = length(read_snapshot(run.snapshots[0]).positions - exact.y[: x.size, -1].reshape(-1, 3))
    print(f"{name} on the {device}: the worst position is off by {error.max():.1e}")
    assert error.max() < 2e-4
    assert not run.timings["warnings"]


@pytest.mark.parametrize("name", ["point", "hernquist", "disc"])
def test_errors_of_energy_do_not_grow_in_one_direction(gpusim, device, name):
    table = TABLES[name]
    x, v = at_apocentre(table, 1 - np.geomspace(0.5, 1e-3, 32), seed=7)
    keys = tracers(gpusim, x, v, device) | external(host=table)
    run = gpusim.run(keys | {"time.end": 2000, "output.times": [100, 500, 1000]})
    changes = energy_changes(run, table, x, v)
    last = changes[-1]
    print(f"{name} on the {device}: worst {abs(changes).max():.1e}, mean {last.mean():.1e}")
    assert abs(changes).max() < 2e-4
    # Three standard errors, or what would take a million orbits to reach 1 %.
    assert abs(last.mean()) < max(3 * last.std() / np.sqrt(len(last)), 2e-6)


def test_a_plunge_of_any_depth_keeps_its_energy(gpusim, device):
    x, v = at_apocentre(POINT, 1 - np.array([1, 1, 1, 1e-4, 1e-6, 1e-8, 1e-12, 0]), seed=3)
    run = gpusim.run(tracers(gpusim, x, v, device) | external(hole=POINT) | {"time.end": 5})
    assert abs(energy_changes(run, POINT, x, v)).max() < 2e-3
    assert not run.timings["warnings"]


def test_an_orbit_too_tight_to_follow_stops_the_run(gpusim):
    x, v = at_apocentre(POINT, np.zeros(9), seed=4)
    x[0], v[0] = 1e-8 * x[0], 1e4 * v[0]
    run = gpusim.run(tracers(gpusim, x, v) | external(hole=POINT) | {"time.end": 5}, status=1)
    assert "1 of the tracers need over" in run.error


def test_one_spoilt_tracer_among_many_fails_the_check(gpusim, device):
    x, v = at_apocentre(POINT, np.where(np.arange(2000) == 1234, 0.9, 0), seed=5)
    keys = tracers(gpusim, x, v, device) | external(hole=POINT) | {"time.end": 6, "time.steps": 100}
    whole = gpusim.run(keys)
    changes = abs(energy_changes(whole, POINT, x, v)[0])
    assert changes[1234] > 0.01 > changes.mean()
    (warning,) = whole.timings["warnings"]
    assert "whose id is 1235; 1 of 2000" in warning
    keys |= {"output.dir": "broken"}
    gpusim.run(keys, *ONE_STEP, status=75)
    assert gpusim.run(keys, "--resume").timings["warnings"] == [warning]


def test_a_continued_run_checks_its_tracers(gpusim):
    x, v = at_apocentre(POINT, np.array([0, 0, 0.99]), seed=5)
    keys = tracers(gpusim, x, v) | external(hole=POINT) | {"output.dir": "out"}
    assert not gpusim.run(keys | {"time.end": 0.5, "time.steps": 50}).timings["warnings"]
    further = gpusim.run(keys | {"time.end": 5, "time.steps": 500}, "--resume")
    assert "1 of 3 are beyond" in further.timings["warnings"][0]
