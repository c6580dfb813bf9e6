"""Particles that weigh a few units of fixed-point mass, or less than one, as in a deep zoom."""

import h5py
import numpy as np
import pytest

from batch import ONE_STEP
from particles import lattice, read_snapshot, relative_error, write_arrays
from reference_cosmology import LCDM
from reference_mesh import Mesh
from reference_pairs import pair_sums

HEAVY = lattice([8] * 3, 1 / 8, offset=0)
CENTRE = np.full(3, 9 / 16)  # Where the heavy particles' forces cancel.
COUNT = 3584
UNIT = 2.0**-23  # 2^-20 of the mean mass, where the heavy particles have mass 1.


def deep_zoom(gpusim, units, radius, box=1, mass=1):
    """The light particles' positions, and a config."""
    random = np.random.default_rng(1)
    light = (CENTRE + random.normal(0, radius, (COUNT, 3))).astype(np.float32).astype(float)
    positions = np.vstack([HEAVY, light]) * box
    masses = np.append(np.ones(len(HEAVY)), np.full(COUNT, units * UNIT)) * mass
    velocities = random.normal(0, 1e-3, positions.shape)
    file = write_arrays(gpusim.folder / "zoom.h5", positions, velocities, masses)
    return light * box, {"input.file": file, "box.size": box, "time.steps": 0}


@pytest.mark.parametrize("units", [0.3, 1.4])
def test_pairs_get_the_exact_mass(gpusim, device, units):
    light, config = deep_zoom(gpusim, units, 1e-5)
    config |= {"gravity.method": "treepm", "gravity.softening": 1e-6, "gravity.mesh": 32}
    config |= {"output.fields": ["acceleration", "potential"], "pipeline.device": device}
    with h5py.File(gpusim.run(config).snapshots[0]) as file:
        found = [file["PartType1"][name][-200:] for name in ("Acceleration", "Potential")]
    exact = pair_sums(light, np.full(COUNT, units * UNIT), 1e-6, rows=range(COUNT - 200, COUNT))
    assert relative_error(found[0], exact[0]) < 2e-3
    # The heavy particles add a constant.
    assert relative_error(found[1] - found[1].mean(), exact[1] - exact[1].mean()) < 2e-3


@pytest.mark.parametrize(("assignment", "units"), [("cic", 0.3), ("tsc", 2.4), ("pcs", 20.5)])
def test_the_mesh_gets_their_mass_without_bias(gpusim, device, assignment, units):
    """They lie within one cell, so rounding to the nearest would err alike for all."""
    light, config = deep_zoom(gpusim, units, 1e-3)
    config |= {"gravity.method": "pm", "gravity.mesh": 60, "gravity.assignment": assignment}
    run = gpusim.run(config | {"output.fields": ["density"], "pipeline.device": device})
    near = np.s_[32:36, 32:36, 32:36]
    found = read_snapshot(run.snapshots[0]).density[near] / 60**3 / UNIT
    exact = Mesh(1, 60, assignment).density(light, units)[near] / 60**3
    # A particle's share has a variance of under one unit squared, and under its own mean.
    assert np.all(np.abs(found - exact) < 4 * np.sqrt(np.minimum(exact, COUNT)) + 2)
    assert found.sum() == pytest.approx(COUNT * units, abs=2 * np.sqrt(COUNT))


def test_their_halo_has_its_mass(gpusim, device):
    mass = 0.3 * 27.7536627 * 64**3 / len(HEAVY)
    light, config = deep_zoom(gpusim, 0.3, 2e-5, box=64, mass=mass)
    config |= LCDM.config() | {"time.start": 1, "gravity.method": "treepm", "gravity.mesh": 32}
    config |= {"gravity.softening": 1e-4, "output.halo_masses": True, "pipeline.device": device}
    with h5py.File(gpusim.run(config).out / "halos_000.hdf5") as file:
        halo = {name: data[0] for name, data in file["Group"].items()}
    each = 0.3 * UNIT * mass
    assert halo["GroupMass"] == pytest.approx(halo["GroupLen"] * each, rel=1e-6)
    assert np.linalg.norm(light - CENTRE * 64, axis=1).max() < halo["Group_R_Crit200"] / 2
    assert halo["Group_M_Crit200"] == pytest.approx(COUNT * each, rel=1e-5)


def moving_zoom(gpusim):
    _, config = deep_zoom(gpusim, 1.4, 0.03)
    config |= {"gravity.method": "pm", "gravity.mesh": 16, "output.power_spectrum": True}
    return config | {"time.end": 0.01, "time.steps": 3}


def test_no_layout_or_resume_changes_a_bit(gpusim, device):
    config = moving_zoom(gpusim) | {"pipeline.device": device}
    other = config | {"pipeline.order": "random", "pipeline.deposit": "atomic", "output.dir": "o"}
    gpusim.run(other, *ONE_STEP, status=75)
    assert gpusim.run(other, "--resume").state_hash == gpusim.run(config).state_hash


def test_several_ranks_make_the_same_mesh(gpusim, mpi):
    config = moving_zoom(gpusim) | {"time.steps": 0, "output.fields": ["density"]}
    one, two = (read_snapshot(gpusim.run(config, ranks=n).snapshots[0]) for n in (None, 2))
    np.testing.assert_array_equal(one.density, two.density)
