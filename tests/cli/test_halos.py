"""Friends-of-friends halos, against SciPy's pairs and against GADGET-4."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from particles import clustered, read_snapshot, write_arrays
from reference_cosmology import LCDM
from reference_halos import HALOS, assert_halos_of, read_halos


def find(gpusim, device, box, arrays, changes):
    file = write_arrays(gpusim.folder / "in.h5", *arrays)
    config = {"input.file": file, "box.size": box, "time.steps": 0, "pipeline.device": device}
    run = gpusim.run(config | HALOS | changes)
    return read_halos(run.out / "halos_000.hdf5"), run


@pytest.mark.parametrize(
    ("count", "link", "least"), [(9000, 0.2, 6), (9000, 0.11, 2), (9000, 0.45, 20), (9, 1, 2)]
)
def test_halos_are_the_connected_groups(gpusim, device, count, link, least):
    ids = np.random.default_rng(1).permutation(count) + 2**40
    changes = {"output.linking_length": link, "output.min_members": least}
    halos, run = find(gpusim, device, 3, (*clustered(count, box=3), ids), changes)
    assert_halos_of(read_snapshot(run.snapshots[0]), halos, link, least)


@pytest.mark.parametrize("integrator", ["leapfrog", "bullfrog"])
def test_halos_on_the_way_have_the_velocities_of_their_snapshot(gpusim, device, integrator):
    config = LCDM.config() | {
        "generate.per_side": 20,
        "box.size": 20,
        "gravity.method": "pm",
        "gravity.mesh": 48,
        "time.steps": 12,
        "time.integrator": integrator,
        "output.times": [0.7],
        "pipeline.device": device,
    }
    run = gpusim.run(config | HALOS)
    halos = read_halos(run.out / "halos_000.hdf5")
    assert_halos_of(read_snapshot(run.snapshots[0]), halos, 0.2, 20, scale_factor=0.7)


@pytest.mark.parametrize(("gap", "lengths"), [(1.01, [150_000, 100_000]), (0.99, [250_000])])
def test_dense_clumps_at_the_edge_of_friendship(gpusim, device, gap, lengths):
    """Testing each pair would take hours. One clump is a point, across the box's face."""
    link = 0.2 / np.cbrt(250_000)
    positions = np.full((250_000, 3), [1 - link / 3, 0.5, 0.5])
    positions[:150_000] += gap * link * np.array([0.6, 0.8, 0])
    positions[:150_000] += np.random.default_rng(2).uniform(-1e-3, 1e-3, (150_000, 3)) * link
    halos, _ = find(gpusim, device, 1, (positions % 1,), {"output.snapshots": False})
    assert halos["Len"].tolist() == lengths


def test_no_halos_make_an_empty_list(gpusim, device):
    halos, _ = find(gpusim, device, 1, (np.full((1, 3), 0.5),), {})
    assert halos["Len"].shape == (0,)
    assert halos["Pos"].shape == (0, 3)


def test_a_linking_length_below_the_resolution_is_refused(gpusim):
    config = {"generate.kind": "uniform", "generate.count": 1000, "box.size": 1, "time.steps": 0}
    run = gpusim.run(config | HALOS | {"output.linking_length": 1e-7}, status=2)
    assert "output.linking_length" in run.error
    assert not run.out.exists()


def test_halos_are_those_of_gadget4(gpusim, device, shared):
    folder = shared / "reference" / "gadget4"
    config = {"input.file": folder / "snap_z0.hdf5", "time.steps": 0, "pipeline.device": device}
    ours = read_halos(gpusim.run(config | {"output.halos": True}).out / "halos_000.hdf5")
    theirs = read_halos(folder / "fof_z0.hdf5")
    np.testing.assert_array_equal(ours["Len"], theirs["Len"])
    distances, match = KDTree(ours["Pos"], boxsize=64).query(theirs["Pos"])
    assert distances.max() < 1e-4
    np.testing.assert_allclose(ours["Mass"][match], theirs["Mass"], rtol=1e-5)
    np.testing.assert_allclose(ours["Vel"][match], theirs["Vel"], atol=0.01)
