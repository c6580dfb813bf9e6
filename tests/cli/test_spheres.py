"""The generators of isolated systems, against the models' analytic profiles."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import kstest

from particles import read_snapshot
from reference_pairs import pair_sums

GRAVITY, MASS, RADIUS = 3.0, 7.0, 0.2
SPEED = np.sqrt(GRAVITY * MASS / RADIUS)

# With G, the mass and the scale radius at 1: the mass inside r, the density and the potential.
MODELS = {
    "plummer": (
        lambda r: r**3 / (1 + r**2) ** 1.5,
        lambda r: (1 + r**2) ** -2.5,
        lambda r: -1 / np.hypot(1, r),
    ),
    "hernquist": (
        lambda r: (r / (1 + r)) ** 2,
        lambda r: 1 / (r * (1 + r) ** 3),
        lambda r: -1 / (1 + r),
    ),
}


def spheres(kind, count, **keys):
    keys |= {"kind": kind, "count": count, "mass": MASS, "radius": RADIUS}
    return {f"generate.{key}": value for key, value in keys.items()} | {
        "units.G": GRAVITY,
        "gravity.mesh": 16,
    }


def jeans_dispersion(kind, radius):
    """The variance of one component of the velocity."""
    mass, density, _ = MODELS[kind]
    return quad(lambda r: density(r) * mass(r) / r**2, radius, np.inf)[0] / density(radius)


@pytest.mark.parametrize("kind", MODELS)
def test_a_sphere_has_its_models_profiles(gpusim, kind):
    mass_inside, _, potential = MODELS[kind]
    snapshot = read_snapshot(gpusim.generate(spheres(kind, 400_001)))
    x, v = snapshot.positions / RADIUS, snapshot.velocities / SPEED
    r = np.linalg.norm(x, axis=1)
    assert snapshot.masses == pytest.approx(MASS / 400_001, rel=1e-12)
    assert np.abs([x.mean(axis=0), v.mean(axis=0)]).max() < 1e-6
    assert r.max() < 1000.1
    assert kstest(r, lambda r: mass_inside(r) / mass_inside(1000)).statistic < 0.003
    assert kstest(x[:, 2] / r, "uniform", (-1, 2)).statistic < 0.003
    assert np.mean((v**2).sum(axis=1) / 2 + potential(r) > 0) < 1e-4

    nodes = np.geomspace(1e-3, 1e3, 200)
    variance = np.exp(np.interp(r, nodes, np.log([jeans_dispersion(kind, n) for n in nodes])))
    radial = (x * v).sum(axis=1) ** 2 / r**2 / variance
    tangential = ((v**2).sum(axis=1) / variance - radial) / 2
    for shell in np.array_split(np.argsort(r), 8):
        assert [radial[shell].mean(), tangential[shell].mean()] == pytest.approx([1, 1], abs=0.025)


@pytest.mark.parametrize("kind", MODELS)
def test_a_sphere_is_in_virial_equilibrium(gpusim, kind):
    snapshot = read_snapshot(gpusim.generate(spheres(kind, 20_000)))
    # Rows at even ranks in radius stand for all, without the scatter of a random sample.
    rows = np.argsort(np.linalg.norm(snapshot.positions, axis=1))[50::100]
    _, potentials = pair_sums(snapshot.positions, snapshot.masses, 0, rows=rows)
    kinetic = np.mean((snapshot.velocities**2).sum(axis=1)) / 2
    assert 2 * kinetic / (GRAVITY * potentials.mean() / 2) == pytest.approx(-1, abs=0.025)


def test_a_truncated_sphere_keeps_its_mass(gpusim):
    snapshot = read_snapshot(gpusim.generate(spheres("hernquist", 50_000, truncation=3)))
    r = np.linalg.norm(snapshot.positions, axis=1) / RADIUS
    assert r.max() == pytest.approx(3, abs=0.03)
    assert snapshot.masses[r < 1].sum() == pytest.approx(MASS * (1 / 2) ** 2 / 0.75**2, rel=0.02)


def test_two_spheres_are_on_the_orbit_asked_for(gpusim):
    orbit = {"separation": 5.0, "pericentre": 0.8, "eccentricity": 0.9, "mass_ratio": 0.25}
    snapshot = read_snapshot(gpusim.generate(spheres("plummer", 50_000, **orbit)))
    first, second = np.split(snapshot.positions, [40_000])
    x = second.mean(axis=0) - first.mean(axis=0)
    v = snapshot.velocities[40_000:].mean(axis=0) - snapshot.velocities[:40_000].mean(axis=0)
    spin = np.cross(x, v)
    eccentricity = np.linalg.norm(np.cross(v, spin) / (GRAVITY * MASS) - x / 5)
    assert x == pytest.approx([5, 0, 0], abs=1e-5)
    assert x @ v < 0
    assert eccentricity == pytest.approx(0.9, rel=1e-5)
    assert spin[2] ** 2 / (GRAVITY * MASS * 1.9) == pytest.approx(0.8, rel=1e-5)
    assert np.abs([snapshot.positions.mean(axis=0), snapshot.velocities.mean(axis=0)]).max() < 1e-5
    sizes = [np.median(np.linalg.norm(p - p.mean(axis=0), axis=1)) for p in (first, second)]
    assert sizes[1] / sizes[0] == pytest.approx(np.cbrt(0.25), rel=0.03)


def test_the_seed_alone_decides_the_particles(gpusim, monkeypatch):
    def draw(seed, threads):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        snapshot = read_snapshot(gpusim.generate(spheres("hernquist", 20_000, seed=seed)))
        return np.hstack([snapshot.positions, snapshot.velocities])

    first = draw(1, 1)
    assert np.array_equal(draw(1, 3), first)
    assert not np.any(draw(2, 1) == first)


def test_an_isolated_uniform_cube_fills_its_box(gpusim):
    keys = {"generate.kind": "uniform", "generate.count": 10_000, "box.size": 3}
    snapshot = read_snapshot(gpusim.generate(keys | {"box.boundary": "isolated"}))
    assert kstest(snapshot.positions.ravel(), "uniform", (0, 3)).statistic < 0.01
    assert not snapshot.velocities.any()
