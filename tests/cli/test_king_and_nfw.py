"""The generators that have no closed form, and spheres that are placed."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.stats import kstest

import reference_galpy
from particles import read_snapshot

NODES = np.geomspace(1e-5, 1, 20_000)


def king(w0):
    """Radii, in King radii, and the density there."""
    model = reference_galpy.kingdf(w0, npt=4001)
    return NODES * model.rt / model.r0, np.fmax(model.dens(NODES * model.rt), 0)


def nfw(edge):
    r = NODES * edge
    return r, (1 - NODES**4) ** 3 / (r * (1 + r) ** 2)


@pytest.mark.parametrize(
    ("keys", "profile"),
    [
        ({"generate.kind": "king", "generate.w0": 2}, lambda: king(2)),
        ({"generate.kind": "king", "generate.w0": 9}, lambda: king(9)),
        ({"generate.kind": "nfw"}, lambda: nfw(10)),
        ({"generate.kind": "nfw", "generate.truncation": 100}, lambda: nfw(100)),
    ],
    ids=["king_2", "king_9", "nfw", "nfw_100"],
)
def test_a_sphere_has_its_density_and_obeys_jeans(gpusim, keys, profile):
    gravity, mass, radius = 3.0, 7.0, 0.2
    keys = keys | {"generate.count": 200_000, "generate.mass": mass, "generate.radius": radius}
    snapshot = read_snapshot(gpusim.generate(keys | {"units.G": gravity, "gravity.method": "none"}))
    x, v = snapshot.positions / radius, snapshot.velocities / np.sqrt(gravity * mass / radius)
    r = np.linalg.norm(x, axis=1)
    nodes, density = profile()
    inside = cumulative_trapezoid(density * nodes**2, nodes, initial=0)
    inside /= inside[-1]
    assert r.max() < 1.002 * nodes[-1]
    assert kstest(r, lambda r: np.interp(r, nodes, inside)).statistic < 0.005

    weight = cumulative_trapezoid((density * inside / nodes**2)[::-1], -nodes[::-1], initial=0)[
        ::-1
    ]
    variance = np.interp(r, nodes, weight / np.maximum(density, 1e-300))
    for shell in np.array_split(np.argsort(r), 8):
        assert (v[shell] ** 2).mean() == pytest.approx(variance[shell].mean(), rel=0.025)


@pytest.mark.parametrize("kind", ["king", "nfw"])
def test_a_sphere_alone_keeps_its_half_mass_radius(gpusim, device, kind):
    count, steps = (50_000, None) if device == "gpu" else (4000, 400)
    keys = {"generate.kind": kind, "generate.count": count, "pipeline.device": device}
    keys |= {"gravity.method": "tree", "gravity.softening": 0.1}
    radius = np.median(np.linalg.norm(read_snapshot(gpusim.generate(keys)).positions, axis=1))
    # 2 r_h over the rms speed, which is about sqrt(0.4 G M / r_h).
    crossing = 2 * radius / np.sqrt(0.4 / radius)
    times = {
        "time.steps": steps,
        "time.end": 10 * crossing,
        "output.times": crossing * np.arange(1, 10),
    }
    run = gpusim.run(keys | times)
    radii = []
    for path in run.snapshots:
        x = read_snapshot(path).positions
        radii.append(np.median(np.linalg.norm(x - x.mean(axis=0), axis=1)))
    worst = np.abs(np.array(radii) / radius - 1).max()
    print(f"{kind} of {count} on the {device}: the half-mass radius changes by {worst:.1%}")
    assert worst < 0.05
    assert not run.timings["warnings"]


@pytest.mark.parametrize("kind", ["plummer", "hernquist", "king", "nfw"])
def test_a_placed_sphere_is_the_same_sphere(gpusim, kind):
    keys = {"generate.kind": kind, "generate.count": 1000, "gravity.mesh": 16}
    position, velocity = [2e4, -3e3, 50.5], [10, 200, -0.25]
    at_rest = read_snapshot(gpusim.generate(keys))
    placed = read_snapshot(
        gpusim.generate(keys | {"generate.position": position, "generate.velocity": velocity})
    )
    assert placed.positions - position == pytest.approx(at_rest.positions, rel=1e-6, abs=1e-9)
    assert placed.velocities - velocity == pytest.approx(at_rest.velocities, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"generate.kind": "king", "generate.truncation": 5}, "generate.truncation"),
        ({"generate.kind": "nfw", "generate.w0": 5}, "generate.w0: only for"),
        ({"generate.kind": "king", "generate.w0": 0}, "generate.w0: expected"),
        ({"generate.kind": "nfw", "generate.position": [1, 2]}, "expected three numbers"),
        ({"generate.kind": "uniform", "generate.velocity": [1, 2, 3]}, "generate.velocity: only"),
    ],
)
def test_a_key_that_the_generator_cannot_use_is_refused(gpusim, keys, words):
    assert words in gpusim.run(keys | {"generate.count": 10, "time.steps": 0}, status=2).error
