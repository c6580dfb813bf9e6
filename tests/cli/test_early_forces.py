"""With the defaults, forces are within the tolerance on a zoom's lattices, and on those of gas."""

import re

import h5py
import numpy as np
import pytest

from particles import lattice, read_snapshot, relative_error, separation, write_arrays
from reference_cosmology import LCDM

FORCES = {"gravity.method": "treepm", "time.steps": 0, "output.fields": ["acceleration"]}
BOX = 50.0


def displaced_lattice(gpusim, side, start):
    """The keys of its universe, its positions without wrapping, and the mass of a particle."""
    keys = LCDM.config() | {"box.size": BOX, "time.start": start}
    made = read_snapshot(
        gpusim.generate(keys | {"generate.kind": "lpt", "generate.per_side": side})
    )
    sites = lattice([side] * 3, BOX / side, offset=BOX / side / 2)
    return keys, sites + separation(made.positions, sites, BOX), made.masses[0]


def at_rest(gpusim, positions, masses):
    file = write_arrays(gpusim.folder / "in.h5", positions, masses=masses)
    return {"input.file": file, "input.velocity": "none"}


def zoom(gpusim, coarse_side, start):
    keys, moved, mass = displaced_lattice(gpusim, 4 * coarse_side, start)
    blocks = moved.reshape([coarse_side, 4] * 3 + [3]).transpose(0, 2, 4, 1, 3, 5, 6)
    blocks = blocks.reshape(-1, 64, 3)
    is_fine = np.linalg.norm(blocks.mean(axis=1) - BOX / 2, axis=1) < BOX / 5
    positions = np.r_[blocks[is_fine].reshape(-1, 3), blocks[~is_fine].mean(axis=1)] % BOX
    masses = mass * np.repeat([1, 64], [64 * is_fine.sum(), (~is_fine).sum()])
    return keys | at_rest(gpusim, positions, masses)


def with_gas(gpusim, side, start):
    keys, moved, mass = displaced_lattice(gpusim, side, start)
    shift = BOX / side / 2
    positions = np.r_[moved - 0.16 * shift, moved + 0.84 * shift] % BOX
    masses = mass * np.repeat([0.84, 0.16], side**3)
    return keys | at_rest(gpusim, positions, masses)


@pytest.mark.parametrize(
    ("make", "side", "start"),
    [(zoom, 12, 0.01), (zoom, 10, 0.02), (with_gas, 20, 0.02), (with_gas, 17, 0.02)],
)
def test_several_lattices_draw_no_warning_under_treepm(gpusim, device, make, side, start):
    keys = make(gpusim, side, start) | {"gravity.softening": 0.02, "pipeline.device": device}
    run = gpusim.run(keys | FORCES)
    assert 0 < float(re.search(r"^force error: (\S+) ", run.stderr, re.M)[1]) < 1e-3
    assert run.timings["warnings"] == []


def test_a_mesh_alone_vouches_for_gas_and_not_for_a_zoom(gpusim):
    steps = {"gravity.method": "pm", "time.end": 0.03, "time.steps": 10}
    timings = gpusim.run(zoom(gpusim, 10, 0.02) | steps).timings
    assert any("those of a zoom" in text and "treepm" in text for text in timings["warnings"])
    assert timings["power_accuracy"] == []
    timings = gpusim.run(with_gas(gpusim, 20, 0.02) | steps).timings
    assert not any("zoom" in text for text in timings["warnings"])
    assert timings["power_accuracy"][0]["k_5_percent"] > 0


@pytest.mark.parametrize("name", ["ic", "snap_z0"])
def test_each_type_of_the_reference_zoom_matches_ewald_sums(gpusim, device, shared, name):
    folder = shared / "reference" / "zoom"
    keys = {"input.file": folder / f"{name}.hdf5", "gravity.softening": [0.015, 0.04, 0.1, 0.2]}
    run = gpusim.run(FORCES | keys | {"pipeline.device": device})
    assert run.timings["warnings"] == []
    found = read_snapshot(run.snapshots[0])
    with h5py.File(folder / "ewald_sample.hdf5") as file:
        exact, ids, types = (file[name][key][:] for key in ("Acceleration", "ParticleIDs", "Type"))
    order = np.argsort(found.ids)
    accelerations = found.accelerations[order[np.searchsorted(found.ids, ids, sorter=order)]]
    errors = [relative_error(accelerations[types == t], exact[types == t]) for t in (1, 2, 3, 4)]
    print("errors by type", errors)
    assert max(errors) < 1e-3
