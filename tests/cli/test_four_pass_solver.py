"""The GPU's four-pass solver of the plain force, for meshes of 256, 512 and 1024."""

import numpy as np
import pytest

from particles import read_snapshot, relative_error, write_arrays
from reference_mesh import Mesh

BOX = 16.0


def crowd(has_carries):
    """Sheets along each axis, so that the longest waves and the means of planes count."""
    random = np.random.default_rng(1)
    positions = random.uniform(0, BOX, (30000, 3))
    for axis in range(3):
        positions[axis::4, axis] /= 2 + axis
    masses = random.uniform(1, 2, len(positions))
    if has_carries:
        positions[:10000] = 3 + positions[:10000] / 1e4
    return positions.astype(np.float32).astype(float), masses


def forces(gpusim, gpu, particles, side, keys=None, ranks=None):
    positions, masses = particles
    config = {
        "input.file": write_arrays(gpusim.folder / "input.h5", positions, masses=masses),
        "box.size": BOX,
        "units.G": 1,
        "gravity.mesh": side,
        "gravity.method": "pm",
        "gravity.green": "plain",
        "gravity.assignment": "cic",
        "time.steps": 0,
        "pipeline.device": gpu,
        "output.fields": ["acceleration"],
    }
    run = gpusim.run(config | (keys or {}), ranks=ranks)
    solvers = {s["variant"] for s in run.timings["stages"] if s["name"] == "solve"}
    assert solvers == {"cufft" if ranks else "sweeps"}
    return read_snapshot(run.snapshots[0]).accelerations


@pytest.mark.parametrize("has_carries", [False, True])
def test_it_agrees_with_double_precision_under_either_reset(gpusim, gpu, has_carries):
    particles = crowd(has_carries)
    found = forces(gpusim, gpu, particles, 256)
    assert relative_error(found, Mesh(BOX, 256).accelerations(*particles)) < 2e-5
    array = {"pipeline.reset": "surface"}
    assert np.array_equal(found, forces(gpusim, gpu, particles, 256, array))


@pytest.mark.parametrize("side", [512, 1024])
def test_it_agrees_with_the_cufft_of_two_ranks_on_large_meshes(gpusim, gpu, mpi, side):
    particles = crowd(has_carries=False)
    found = forces(gpusim, gpu, particles, side)
    assert relative_error(found, forces(gpusim, gpu, particles, side, ranks=2)) < 2e-5
