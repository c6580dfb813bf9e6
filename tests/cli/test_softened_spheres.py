"""Generated spheres balance their softened forces, by sums over rings in NumPy."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from particles import read_snapshot

GRAVITY, MASS, RADIUS = 3.0, 7.0, 0.2
SPEED = np.sqrt(GRAVITY * MASS / RADIUS)


def sphere(kind, count, softening, kernel="spline", **keys):
    keys |= {"kind": kind, "count": count, "mass": MASS, "radius": RADIUS}
    return {f"generate.{key}": value for key, value in keys.items()} | {
        "units.G": GRAVITY,
        "gravity.method": "tree",
        "gravity.softening": softening * RADIUS,
        "gravity.kernel": kernel,
    }


def drawn(gpusim, keys):
    """Where G, the mass and the scale radius are 1."""
    snapshot = read_snapshot(gpusim.generate(keys))
    return snapshot.positions / RADIUS, snapshot.velocities / SPEED


def mass_within(distance, softening, kernel):
    """Of one particle's kernel."""
    if kernel == "plummer":
        return (distance / np.hypot(distance, softening)) ** 3
    u = np.linspace(0, 1, 2001)
    inside = cumulative_trapezoid(
        u**2 * np.where(u < 0.5, 1 - 6 * u**2 + 6 * u**3, 2 * (1 - u) ** 3), u, initial=0
    )
    return np.interp(distance / (2.8 * softening), u, inside / inside[-1])


def inward_acceleration(r, softening, kernel):
    """At each of the radii, from 500 shells of equal mass, each cut into rings."""
    shells = np.quantile(r, (np.arange(500) + 0.5) / 500)[:, None]
    cosine, weight = np.polynomial.legendre.leggauss(48)
    nodes = np.geomspace(r.min(), r.max(), 80)
    sums = []
    for node in nodes:
        distance = np.sqrt(node**2 + shells**2 - 2 * node * shells * cosine)
        rings = mass_within(distance, softening, kernel) * (node - shells * cosine) / distance**3
        sums.append((rings @ weight).mean() / 2)
    return np.exp(np.interp(np.log(r), np.log(nodes), np.log(sums)))


def assert_obeys_jeans(x, v, softening, kernel):
    """The Jeans equation times any w(r), over the mass: <w' v_r^2 + w v_t^2 / r> = <w g>."""
    r = np.linalg.norm(x, axis=1)
    g = inward_acceleration(r, softening, kernel)
    radial = (x * v).sum(axis=1) ** 2 / r**2
    tangential = (v**2).sum(axis=1) - radial
    assert np.mean(radial + tangential) == pytest.approx(np.mean(r * g), rel=0.012)  # w = r
    for scale in np.quantile(r, [0.05, 0.2, 0.5, 0.9]):
        window = np.exp(-((r / scale) ** 2) / 2)  # w / r
        pressure = window * (radial * (1 - (r / scale) ** 2) + tangential)
        assert pressure.mean() == pytest.approx(np.mean(window * r * g), rel=0.04)
    return r, radial, tangential, g


@pytest.mark.parametrize(
    ("kind", "softening", "kernel", "keys"),
    [
        ("hernquist", 0.2, "spline", {}),
        ("hernquist", 0.3, "plummer", {"truncation": 1}),
        ("plummer", 0.5, "plummer", {}),
        ("plummer", 0.1, "spline", {"truncation": 2}),
        ("nfw", 0.5, "spline", {}),
        ("king", 0.5, "spline", {"w0": 3}),
        ("king", 3, "spline", {"w0": 1}),
        ("king", 1, "plummer", {"w0": 9}),
    ],
)
def test_a_sphere_balances_its_softened_forces(gpusim, kind, softening, kernel, keys):
    x, v = drawn(gpusim, sphere(kind, 100_000, softening, kernel, **keys))
    assert_obeys_jeans(x, v, softening, kernel)


def test_a_softened_cusp_has_the_isotropic_dispersion(gpusim):
    x, v = drawn(gpusim, sphere("hernquist", 200_000, 0.2))
    r, radial, tangential, g = assert_obeys_jeans(x, v, 0.2, "spline")
    order = np.argsort(r)
    density = 1 / (r * (1 + r) ** 3)
    pressure = cumulative_trapezoid((density * g)[order][::-1], -r[order][::-1], initial=0)[::-1]
    variance = pressure / density[order]
    for shell in np.split(np.arange(160_000), [10_000, 40_000, 100_000]):
        found = [radial[order[shell]].mean(), tangential[order[shell]].mean() / 2]
        assert found == pytest.approx([variance[shell].mean()] * 2, rel=0.04)


def test_each_of_two_spheres_has_its_own_equilibrium(gpusim):
    x, v = drawn(gpusim, sphere("plummer", 200_000, 0.3, separation=50, mass_ratio=0.25))
    for rows, share, size in (
        (slice(160_000), 0.8, 1),
        (slice(160_000, None), 0.2, 0.25 ** (1 / 3)),
    ):
        own_x, own_v = x[rows] - x[rows].mean(axis=0), v[rows] - v[rows].mean(axis=0)
        assert_obeys_jeans(own_x / size, own_v / np.sqrt(share / size), 0.3 / size, "spline")


def test_only_the_velocities_depend_on_the_softening(gpusim, monkeypatch):
    keys = sphere("hernquist", 10_000, 0.2)
    x, v = drawn(gpusim, keys)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert np.array_equal(drawn(gpusim, keys)[1], v)
    own_x, own_v = drawn(gpusim, keys | {"generate.equilibrium": False})
    assert np.array_equal(own_x, x)
    assert (own_v**2).mean() > 1.05 * (v**2).mean()
    bare = {key: value for key, value in keys.items() if not key.startswith("gravity")}
    for gravity in (
        {},
        {"gravity.method": "none"},
        {"gravity.method": "direct", "gravity.softening": 0},
    ):
        np.testing.assert_allclose(drawn(gpusim, bare | gravity)[1], own_v, atol=1e-6)


def test_a_sphere_under_a_mesh_balances_the_meshs_forces(gpusim):
    keys = {"generate.kind": "king", "generate.w0": 3, "generate.count": 20_000, "box.size": 16}
    keys |= {"gravity.method": "pm", "gravity.mesh": 32, "time.steps": 0}
    run = gpusim.run(keys | {"output.fields": ["acceleration"]})
    snapshot = read_snapshot(run.snapshots[0])
    virial = (snapshot.positions * snapshot.accelerations).sum()
    assert (snapshot.velocities**2).sum() == pytest.approx(-virial, rel=0.04)


def test_a_cut_and_softened_sphere_stays_as_it_is(gpusim):
    keys = {"generate.kind": "hernquist", "generate.count": 2000, "generate.truncation": 3}
    keys |= {"gravity.method": "direct", "gravity.softening": 0.3}
    run = gpusim.run(keys | {"time.end": 8, "time.steps": 60, "output.times": [0, 2, 4, 6]})
    radii = [
        np.quantile(np.linalg.norm(read_snapshot(path).positions, axis=1), [0.1, 0.5, 0.9])
        for path in run.snapshots
    ]
    np.testing.assert_allclose(np.mean(radii[1:], axis=0), radii[0], rtol=0.08)
