"""output.profiles, against sums in NumPy over systems whose centre and axis are known."""

import h5py
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from particles import small_run, write_arrays

CENTRE, DRIFT = np.array([40.0, -7, 3]), np.array([1.0, 2, -3])
TILT = Rotation.from_euler("x", 50, degrees=True)
ONLY_READ = {"time.steps": 0, "output.profiles": True, "units.G": 1, "input.check_values": False}


def profiles(run, index=0):
    return np.genfromtxt(run.out / f"profiles_{index:03}.csv", delimiter=",", names=True)


def vector(rows, name):
    return np.array([rows[f"{name}_{axis}"][0] for axis in "xyz"])


def test_a_tilted_bar_that_turns_rigidly(gpusim):
    random = np.random.default_rng(1)
    x = Rotation.from_euler("z", 0.6).apply(random.normal(size=(2500, 3)) * [1, 0.5, 0.1])
    x = np.concatenate([x, x * [1, 1, -1]])
    x = np.concatenate([x, -x])
    v = np.cross([0, 0, 0.8], x)
    masses = np.tile(random.uniform(1, 2, 2500), 4) / 15000
    file = write_arrays(
        gpusim.folder / "bar.h5", TILT.apply(x) + CENTRE, TILT.apply(v) + DRIFT, masses
    )
    run = gpusim.run(ONLY_READ | {"input.file": file, "gravity.softening": 0.1})
    rows = profiles(run)
    assert vector(rows, "centre") == pytest.approx(CENTRE, abs=2e-3)
    assert vector(rows, "axis") == pytest.approx(TILT.apply([0, 0, 1]), abs=1e-3)

    radius, phi = np.hypot(x[:, 0], x[:, 1]), np.arctan2(x[:, 1], x[:, 0])
    inside = radius < rows["bar_aperture"][0]
    harmonic = np.average(np.exp(2j * phi[inside]), weights=masses[inside])
    assert masses[inside].sum() / masses.sum() == pytest.approx(0.5, abs=0.02)
    assert rows["bar_strength"] == pytest.approx(abs(harmonic), abs=3e-3)
    assert rows["bar_phase"] == pytest.approx(np.angle(harmonic) / 2, abs=0.01)
    assert rows["pattern_speed"] == pytest.approx(0.8, rel=2e-3)

    assert rows["count"].sum() == rows["ring_count"].sum() == len(x)
    assert rows["enclosed_mass"][-1] == pytest.approx(masses.sum())
    for row in rows[rows["ring_count"] > 500]:
        ring = (radius > row["inner"]) & (radius <= row["outer"])
        area = np.pi * (row["outer"] ** 2 - row["inner"] ** 2)
        expected = [
            masses[ring].sum() / area,
            np.average(x[ring, 2] ** 2, weights=masses[ring]) ** 0.5,
            0.8 * np.average(radius[ring], weights=masses[ring]),
            abs(np.average(np.exp(2j * phi[ring]), weights=masses[ring])),
        ]
        found = [row[name] for name in ("surface_density", "height", "rotation", "a2")]
        assert found == pytest.approx(expected, rel=0.02, abs=0.005)
        assert max(row["sigma_R"], row["sigma_z"]) < 2e-3

    report = (run.out / "report.html").read_text()
    assert all(title in report for title in ("From above", "From the side", "Rotation curve"))


def test_a_plummer_sphere_has_its_formulae(gpusim):
    sphere = {"generate.kind": "plummer", "generate.count": 20000, "generate.position": CENTRE}
    sphere |= {"generate.velocity": DRIFT, "gravity.softening": 0.02}
    run = gpusim.run(sphere | {"time.steps": 0, "output.profiles": True})
    rows = profiles(run)
    assert vector(rows, "centre") == pytest.approx(CENTRE, abs=0.05)
    assert list(vector(rows, "axis")) == [0, 0, 1]
    assert not list(run.out.glob("*.png"))
    rows = rows[rows["count"] > 1000]
    square = 1 + rows["radius"] ** 2
    assert rows["density"] == pytest.approx(3 / (4 * np.pi) * square**-2.5, rel=0.1)
    assert rows["circular_velocity"] == pytest.approx(rows["radius"] * square**-0.75, rel=0.02)
    for name in ("sigma_radial", "sigma_tangential"):
        assert rows[name] == pytest.approx((6 * square**0.5) ** -0.5, rel=0.06)


def test_the_centre_is_a_small_clump_beside_its_debris_and_each_type_has_rows(gpusim):
    random = np.random.default_rng(2)
    x = np.concatenate([random.normal(size=(1800, 3)) * 5, random.normal(CENTRE, 0.1, (201, 3))])
    file = write_arrays(gpusim.folder / "debris.h5", x, masses=np.append(np.ones(2000), 0))
    with h5py.File(file, "a") as particles:
        particles["type"] = np.append(np.ones(2000, int), 5)
    rows = profiles(gpusim.run(ONLY_READ | {"input.file": file, "gravity.softening": 0.1}))
    assert vector(rows, "centre") == pytest.approx(CENTRE, abs=0.05)
    assert [rows["count"][rows["type"] == each].sum() for each in (1, 5)] == [2000, 1]


def cold_disc(random, radius):
    """On circular orbits at unit speed, with a dispersion of 0.001."""
    phi = random.uniform(0, 2 * np.pi, len(radius))
    x = np.stack([radius * np.cos(phi), radius * np.sin(phi), 0 * phi], axis=1)
    v = np.cross([0, 0, 1], x) / radius[:, None]
    return x + random.normal(size=x.shape) * [0, 0, 0.05], v + random.normal(0, 1e-3, x.shape)


def test_a_cold_disc_is_measured_apart_from_its_heavy_halo_and_a_companion(gpusim):
    random = np.random.default_rng(3)
    disc, turning = cold_disc(random, random.gamma(2, size=800))
    disc, turning = np.concatenate([disc, -disc]), np.concatenate([turning, -turning])
    halo = random.normal(0, 4, (60, 3))
    x = np.concatenate([halo, disc, disc[::2] + np.array([0, 0, 80])])
    v = np.concatenate([random.normal(size=halo.shape), turning, turning[::2]])
    types = np.repeat([1, 2], [len(halo), len(x) - len(halo)])
    file = write_arrays(
        gpusim.folder / "pair.h5", x + CENTRE, v + DRIFT, np.where(types == 1, 0.03, 1e-3)
    )
    with h5py.File(file, "a") as particles:
        particles["type"] = types
    config = ONLY_READ | {"input.file": file, "gravity.softening": 0.1}
    rows = profiles(gpusim.run(config))
    rows = rows[(rows["type"] == 2) & (rows["ring_count"] > 50) & (rows["radius"] > 2)]
    assert vector(rows, "centre") == pytest.approx(CENTRE, abs=0.03)
    assert rows["bar_aperture"] == pytest.approx(np.median(np.linalg.norm(disc, axis=1)), rel=0.02)
    assert rows["height"] == pytest.approx(0.05, rel=0.3)
    assert rows["sigma_R"].max() < 0.005


@pytest.mark.parametrize("mass", [0, 1e-6])
def test_a_ring_is_measured_about_its_moving_host(gpusim, mass):
    random = np.random.default_rng(4)
    x, v = cold_disc(random, random.uniform(4, 12, 600))
    file = write_arrays(gpusim.folder / "ring.h5", x + CENTRE, v + DRIFT, np.full(600, mass))
    np.savetxt(gpusim.folder / "path.txt", [[0, *CENTRE], [1, *CENTRE + DRIFT]])
    host = {"kind": "logarithmic", "velocity": 1, "radius": 0, "trajectory": "path.txt"}
    config = ONLY_READ | {f"external.host.{key}": value for key, value in host.items()}
    rows = profiles(gpusim.run(config | {"input.file": file}))
    rows = rows[rows["ring_count"] > 50]
    assert vector(rows, "centre") == pytest.approx(CENTRE)
    assert rows["rotation"] == pytest.approx(1, rel=1e-3)
    assert rows["circular_velocity"] == pytest.approx(1, rel=1e-3)
    assert rows["sigma_R"] == pytest.approx(1e-3, rel=0.3)


def test_a_periodic_box_is_refused(gpusim):
    refused = gpusim.run(small_run(gpusim.folder) | {"output.profiles": True}, status=2)
    assert "output.profiles" in refused.error
