"""Slabs whose edges move, and particles that are merged in without a sort."""

import numpy as np
import pytest

from batch import BOX, ONE_STEP, read_rows
from particles import read_snapshot, relative_error, write_arrays
from reference_halos import read_halos

ANALYSES = {"output.power_spectrum": True, "output.power_mesh": 26, "output.halos": True}


def lopsided(gpusim):
    """Five sixths of the particles are in a clump a cell wide, which crosses the box's edge."""
    random = np.random.default_rng(2)
    x, v = random.random((1801, 3)), np.zeros((1801, 3))
    x[301:] = np.array([0.96, 0.4, 0.4]) + random.normal(0, 0.012, (1500, 3))
    v[301:] = np.array([1.0, 0, 0]) + random.normal(0, 0.3, (1500, 3))
    file = write_arrays(gpusim.folder / "lopsided.h5", x % 1, v, np.full(1801, 5e-6))
    return {"input.file": file, "box.size": 1, "gravity.mesh": 32, "time.end": 0.08}


def calls(run, name):
    return sum(stage["calls"] for stage in run.timings["stages"] if stage["name"] == name)


def walked_by_the_first_rank(run):
    walks = (stage for stage in run.timings["stages"] if stage["name"] == "tree_walk")
    return sum(stage["calls"] * stage["multiply_adds"] for stage in walks)


def test_the_cuts_change_no_bit_of_a_mesh_run_or_of_its_analyses(gpusim, spread):
    device, ranks = spread
    keys = lopsided(gpusim) | ANALYSES | {"time.steps": 19, "pipeline.device": device}
    keys |= {"gravity.method": "pm"}
    keys |= {"output.fields": ["density"], "output.times": [0.03]}
    even, balanced = (
        gpusim.run(keys | {"gravity.balance_slabs": flag}, ranks=ranks) for flag in (False, True)
    )
    assert (calls(even, "balance"), calls(balanced, "balance")) == (0, 3)
    assert even.state_hash == balanced.state_hash
    np.testing.assert_array_equal(
        *(read_snapshot(run.snapshots[-1]).density for run in (even, balanced))
    )
    for name in ("power_000.csv", "power_001.csv"):
        assert read_rows(even.out / name) == read_rows(balanced.out / name)
    np.testing.assert_array_equal(
        *(read_halos(run.out / "halos_001.hdf5")["Len"] for run in (even, balanced))
    )


@pytest.mark.parametrize("stepping", ["individual", "shared"])
@pytest.mark.slow
def test_treepm_shares_out_a_clump_and_resumes_to_the_same_bits(gpusim, spread, stepping):
    device, ranks = spread
    keys = lopsided(gpusim) | {"gravity.method": "treepm", "gravity.softening": 0.004}
    keys |= {
        "time.stepping": stepping,
        "pipeline.device": device,
        "output.fields": ["acceleration"],
    }
    alone, balanced = gpusim.run(keys), gpusim.run(keys, ranks=ranks)
    share = walked_by_the_first_rank(balanced) / walked_by_the_first_rank(alone)
    assert 0.5 / ranks < share < 1.7 / ranks

    # Its last forces, against those that one rank finds for the same particles.
    end = balanced.snapshots[-1]
    again = gpusim.run(
        keys | {"input.file": end, "time.end": None, "time.stepping": None, "time.steps": 0}
    )
    assert (
        relative_error(*(read_snapshot(each).accelerations for each in (end, again.snapshots[0])))
        < 2e-3
    )

    other = keys | {"pipeline.layout": "aos", "pipeline.order": "morton", "output.dir": "stopped"}
    for _ in range(2):
        gpusim.run(other, "--resume", *ONE_STEP, ranks=ranks, status=75)
    run = gpusim.run(other, "--resume", ranks=ranks)
    assert run.state_hash == balanced.state_hash


@pytest.mark.slow
def test_migrants_are_merged_in_without_a_sort_at_each_step(gpusim, spread):
    device, ranks = spread
    keys = BOX | {"generate.per_side": 64, "gravity.mesh": 64, "box.size": 400, "time.steps": 20}
    keys |= {"pipeline.device": device, "output.snapshots": False}
    merged = gpusim.run(keys, ranks=ranks)
    assert 1 <= calls(merged, "permute") <= 7
    plain = {"pipeline.order": "input", "pipeline.deposit": "atomic", "pipeline.gather": "global"}
    assert merged.state_hash == gpusim.run(keys | plain, ranks=ranks).state_hash
