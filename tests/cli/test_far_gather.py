"""TreePM's long-range gather on a GPU, which has windows only for particles in tiles."""

import numpy as np
import pytest

from particles import write_arrays


@pytest.mark.parametrize(("mesh", "assignment"), [(64, "pcs"), (50, "pcs"), (64, "tsc")])
def test_it_has_the_same_bits_with_and_without_windows(gpusim, gpu, mesh, assignment):
    random = np.random.default_rng(2)
    positions = random.uniform(0, 10, (20000, 3))
    positions[::2] = random.normal(0, 0.3, (10000, 3)) % 10
    config = {
        "input.file": write_arrays(gpusim.folder / "input.h5", positions),
        "box.size": 10,
        "units.G": 1,
        "gravity.method": "treepm",
        "gravity.softening": 0.01,
        "gravity.tolerance": 0.01,
        "gravity.mesh": mesh,
        "gravity.assignment": assignment,
        "time.end": 1e-4,
        "time.steps": 2,
        "pipeline.device": gpu,
        "output.snapshots": False,
    }
    orders = ("tiles", "input", "random")
    assert len({gpusim.run(config | {"pipeline.order": o}).state_hash for o in orders}) == 1
