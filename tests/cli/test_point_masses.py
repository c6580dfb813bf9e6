"""Hermite's block steps, against Kepler's laws and SciPy in double precision."""

import re
import tomllib

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from batch import ONE_STEP
from hosts import external
from particles import read_snapshot, write_arrays
from systems import ball, read_diagnostics, read_potentials, vector_column

CLUSTER = {"generate.kind": "plummer", "generate.count": 300, "gravity.softening": 0}


def bodies(gpusim, positions, velocities, masses, end, device="cpu"):
    arrays = (np.array(values, float) for values in (positions, velocities, masses))
    file = write_arrays(gpusim.folder / f"in_{gpusim.configs_written}.h5", *arrays)
    return {"input.file": file, "units.G": 1, "time.end": end, "pipeline.device": device}


def binary(eccentricity, ratio=1.0):
    """At its apocentre, with a = 1 and a period of 2 pi."""
    shares = np.array([[ratio], [-1]]) / (1 + ratio)
    speed = np.sqrt((1 - eccentricity) / (1 + eccentricity))
    return shares * [1 + eccentricity, 0, 0], shares * [0, speed, 0], np.abs(shares[::-1, 0])


def integrate(x, v, masses, end, host=lambda _, x: 0 * x, softening=0):
    count = len(masses)

    def slope(time, state):
        at = state[: 3 * count].reshape(count, 3)
        apart = at - at[:, None]
        squares = (apart**2).sum(2) + np.eye(count) + softening**2
        force = (apart * (masses / squares**1.5)[..., None]).sum(1) + host(time, at)
        return np.r_[state[3 * count :], force.ravel()]

    start = np.r_[np.ravel(x), np.ravel(v)]
    state = solve_ivp(slope, (0, end), start, "DOP853", rtol=1e-13, atol=1e-14).y[:, -1]
    return state.reshape(2, count, 3)


def energy_errors(run):
    total = read_diagnostics(run)["total"]
    return total / total[0] - 1


@pytest.mark.parametrize("seed", range(6))
def test_a_binary_of_any_shape_keeps_its_orbit(gpusim, device, seed):
    eccentricity = [0, 0.5, 0.9, 0.99, 0.999, 0.99999][seed]
    x, v, masses = binary(eccentricity, 10 ** np.random.default_rng(seed).uniform(-8, 0))
    config = bodies(gpusim, x, v, masses, 40 * np.pi, device)
    end = read_snapshot(gpusim.run(config).snapshots[-1])
    np.testing.assert_allclose(end.positions, x, atol=1e-7)
    np.testing.assert_allclose(end.velocities, v, atol=1e-6)


def test_the_error_falls_as_the_sixth_power_of_the_step(gpusim):
    x, v, masses = binary(0.3)
    config = bodies(gpusim, x, v, masses, 2 * np.pi)
    errors = [
        np.abs(read_snapshot(gpusim.run(config | keys).snapshots[-1]).positions - x).max()
        for keys in ({"time.accuracy": 0.16}, {"time.accuracy": 0.01})
    ]
    assert errors[0] / errors[1] > 4**5.5


def test_the_pythagorean_problem_ends_as_is_known(gpusim, device):
    x = [[1, 3, 0], [-2, -1, 0], [1, -1, 0]]
    run = gpusim.run(bodies(gpusim, x, np.zeros((3, 3)), [3, 4, 5], 70, device))
    lightest = read_snapshot(run.snapshots[-1]).positions[0]
    assert np.degrees(np.arctan2(lightest[1], lightest[0])) == pytest.approx(71.1, abs=0.1)
    assert read_diagnostics(run)["total"] == pytest.approx(-769 / 60, rel=1e-10)


def test_a_tight_binary_far_from_the_origin_loses_no_digits(gpusim):
    x, v, masses = binary(0.99)
    x, v = np.r_[1e-7 * x + [1, 0, 0], [[-1, 0, 0]]], np.r_[v / 1e-7**0.5, [[0, 0, 0]]]
    run = gpusim.run(bodies(gpusim, x, v, [*masses, 1], 100 * np.pi * 1e-7**1.5))
    assert abs(energy_errors(run)[-1]) < 1e-7  # The snapshot's 48 bits allow 3e-8.


@pytest.mark.parametrize("speed", [1, 30, 1000])
def test_a_light_body_that_flies_past_is_not_stepped_over(gpusim, speed):
    x, v = [[0, 0, 0], [-speed, 1e-4, 0]], [[0, 0, 0], [speed, 0, 0]]
    mass = 1e-9 * speed**2
    end = read_snapshot(gpusim.run(bodies(gpusim, x, v, [0, mass], 2)).snapshots[-1])
    assert end.velocities[0, 1] == pytest.approx(2 * mass / (1e-4 * speed), rel=1e-6)


@pytest.mark.parametrize("end", [3, -3])
def test_bodies_follow_a_host(gpusim, device, end):
    def hernquist(_, x):
        r = np.linalg.norm(x - [0.1, 0, 0], axis=1, keepdims=True)
        return -4 * (x - [0.1, 0, 0]) / (r * (r + 1.1) ** 2)

    x, v = 0.3 * ball(4) + [1, 0, 0], 0.3 * ball(4, seed=2) + [0, 0.4, 0]
    masses = np.array([0.02, 0.01, 0.03, 0])
    host = external(halo={"kind": "hernquist", "mass": 4, "radius": 1.1, "centre": [0.1, 0, 0]})
    run = gpusim.run(bodies(gpusim, x, v, masses, end, device) | host)
    expected = integrate(x, v, masses, end, hernquist)[0]
    np.testing.assert_allclose(read_snapshot(run.snapshots[-1]).positions, expected, atol=1e-8)
    assert abs(energy_errors(run)[-1]) < 1e-10


def test_a_cluster_in_a_turning_bar_keeps_its_jacobi_integral(gpusim, device):
    bar = {"kind": "bar", "mass": 30, "a": 7, "b": 1, "c": 2, "pattern_speed": 0.3}
    keys = {"generate.position": [8, 0, 0], "generate.velocity": [0, 2, 0], "time.end": -2}
    run = gpusim.run(CLUSTER | keys | external(bar=bar) | {"pipeline.device": device})
    first, last = read_diagnostics(run)["balance"]
    assert last == pytest.approx(first, rel=1e-7)


def test_a_softening_is_plummers(gpusim):
    x, v, masses = binary(1)
    keys = {"gravity.softening": 0.01, "time.integrator": "hermite"}
    run = gpusim.run(bodies(gpusim, x, v, masses, 5) | keys)
    expected = integrate(x, v, masses, 5, softening=0.01)[0]
    np.testing.assert_allclose(read_snapshot(run.snapshots[-1]).positions, expected, atol=1e-8)


def test_many_comets_get_direct_sums_and_their_own_steps(gpusim, device):
    count = 12_000
    eccentricities = np.linspace(0, 0.3, count)
    eccentricities[::1000] = 0.999
    x, v = np.zeros((2, count + 1, 3))
    x[:-1, 0], v[:-1, 1] = 1 + eccentricities, np.sqrt((1 - eccentricities) / (1 + eccentricities))
    turn = np.random.default_rng(1).uniform(0, 2 * np.pi, count + 1)
    x[:, :2] = x[:, :1] * np.c_[np.cos(turn), np.sin(turn)]
    v[:, :2] = v[:, 1:2] * np.c_[-np.sin(turn), np.cos(turn)]
    run = gpusim.run(bodies(gpusim, x, v, np.r_[np.zeros(count), 1], 2 * np.pi, device))
    np.testing.assert_allclose(read_snapshot(run.snapshots[-1]).positions, x, atol=1e-8)


def test_a_cluster_keeps_its_energy_and_writes_exact_fields(gpusim, device):
    masses = np.random.default_rng(1).uniform(100**-1.35, 0.1**-1.35, 300) ** (-1 / 1.35)
    masses /= masses.sum()
    keys = {"gravity.softening": 0, "output.fields": ["acceleration", "potential"]}
    config = bodies(gpusim, ball(300), ball(300, seed=2), masses, 1, device) | keys
    run = gpusim.run(config | {"output.diagnostics_every": 5})
    assert np.abs(energy_errors(run)).max() < 1e-7
    assert np.ptp(vector_column(read_diagnostics(run), "momentum"), axis=0).max() < 1e-8
    end = read_snapshot(run.snapshots[-1])
    apart = end.positions - end.positions[:, None]
    distances = np.linalg.norm(apart, axis=2) + np.diag(np.full(300, np.inf))
    forces = (apart * (masses / distances**3)[..., None]).sum(1)
    np.testing.assert_allclose(end.accelerations, forces, rtol=1e-6)
    potentials = read_potentials(run.snapshots[-1])
    np.testing.assert_allclose(potentials, -(masses / distances).sum(1), rtol=1e-6)


@pytest.mark.parametrize("count", [40, 300])
def test_no_layout_observer_thread_or_resume_changes_a_bit(gpusim, device, count):
    config = CLUSTER | {"generate.count": count, "pipeline.device": device}
    config |= {"time.end": 0.5, "output.times": [0.25]}
    expected = gpusim.run(config).state_hash
    other = {"pipeline.layout": "aosoa", "pipeline.order": "random", "output.diagnostics_every": 1}
    assert gpusim.run(config | other, env={"OMP_NUM_THREADS": "2"}).state_hash == expected
    stopped = config | {"output.dir": "stopped"}
    gpusim.run(stopped, *ONE_STEP, status=75)
    assert gpusim.run(stopped, "--resume").state_hash == expected
    continued = config | {"output.dir": "continued"}
    gpusim.run(continued | {"time.end": 0.25})
    assert gpusim.run(continued, "--resume").state_hash == expected


def test_long_steps_give_rows_at_even_times(gpusim):
    keys = {"time.steps": 4, "output.diagnostics_every": 1}
    run = gpusim.run(bodies(gpusim, *binary(0.9), 10) | keys)
    assert list(read_diagnostics(run)["time"]) == [0, 2.5, 5, 7.5, 10]
    assert np.abs(energy_errors(run)).max() < 1e-11


def test_a_snapshot_hands_on_its_point_masses(gpusim):
    first = gpusim.run(CLUSTER | {"time.end": 0.01})
    run = gpusim.run({"input.file": first.snapshots[-1], "time.end": 0.02})
    written = tomllib.loads((run.out / "config.toml").read_text())
    assert (written["gravity"]["softening"], written["time"]["integrator"]) == (0, "hermite")


def test_a_hard_binary_stops_the_run_with_a_checkpoint(gpusim):
    x, v, masses = binary(0.5)
    x, v = np.r_[[[1, 0, 0]], 1e-7 * x], np.r_[[[0, 1, 0]], v / 1e-7**0.5]
    config = bodies(gpusim, x, v, [1e-3, *masses], 10) | {"output.dir": "out"}
    error = gpusim.run(config, status=1).error
    assert "ids 2 and 3 are a hard binary" in error
    assert float(re.search(r"axis of (\S+)", error)[1]) == pytest.approx(1e-7, rel=0.02)
    gpusim.run(config, "--resume", *ONE_STEP, status=75)


def test_a_collision_names_its_bodies_and_its_time(gpusim, device):
    config = bodies(gpusim, *binary(1), 5, device) | {"gravity.softening": 0}
    error = gpusim.run(config, status=1).error
    assert "ids 1 and 2 collide" in error
    assert float(re.search(r"at t = (\S+),", error)[1]) == pytest.approx(np.pi)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"gravity.method": "tree"}, "gravity.method"),
        ({"particles.precision": "single"}, "particles.precision"),
        ({"box.size": 100, "box.boundary": "periodic"}, "isolated"),
        ({"gravity.softening": 0.1, "gravity.kernel": "spline"}, "gravity.kernel"),
    ],
)
def test_what_hermite_cannot_do_is_refused(gpusim, keys, cause):
    run = gpusim.run(CLUSTER | {"time.end": 1, "time.integrator": "hermite"} | keys, status=2)
    assert cause in run.error
    assert not run.out.exists()
