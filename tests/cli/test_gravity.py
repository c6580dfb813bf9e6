"""Forces and potentials below the mesh, against sums in double precision."""

import re
from dataclasses import dataclass

import h5py
import numpy as np
import pytest

from particles import clustered, read_snapshot, relative_error, rms, write_arrays
from reference_pairs import pair_sums
from runner import Run
from systems import ball, cusp, read_diagnostics, read_potentials, write_types

GRAVITY = 3.0
BOUNDS = {"direct": 1e-5, "tree": 1e-3}
KERNELS = ["spline", "plummer"]


@dataclass
class Field:
    run: Run
    ids: np.ndarray
    accelerations: np.ndarray
    potentials: np.ndarray


def evaluate(gpusim, device, source, keys=None, **gravity):
    config = {
        "input.file": source,
        "time.steps": 0,
        "pipeline.device": device,
        "output.fields": ["acceleration", "potential"],
    }
    config |= {f"gravity.{key}": value for key, value in gravity.items()}
    run = gpusim.run(config | (keys or {}))
    snapshot = read_snapshot(run.snapshots[0])
    return Field(run, snapshot.ids, snapshot.accelerations, read_potentials(run.snapshots[0]))


def field_of(gpusim, device, positions, masses, keys=None, **gravity):
    """In units where G = 1, though the run's is not."""
    source = write_arrays(gpusim.folder / "input.h5", positions, masses=masses / GRAVITY)
    return evaluate(gpusim, device, source, {"units.G": GRAVITY} | (keys or {}), **gravity)


def assert_within(field, expected, bound, rows=slice(None)):
    for found, exact in zip((field.accelerations, field.potentials), expected, strict=True):
        assert rms(found[rows] - exact) <= bound * rms(exact)


def unequal_masses(count):
    return np.random.default_rng(2).uniform(0.5, 1.5, count) / count


def printed_errors(run):
    return [float(value) for value in re.findall(r"^force error: (\S+?),? ", run.stderr, re.M)]


@pytest.mark.parametrize(
    ("kernel", "softening"), [("spline", 0.1), ("plummer", 0.1), ("spline", 0)]
)
def test_direct_summation(gpusim, device, kernel, softening):
    positions, masses, rows = cusp(10_007), unequal_masses(10_007), np.arange(6, 10_007, 20)
    field = field_of(
        gpusim, device, positions, masses, method="direct", softening=softening, kernel=kernel
    )
    assert_within(field, pair_sums(positions, masses, softening, kernel, rows), 1e-5, rows)


@pytest.mark.parametrize("count", [1001, 250_001])
def test_direct_summation_of_equal_masses_by_each_variant(gpusim, gpu, count):
    positions, masses = cusp(count), np.full(count, 1 / count)
    rows = np.arange(0, count, count // 50)
    gravity = {"method": "direct", "softening": 0.1, "kernel": "plummer"}
    fields = [
        field_of(gpusim, gpu, positions, masses, {"pipeline.sources": name}, **gravity)
        for name in ("shared", "constant", "readonly")
    ]
    assert_within(fields[0], pair_sums(positions, masses, 0.1, "plummer", rows), 1e-5, rows)
    assert all(np.array_equal(each.accelerations, fields[0].accelerations) for each in fields)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shape", [cusp, ball])
def test_the_tree_keeps_to_its_tolerance(gpusim, device, shape, kernel):
    positions, masses, rows = shape(20_000), np.full(20_000, 1 / 20_000), np.arange(0, 20_000, 25)
    expected = pair_sums(positions, masses, 0.01, kernel, rows)
    for tolerance in (1e-2, 1e-3, 1e-4):
        keys = {"method": "tree", "softening": 0.01, "kernel": kernel, "tolerance": tolerance}
        assert_within(
            field_of(gpusim, device, positions, masses, **keys), expected, tolerance, rows
        )


@pytest.mark.slow
@pytest.mark.parametrize("shape", [cusp, ball])
def test_the_tree_keeps_to_its_tolerance_on_a_million_particles(gpusim, device, shape):
    positions, masses, rows = shape(10**6), np.full(10**6, 1e-6), np.arange(0, 10**6, 2500)
    expected = pair_sums(positions, masses, 0.002, rows=rows)
    for tolerance in (1e-2, 1e-3, 1e-4):
        keys = {"method": "tree", "softening": 0.002, "tolerance": tolerance}
        assert_within(
            field_of(gpusim, device, positions, masses, **keys), expected, tolerance, rows
        )


def test_nearly_every_particle_has_its_own_force_to_a_per_cent(gpusim, device):
    positions, masses, rows = cusp(30_000), np.full(30_000, 1 / 30_000), np.arange(0, 30_000, 20)
    field = field_of(gpusim, device, positions, masses, method="tree", softening=0.01)
    exact, _ = pair_sums(positions, masses, 0.01, rows=rows)
    errors = np.linalg.norm(field.accelerations[rows] - exact, axis=1)
    assert np.mean(errors < 0.01 * np.linalg.norm(exact, axis=1)) >= 0.99


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", BOUNDS)
def test_a_pair_takes_the_larger_softening_of_its_types(gpusim, device, method, kernel):
    counts, softenings = [0, 1000, 1500, 0, 501, 0], [9, 0.2, 0.01, 9, 0.05]
    positions, masses, rows = ball(3001), unequal_masses(3001), np.arange(0, 3001, 3)
    source = write_types(gpusim.folder / "input.h5", positions, masses, counts)
    field = evaluate(gpusim, device, source, method=method, softening=softenings, kernel=kernel)
    expected = pair_sums(positions, masses, np.repeat(softenings, counts[:5]), kernel, rows)
    assert_within(field, expected, BOUNDS[method], rows)


def chains():
    """Each halving of the distance to a knot splits off a leaf, until the tree has too many."""
    distances = np.append(0.05 * 0.5 ** np.arange(12), np.zeros(9))
    return (ball(100)[:, None] + distances[:, None]).reshape(-1, 3).astype(np.float32)


AWKWARD = {
    "chains": chains,
    "one": lambda: np.array([[1.0, 2, 3]]),
    "two": lambda: np.array([[1.0, 2, 3], [1.5, 2, 2]]),
    "all_coincident": lambda: np.full((300, 3), 0.7),
    "most_coincident": lambda: np.vstack([np.full((700, 3), 0.25), ball(300)]),
    "nearly_coincident": lambda: np.vstack([ball(700).astype(float) * 1e-15, ball(300, seed=2)]),
    "a_line": lambda: np.outer(np.float32(np.linspace(0, 1, 1000) ** 2), [0, 1, 0]),
    "a_far_outlier": lambda: np.vstack([ball(999), [1e9, -1e9, 1e8]]),
    "far_from_the_origin": lambda: ball(1000) + np.array([1e6, -2e6, 5e5]),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("method", BOUNDS)
def test_awkward_systems(gpusim, device, method, name):
    positions = AWKWARD[name]()
    masses = unequal_masses(len(positions))
    field = field_of(gpusim, device, positions, masses, method=method, softening=0.02)
    accelerations, potentials = pair_sums(positions, masses, 0.02)
    assert_within(field, (accelerations, potentials), BOUNDS[method])
    # The last particle, such as the outlier, is too faint to count in the rms.
    assert_within(field, (accelerations[-1], potentials[-1]), 10 * BOUNDS[method], -1)


@pytest.mark.parametrize("method", BOUNDS)
@pytest.mark.parametrize(("length", "mass"), [(3e21, 2e43), (1e-9, 1e-20)])
def test_units_far_from_one(gpusim, device, method, length, mass):
    positions, masses = cusp(1000).astype(float) * length, unequal_masses(1000) * mass
    field = field_of(gpusim, device, positions, masses, method=method, softening=0.05 * length)
    assert_within(field, pair_sums(positions, masses, 0.05 * length), BOUNDS[method])


def test_an_isolated_mesh_has_no_images_and_drops_no_particle(gpusim, device):
    # Light tracers, inside the mesh and beyond it, around a ball that spans many cells.
    tracers = ball(200, seed=2).astype(float)
    tracers *= np.geomspace(1.4, 100, 200)[:, None] / np.linalg.norm(tracers, axis=1, keepdims=True)
    positions = np.vstack([ball(20_000), tracers]) + [5, -3, 0]
    masses = np.concatenate([np.full(20_000, 1 / 20_000), np.full(200, 1e-7)])
    keys = {"box.boundary": "isolated", "box.size": 5}
    field = field_of(gpusim, device, positions, masses, keys, method="pm", mesh=48)
    rows = np.arange(20_000, 20_200)
    accelerations, potentials = pair_sums(positions, masses, 0, rows=rows)
    errors = np.linalg.norm(field.accelerations[rows] - accelerations, axis=1)
    assert np.all(errors < 0.02 * np.linalg.norm(accelerations, axis=1))
    np.testing.assert_allclose(field.potentials[rows], potentials, rtol=0.01)


def test_mass_beyond_an_isolated_mesh_still_pulls(gpusim, device):
    positions, masses = np.vstack([ball(2000), [40, 0, 0]]), np.append(np.full(2000, 5e-4), 100)
    keys = {"box.boundary": "isolated", "box.size": 4}
    field = field_of(gpusim, device, positions, masses, keys, method="pm", mesh=32)
    pull = field.accelerations[:-1].mean(axis=0)
    assert pull == pytest.approx([100 / 40**2, 0, 0], abs=0.02 * 100 / 40**2)


def test_the_periodic_potential_of_a_plane_wave(gpusim, device):
    positions = (np.indices([32] * 3).reshape(3, -1).T + 0.5) / 32
    wave = 0.5 * np.cos(2 * np.pi * positions[:, 0])
    keys = {"box.size": 1}
    field = field_of(gpusim, device, positions, (1 + wave) / 32**3, keys, method="pm", mesh=32)
    # A constant apart: that is each particle's own term.
    assert relative_error(field.potentials - field.potentials.mean(), -wave / np.pi) < 0.02


@pytest.mark.parametrize(
    ("name", "tolerance", "bound"),
    [
        *[(name, bound, bound) for name in ("snap_z0", "snap_z1") for bound in (1e-2, 1e-3)],
        ("ic", 1e-2, 1e-2),
        ("ic", None, 3e-3),
    ],
)
def test_treepm_matches_ewald_sums(gpusim, device, shared, name, tolerance, bound):
    folder = shared / "reference" / "gadget4"
    keys = {"method": "treepm", "softening": 0.08, "tolerance": tolerance}
    field = evaluate(gpusim, device, folder / f"{name}.hdf5", **keys)
    with h5py.File(folder / "ewald_sample.hdf5") as file:
        ids, *expected = (
            file[name][key][:] for key in ("ParticleIDs", "Acceleration", "Potential")
        )
    order = np.argsort(field.ids)
    assert_within(field, expected, bound, order[np.searchsorted(field.ids, ids, sorter=order)])


def test_treepm_is_newtonian_inside_a_small_clump_across_the_corner(gpusim, device):
    clump, masses = ball(2000).astype(float), unequal_masses(2000)
    keys = {"box.size": 64}
    field = field_of(gpusim, device, clump % 64, masses, keys, method="treepm", softening=0.05)
    accelerations, potentials = pair_sums(clump, masses, 0.05)
    # The images and the mean density add the constant of a cubic lattice to the potential.
    assert_within(field, (accelerations, potentials + 2.8372975 * masses.sum() / 64), 1e-3)


def test_a_tree_run_measures_its_own_error(gpusim, device):
    positions, masses, rows = cusp(20_000), np.full(20_000, 1 / 20_000), np.arange(0, 20_000, 25)
    keys = {"method": "tree", "softening": 0.01, "tolerance": 1e-2}
    field = field_of(gpusim, device, positions, masses, **keys)
    exact, _ = pair_sums(positions, masses, 0.01, rows=rows)
    printed = printed_errors(field.run)[0]
    assert 0.5 < printed / relative_error(field.accelerations[rows], exact) < 2
    assert read_diagnostics(field.run)["force_error"][0] == pytest.approx(printed, rel=0.06)
    assert "warning:" not in field.run.stderr


@pytest.mark.parametrize("method", ["tree", "treepm"])
def test_the_error_is_measured_at_the_start_and_the_end(gpusim, device, method):
    source = write_arrays(gpusim.folder / "input.h5", *clustered(3000, box=1))
    keys = {"box.size": 1, "time.steps": 2, "time.end": 0.02, "output.diagnostics_every": 1}
    run = evaluate(gpusim, device, source, keys, method=method, softening=0.01).run
    first, middle, last = read_diagnostics(run)["force_error"]
    assert printed_errors(run) == pytest.approx([first, last], rel=0.06)
    assert 0 < min(first, last) <= max(first, last) < 1e-3
    assert np.isnan(middle)


def test_each_type_has_its_own_force_error(gpusim, device):
    # The forces in the cusp are thousands of times those on the few particles far around it.
    # A GPU would sum under 12,000 directly, and leave only rounding to compare.
    positions = np.r_[cusp(15_000), 100 * ball(200)].astype(np.float32)
    masses = np.full(15_200, 1 / 15_200)
    source = write_types(gpusim.folder / "types.hdf5", positions, masses, [0, 15_000, 0, 200])
    field = evaluate(gpusim, device, source, {"units.G": 1}, method="tree", softening=0.01)
    found = dict(re.findall(r"^force error of type (\d): (\S+) ", field.run.stderr, re.M))
    assert list(found) == ["1", "3"]
    rows = np.arange(15_000, 15_200)
    exact, _ = pair_sums(positions, masses, 0.01, rows=rows)
    expected = relative_error(field.accelerations[rows], exact)
    assert float(found["3"]) == pytest.approx(expected, rel=0.06)


def test_an_error_above_the_tolerance_is_a_warning(gpusim, device):
    # Near a lattice, CIC is too coarse an assignment.
    positions = (np.indices([12] * 3).reshape(3, -1).T + 0.3) / 12
    positions += np.random.default_rng(1).normal(0, 1e-3, positions.shape)
    keys = {"method": "treepm", "softening": 0.002, "tolerance": 1e-4, "assignment": "cic"}
    run = field_of(gpusim, device, positions, np.ones(12**3), {"box.size": 1}, **keys).run
    assert printed_errors(run)[0] > 1e-4
    assert re.search(r"^warning:.*tolerance.*pcs", run.stderr, re.M)

    # No cutoff within the box holds the tail of so wide a Plummer sphere.
    keys = {"method": "treepm", "softening": 0.05, "kernel": "plummer"}
    run = field_of(gpusim, device, positions[:99], np.ones(99), {"box.size": 1}, **keys).run
    assert re.search(r"^warning:.*tolerance.*spline", run.stderr, re.M)


@pytest.mark.parametrize("method", ["direct", "tree", "treepm"])
def test_cpu_and_gpu_agree(gpusim, gpu, method):
    positions, _, masses = clustered(10_000, box=1)
    keys = {"method": method, "softening": 0.005}
    on_cpu, on_gpu = (
        field_of(gpusim, each, positions, masses, {"box.size": 1}, **keys) for each in ("cpu", gpu)
    )
    assert_within(on_gpu, (on_cpu.accelerations, on_cpu.potentials), BOUNDS.get(method, 1e-3))
