"""The GPU's five-pass solver of the corrected force and of TreePM, against the CPU's FFTW."""

import numpy as np
import pytest

from particles import read_snapshot, relative_error, write_arrays
from test_four_pass_solver import BOX, crowd


def expect_the_cpus_forces(gpusim, gpu, keys):
    config = keys | {"time.steps": 0, "output.fields": ["acceleration"]}
    found = {}
    for device, solver in ((gpu, "fused"), ("cpu", "fftw")):
        run = gpusim.run(config | {"pipeline.device": device})
        assert {s["variant"] for s in run.timings["stages"] if s["name"] == "solve"} == {solver}
        found[device] = read_snapshot(run.snapshots[0]).accelerations
    assert relative_error(found[gpu], found["cpu"]) < 2e-5
    array = gpusim.run(config | {"pipeline.device": gpu, "pipeline.reset": "surface"})
    assert np.array_equal(found[gpu], read_snapshot(array.snapshots[0]).accelerations)


@pytest.mark.parametrize(("side", "has_carries"), [(256, True), (384, False), (512, False)])
def test_the_corrected_force(gpusim, gpu, side, has_carries):
    positions, masses = crowd(has_carries)
    keys = {
        "input.file": write_arrays(gpusim.folder / "input.h5", positions, masses=masses),
        "box.size": BOX,
        "units.G": 1,
        "gravity.method": "pm",
        "gravity.mesh": side,
    }
    expect_the_cpus_forces(gpusim, gpu, keys)


def test_the_filter_of_a_fine_mesh_follows_the_density(gpusim, gpu):
    keys = {
        "generate.kind": "lpt",
        "generate.per_side": 64,
        "box.size": 64,
        "cosmology.omega_m": 0.3,
        "cosmology.omega_b": 0.05,
        "cosmology.h": 0.7,
        "cosmology.n_s": 0.96,
        "cosmology.sigma8": 0.8,
        "time.start": 0.2,
        "gravity.method": "pm",
        "gravity.mesh": 256,
    }
    expect_the_cpus_forces(gpusim, gpu, keys)
