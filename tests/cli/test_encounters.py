"""Eccentric orbits, flybys and cusps under the default steps of a softened run, for seeded random
inputs, against Kepler's laws and SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from batch import ONE_STEP, results
from particles import read_snapshot, write_arrays
from systems import directions, read_diagnostics


def keys_for(gpusim, device, x, v, masses, softening, end):
    return {
        "input.file": write_arrays(gpusim.folder / "bodies.h5", x, v, masses),
        "gravity.method": "direct",
        "gravity.kernel": "plummer",
        "gravity.softening": softening,
        "time.end": end,
        "pipeline.device": device,
    }


def states(run):
    snapshots = [read_snapshot(path) for path in run.snapshots]
    return (
        np.array([snapshot.positions for snapshot in snapshots], float),
        np.array([snapshot.velocities for snapshot in snapshots], float),
    )


def integrate(acceleration, x, v, end, **options):
    def slope(_, y):
        return np.r_[y[x.size :], acceleration(y[: x.size].reshape(x.shape)).ravel()]

    start = np.r_[x.ravel(), v.ravel()]
    path = solve_ivp(slope, (0, end), start, "DOP853", rtol=1e-10, atol=1e-12, **options)
    return path.y[:, -1].reshape(2, *x.shape)


def binary(rng, eccentricity, share):
    """At its apocentre, with a mass and a semi-major axis of 1."""
    turn = Rotation.from_rotvec(rng.normal(size=3))
    x = turn.apply([1 + eccentricity, 0, 0])
    v = turn.apply([0, np.sqrt((1 - eccentricity) / (1 + eccentricity)), 0])
    return np.outer([-share, 1 - share], x), np.outer([-share, 1 - share], v), [1 - share, share]


def among_stars(rng, x, v, masses, count):
    """Far ones, which are too light to matter, but give the run individual steps."""
    out = directions(rng, count)
    along = np.cross(out, directions(rng, count))
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    radii = rng.uniform(10, 20, (count, 1))
    return np.r_[x, radii * out], np.r_[v, along / radii**0.5], np.r_[masses, np.full(count, 1e-9)]


def pair_energies(x, v, softening):
    gap, speed = x[:, 1] - x[:, 0], v[:, 1] - v[:, 0]
    return np.sum(speed**2, axis=1) / 2 - (np.sum(gap**2, axis=1) + softening**2) ** -0.5


@pytest.mark.parametrize("stars", [0, 70], ids=["shared", "individual"])
def test_binaries_keep_their_energy(gpusim, device, stars):
    rng = np.random.default_rng(stars)
    changes = []
    for eccentricity in (0.5, 0.9, 0.99, 0.999, 1):
        softening = max(1 - eccentricity, 0.01 * (eccentricity == 1)) * rng.uniform(0.03, 0.3)
        bodies = among_stars(rng, *binary(rng, eccentricity, 10 ** rng.uniform(-4, -0.3)), stars)
        keys = keys_for(gpusim, device, *bodies, softening, 4 * np.pi)
        run = gpusim.run(keys | {"output.times": [0]})
        first, last = pair_energies(*states(run), softening)
        changes.append(last / first - 1)
    assert np.abs(changes).max() < 2e-4


@pytest.mark.parametrize("stars", [0, 70], ids=["shared", "individual"])
def test_the_errors_of_many_orbits_have_no_direction(gpusim, device, stars):
    rng = np.random.default_rng(2)
    bodies = among_stars(rng, *binary(rng, 0.9, 0.3), stars)
    keys = keys_for(gpusim, device, *bodies, 0.001, 80 * np.pi)
    run = gpusim.run(
        keys | {"output.times": list(2 * np.pi * np.arange(40) + rng.uniform(0, 0.5, 40))}
    )
    energies = pair_energies(*states(run), 0.001)
    steps = np.diff(energies / energies[0])
    # Errors of one sign would add up to the sum of their sizes.
    assert abs(steps.sum()) < max(0.5 * np.abs(steps).sum(), 3e-5)
    assert abs(steps.sum()) < 1e-3


@pytest.mark.parametrize("eccentricity", [0.5, 0.999])
def test_a_binary_ends_where_scipy_has_it(gpusim, device, eccentricity):
    x, v, masses = binary(np.random.default_rng(3), eccentricity, 0.2)
    softening = (1 - eccentricity) / 10
    found, _ = states(gpusim.run(keys_for(gpusim, device, x, v, masses, softening, 12)))
    gap, _ = integrate(lambda r: -r / (r @ r + softening**2) ** 1.5, x[1] - x[0], v[1] - v[0], 12)
    assert np.linalg.norm(found[-1, 1] - found[-1, 0] - gap) < 5e-3


def in_halo(x):
    return -x / (np.sum(x**2, axis=-1, keepdims=True) + 1e-6)


HALO = {"external.halo.kind": "logarithmic", "external.halo.velocity": 1}
HALO |= {"external.halo.radius": 1e-3}


@pytest.mark.parametrize(
    ("speed", "stream_mass", "parts", "stepping"),
    [
        (0.1, 0, 1, "individual"),
        (1, 1e-10, 1, "shared"),
        (10, 1e-10, 1, "individual"),
        (2, 1e-13, 300, "individual"),
    ],
)
def test_a_stream_is_woken_by_what_passes_through_it(
    gpusim, device, speed, stream_mass, parts, stepping
):
    """A body of many parts is no heavy one: only the sample shows it."""
    rng = np.random.default_rng(4)
    mass, softening, count, impact = 1e-5 * speed, 1e-3, 80, 0.3
    phase = np.linspace(-0.02, 0.02, count) - impact
    x = np.c_[np.cos(phase), np.sin(phase), 0 * phase]
    v = np.c_[-np.sin(phase), np.cos(phase), 0 * phase]
    at, heading = np.array([1 + rng.uniform(1e-3, 2e-3), 0, 0]), np.array([0, 1, speed])
    start, motion = integrate(in_halo, at, heading, -impact)

    def with_body(x):
        gap = x[0] - x
        return in_halo(x) + mass * gap / (np.sum(gap**2, axis=1)[:, None] + softening**2) ** 1.5

    def spin(x, v):
        return np.cross(x, v)[-count:, 2] - 1

    right = np.r_[[start], x], np.r_[[motion], v]
    passing = 0.02 / speed
    for span, longest in ((impact - passing, 1), (2 * passing, passing / 20), (0.3 - passing, 1)):
        right = integrate(with_body, *right, span, max_step=longest)

    x, v = np.r_[np.tile(start, (parts, 1)), x], np.r_[np.tile(motion, (parts, 1)), v]
    masses = np.r_[np.full(parts, mass / parts), np.full(count, stream_mass / count)]
    keys = keys_for(gpusim, device, x, v, masses, softening, impact + 0.3) | HALO
    x, v = states(gpusim.run(keys | {"time.stepping": stepping}))
    error = np.abs(spin(x[-1], v[-1]) - spin(*right)).max() / np.abs(spin(*right)).max()
    assert error < 0.02


@pytest.mark.parametrize(
    ("host", "potential"),
    [
        ({"kind": "plummer", "mass": 1, "radius": 0}, lambda r: -1 / r),
        ({"kind": "hernquist", "mass": 4, "radius": 1}, lambda r: -4 / (1 + r)),
        ({"kind": "logarithmic", "velocity": 1, "radius": 0}, np.log),
    ],
    ids=["point", "hernquist", "isothermal"],
)
def test_stars_that_plunge_through_a_cusp_keep_their_energy(gpusim, device, host, potential):
    rng = np.random.default_rng(5)
    x = directions(rng, 32) * rng.uniform(0.8, 1.2, (32, 1))
    along = np.cross(x, directions(rng, 32))
    least = 0.03 if host["kind"] == "plummer" else 1e-4
    v = along / np.linalg.norm(along, axis=1)[:, None] * np.geomspace(least, 0.5, 32)[:, None]
    keys = keys_for(gpusim, device, x, v, np.full(32, 1e-12), 0.2, 3) | {"output.times": [0]}
    x, v = states(gpusim.run(keys | {f"external.host.{key}": host[key] for key in host}))
    first, last = np.sum(v**2, axis=2) / 2 + potential(np.linalg.norm(x, axis=2))
    assert np.abs(last - first).max() < 1e-3
    assert abs(np.mean(last - first)) < 1e-4


@pytest.mark.parametrize("stepping", ["individual", "shared"])
def test_a_uniform_pull_changes_neither_the_steps_nor_the_cluster(gpusim, device, stepping):
    cluster = {"generate.kind": "plummer", "generate.count": 200, "generate.truncation": 5}
    cluster |= {"gravity.softening": 0.05, "time.end": 1, "time.stepping": stepping}
    cluster |= {"particles.precision": "extended", "pipeline.device": device}
    far = {"kind": "plummer", "mass": 1e14, "radius": 0, "centre": [1e6, 0, 0]}
    alone = gpusim.run(cluster)
    pulled = gpusim.run(cluster | {f"external.far.{key}": far[key] for key in far})
    assert pulled.timings["particle_forces"] < 2 * alone.timings["particle_forces"]
    offsets = states(pulled)[0][-1] - states(alone)[0][-1]
    assert offsets.mean(axis=0) == pytest.approx([50, 0, 0], abs=0.01)
    assert np.median(np.linalg.norm(offsets - offsets.mean(axis=0), axis=1)) < 2e-3


def cluster_with_a_hole(gpusim, device, count, end):
    rng = np.random.default_rng(6)
    x = np.r_[[[0, 0, 0]], rng.normal(size=(count, 3)) * 0.4]
    v = np.r_[[[0, 0, 0]], rng.normal(size=(count, 3)) * 0.45]
    masses = np.r_[0.1, np.full(count, 1 / count)]
    return keys_for(gpusim, device, x, v, masses, 1e-3, end) | {"output.times": [0]}, masses


def test_a_black_hole_among_stars_keeps_their_energy_and_momentum(gpusim, device):
    keys, masses = cluster_with_a_hole(gpusim, device, 150, 5)
    x, v = states(gpusim.run(keys))
    gaps = np.sqrt(np.sum((x[:, None] - x[:, :, None]) ** 2, axis=3) + 1e-6)
    binding = np.triu(np.outer(masses, masses) / gaps, 1).sum(axis=(1, 2))
    first, last = np.sum(v**2, axis=2) @ masses / 2 - binding
    assert abs(last / first - 1) < 3e-3
    assert np.linalg.norm(masses @ (v[1] - v[0])) < 1e-3


def test_perturbers_change_no_bit_with_the_layout_or_a_stop(gpusim, device):
    keys = cluster_with_a_hole(gpusim, device, 150, 0.3)[0] | HALO
    plain = gpusim.run(keys)
    other = keys | {"pipeline.layout": "aosoa", "pipeline.order": "random"}
    assert gpusim.run(other).state_hash == plain.state_hash
    keys |= {"output.dir": "broken"}
    for _ in range(4):
        gpusim.run(keys, "--resume", *ONE_STEP, status=75)
    assert results(gpusim.run(keys, "--resume").out) == results(plain.out)


def test_a_small_cluster_does_not_heat(gpusim):
    config = {"generate.kind": "plummer", "generate.count": 128, "generate.truncation": 10}
    config |= {"gravity.kernel": "plummer", "gravity.softening": 0.02, "time.end": 100}
    config |= {"time.accuracy": 0.01, "pipeline.device": "cpu"}
    totals = [read_diagnostics(gpusim.run(config | {"generate.seed": s}))["total"] for s in (1, 2)]
    assert max(abs(total[-1] / total[0] - 1) for total in totals) < 5e-4
