"""kind = "expansion", against the exact force of the density that was sampled."""

import h5py
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ellipsoids
from hosts import diagnostics, directions, external, orbits, tracers
from particles import read_snapshot, write_arrays

TRIAXIAL = np.array([1, 0.75, 0.5])
KPC = {"units.length": "kpc", "units.mass": "Msun", "units.velocity": "km/s"}


def fitted(gpusim, x, total=1.0, **keys):
    masses = None if total is None else np.full(len(x), total / len(x))
    file = write_arrays(gpusim.folder / "halo.h5", x, masses=masses)
    return external(halo={"kind": "expansion", "file": file} | keys)


def field(gpusim, host, x, device="cpu", **options):
    keys = {"time.steps": 0, "output.fields": ["acceleration", "potential"]}
    run = gpusim.run(tracers(gpusim, x, device=device) | host | keys, **options)
    with h5py.File(run.snapshots[0]) as file:
        return file["PartType1/Acceleration"][:], file["PartType1/Potential"][:]


def rms_error(found, exact):
    return np.sqrt(np.mean(np.sum((found - exact) ** 2, axis=1) / np.sum(exact**2, axis=1)))


@pytest.mark.parametrize(
    ("axes", "angles", "centre"),
    [([1, 1, 0.5], [0, 0, 0], 0), (TRIAXIAL, [0.4, 1, 2], [30, -7, 2])],
)
def test_a_million_particles_give_the_force_to_a_per_cent(gpusim, device, axes, angles, centre):
    turn = Rotation.from_euler("xyz", angles).as_matrix()
    host = fitted(gpusim, ellipsoids.sample(1_000_000, axes) @ turn + centre)
    x = ellipsoids.probes(1000, axes)
    found = field(gpusim, host, x @ turn + centre, device)[0]
    assert rms_error(found, ellipsoids.acceleration(x, axes) @ turn) < 0.01


def test_it_is_finite_on_the_axis_and_a_point_mass_far_out(gpusim):
    x = ellipsoids.sample(20_000, TRIAXIAL)
    host = fitted(gpusim, x[np.linalg.norm(x, axis=1) < 10], None, mass=3)
    places = np.array([[0, 0, 0], [0, 0, 1e-9], [0, 0, 1], [0, 1e-5, 1], [1e3, 0, 0], [0, 0, -1e5]])
    found, potential = field(gpusim, host, places)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found[2], found[3], atol=1e-4)
    np.testing.assert_allclose(potential[4:], [-3e-3, -3e-5], rtol=1e-3)
    np.testing.assert_allclose(found[5], [0, 0, 3e-10], atol=3e-13)


@pytest.mark.parametrize("keys", [{"gravity.method": "none"}, {"gravity.softening": 0}])
def test_orbits_in_it_keep_their_energy_and_follow_its_trajectory(gpusim, device, keys):
    x, v = orbits(8)
    (gpusim.folder / "line.txt").write_text("0 5 0 0\n10 5 10 0\n")
    ends = []
    for shift, speed, more in (([0, 0, 0], 0, {}), ([5, 0, 0], 1, {"trajectory": "line.txt"})):
        host = fitted(gpusim, ellipsoids.sample(20_000, TRIAXIAL), 4, **more)
        file = write_arrays(
            gpusim.folder / "stars.h5", x + shift, v + [0, speed, 0], np.full(len(x), 1e-12)
        )
        run = gpusim.run(
            {"input.file": file, "time.end": 10, "pipeline.device": device} | host | keys
        )
        assert not run.timings["warnings"]
        rows = diagnostics(run)
        assert np.ptp(rows["balance"]) < 1e-3 * rows["kinetic"][0]
        ends.append(read_snapshot(run.snapshots[0]).positions - shift - [0, 10 * speed, 0])
    assert np.abs(ends[0] - ends[1]).max() < 3e-3


def test_a_snapshot_is_taken_in_the_runs_units_whatever_the_threads(gpusim):
    sphere = {"generate.kind": "plummer", "generate.count": 20_000, "generate.mass": 1}
    file = gpusim.generate(sphere | KPC | {"units.mass": "1e10 Msun"})
    host = external(halo={"kind": "expansion", "file": file}) | KPC | {"units.length": "pc"}
    x = 2000 * directions(50)
    found = [field(gpusim, host, x, env={"OMP_NUM_THREADS": n})[0] for n in "13"]
    assert np.array_equal(*found)
    assert rms_error(found[0], -4.3018e-3 * 1e10 * x / (2000**2 + 1000**2) ** 1.5) < 0.015


def test_a_black_hole_at_the_centre_stays_a_point(gpusim):
    x = np.vstack([[0, 0, 0], ellipsoids.sample(20_000, [1, 1, 1])])
    file = write_arrays(gpusim.folder / "halo.h5", x, masses=np.r_[0.05, np.full(20_000, 5e-5)])
    places = directions(20) * np.geomspace(0.01, 3, 20)[:, None]
    r = np.linalg.norm(places, axis=1, keepdims=True)
    found = field(gpusim, external(halo={"kind": "expansion", "file": file}), places)[0]
    assert rms_error(found, -places / r * (0.05 / r**2 + 1 / (r + 1) ** 2)) < 0.02


def test_a_gadget_file_without_units_is_unwrapped_and_not_taken_for_solar_masses(gpusim):
    x = ellipsoids.sample(20_000, [1, 1, 1])
    x = x[np.abs(x).max(axis=1) < 100]
    with h5py.File(gpusim.folder / "halo.hdf5", "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=[0, len(x)],
            NumPart_Total=[0, len(x)],
            MassTable=[0, 5e-5],
            BoxSize=200,
        )
        file["PartType1/Coordinates"], file["PartType1/Velocities"] = x % 200, 0 * x
        file["PartType1/ParticleIDs"] = np.arange(len(x))
    host = external(halo={"kind": "expansion", "file": "halo.hdf5", "centre": [0, 0, 0]})
    assert rms_error(field(gpusim, host, directions(20))[0], -directions(20) / 4) < 0.02
    config = tracers(gpusim, *orbits(4)) | host | KPC | {"time.end": 1}
    assert "GADGET's 1e10 Msun" in gpusim.run(config, "--dry-run", status=2).error


def test_physical_units_are_not_taken_for_those_of_a_run_without_any(gpusim):
    rows = np.c_[directions(200), np.ones(200)]
    np.savetxt(gpusim.folder / "halo.txt", rows, header="x[pc] y[pc] z[pc] m[Msun]")
    host = external(halo={"kind": "expansion", "file": "halo.txt", "order": 0})
    config = tracers(gpusim, *orbits(4)) | host | {"time.steps": 0}
    assert "its G is 0.0043" in gpusim.run(config, "--dry-run", status=2).error
    gpusim.run(config | {"units.G": 4.301e-3}, "--dry-run")


@pytest.mark.parametrize(
    ("x", "total", "keys", "message"),
    [
        (directions(50), 1, {}, "a fit needs 100"),
        (directions(200), None, {}, "no masses"),
        (directions(200), 1, {"type": 2}, "of `type` 2"),
        (directions(200), 1, {"order": 2.5}, "not whole"),
        (np.ones((200, 3)), 1, {}, "all at one point"),
        (ellipsoids.sample(3000, [1, 1, 1e-3]), 1, {}, "set external.halo.order = 32"),
    ],
)
def test_what_cannot_be_fitted_is_refused(gpusim, x, total, keys, message):
    config = tracers(gpusim, *orbits(4)) | fitted(gpusim, x, total, **keys) | {"time.end": 1}
    run = gpusim.run(config, "--dry-run", status=2)
    assert "external.halo." in run.error
    assert message in run.error
