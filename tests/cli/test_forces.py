"""The density field and the force of one evaluation."""

import numpy as np
import pytest

from particles import clustered, lattice, read_snapshot, relative_error, write_arrays
from reference_mesh import CLOUD_WIDTHS, Mesh

BOX = 12.5
GRAVITY = 3.0
MESHES = [("cic", 48), ("tsc", 50), ("pcs", 42)]


def evaluate(gpusim, device, positions, masses, side, assignment="cic"):
    config = {
        "input.file": write_arrays(gpusim.folder / "input.h5", positions, masses=masses),
        "box.size": BOX,
        "units.G": GRAVITY,
        "gravity.mesh": side,
        "gravity.method": "pm",
        "gravity.green": "plain",
        "gravity.assignment": assignment,
        "time.steps": 0,
        "pipeline.device": device,
        "output.fields": ["acceleration", "density"],
    }
    return read_snapshot(gpusim.run(config).snapshots[0])


def all_in_one_cell(random):
    return random.uniform(3.15, 3.45, (10**6, 3)), np.full(10**6, 0.3)


def masses_a_million_apart(random):
    # Each kind has half of the mass, so that neither may be lost.
    masses = np.ones(10**6 + 1)
    masses[0] = 1e6
    return random.uniform(0, BOX, (len(masses), 3)), masses


def on_the_faces(random):
    faces = [0, BOX, np.nextafter(BOX, 0), np.nextafter(np.float32(BOX), np.float32(0)), BOX / 3]
    return random.choice(faces, (5000, 3)), random.uniform(1, 2, 5000)


@pytest.mark.parametrize(
    ("particles", "assignment"),
    [(all_in_one_cell, "cic"), (masses_a_million_apart, "tsc"), (on_the_faces, "pcs")],
)
def test_the_mesh_holds_the_true_mass(gpusim, device, particles, assignment):
    positions, masses = particles(np.random.default_rng(1))
    snapshot = evaluate(gpusim, device, positions, masses, 32, assignment)
    assert snapshot.density.min() >= 0
    assert snapshot.density.mean() * BOX**3 == pytest.approx(masses.sum(), rel=1e-5)
    assert 0 <= snapshot.positions.min() <= snapshot.positions.max() < BOX


@pytest.mark.parametrize(("assignment", "side"), MESHES)
def test_force_of_a_plane_wave(gpusim, device, assignment, side):
    cell = BOX / side
    k = 2 * np.pi / BOX * np.array([1, -1, 1])
    # At this offset CIC smooths a lattice as much as it smooths particles at random offsets.
    positions = lattice([side] * 3, cell, offset=(0.5 - 12**-0.5) * cell)
    masses = 1 + 0.5 * np.cos(positions @ k)
    amplitude = 4 * np.pi * GRAVITY * 0.5 / cell**3
    exact = -amplitude * np.outer(np.sin(positions @ k), k / (k @ k))

    found = evaluate(gpusim, device, positions, masses, side, assignment).accelerations

    # The cloud smooths the wave twice, and the finite differences once more.
    window = np.sinc(1 / side) ** (3 * CLOUD_WIDTHS[assignment])
    differences = np.sinc(2 / side) / np.sinc(1 / side) ** 2
    assert relative_error(found, exact) < 0.03
    assert relative_error(found, exact * window**2 * differences) < 1e-3


@pytest.mark.parametrize(("assignment", "side"), MESHES)
def test_clustered_particles_match_the_reference_and_feel_no_net_force(
    gpusim, device, assignment, side
):
    positions, _, masses = clustered(10_007, BOX)
    snapshot = evaluate(gpusim, device, positions, masses, side, assignment)

    mesh = Mesh(BOX, side, assignment)
    assert relative_error(snapshot.density, mesh.density(positions, masses)) < 1e-5
    expected = mesh.accelerations(positions, masses, GRAVITY)
    assert relative_error(snapshot.accelerations, expected) < 1e-5
    forces = masses[:, None] * snapshot.accelerations
    assert np.linalg.norm(forces.sum(axis=0)) < 1e-5 * np.linalg.norm(forces, axis=1).sum()


def test_cpu_and_gpu_forces_agree(gpusim, gpu):
    positions, _, masses = clustered(64**3, BOX)
    on_cpu, on_gpu = (evaluate(gpusim, each, positions, masses, 64) for each in ("cpu", gpu))
    assert relative_error(on_gpu.accelerations, on_cpu.accelerations) < 1e-5
