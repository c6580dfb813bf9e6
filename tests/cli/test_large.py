"""Sizes past 32 bits. These need a GPU with 80 GB, and skip on a smaller one."""

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("whole GPU")


def run_if_it_fits(gpusim, config):
    run = gpusim.run(config, status=None)
    if run.status == 2 and "too large for the memory" in run.error:
        pytest.skip(run.error)
    assert run.status == 0, run.stderr
    return run


@pytest.mark.parametrize(
    "pipeline",
    [{}, {"reset": "surface", "deposit": "atomic", "gather": "global"}],
    ids=["default", "array"],
)
def test_a_pair_attracts_by_newtons_law_past_cell_2_to_the_32(gpusim, gpu, tmp_path, pipeline):
    positions = np.array([[1975.3, 1900.6, 2000.2], [2005.3, 1920.6, 2010.2]])
    with h5py.File(tmp_path / "pair.h5", "w") as file:
        file["pos"] = positions
    config = {
        "input.file": "pair.h5",
        "box.size": 2048,
        "gravity.method": "pm",
        "gravity.mesh": 2048,
        "time.steps": 0,
        "pipeline.device": gpu,
        "output.format": "arrays",
        "output.fields": ["acceleration"],
    }
    run = run_if_it_fits(gpusim, config | {f"pipeline.{k}": v for k, v in pipeline.items()})
    with h5py.File(run.snapshots[0]) as file:
        measured = np.column_stack([file[name][:] for name in ("ax", "ay", "az")])
    separation = positions[1] - positions[0]
    newton = separation / np.linalg.norm(separation) ** 3
    np.testing.assert_allclose(measured, [newton, -newton], rtol=0.01)


def test_more_than_2_to_the_31_particles_give_the_same_bits_in_any_order(gpusim, gpu):
    config = {
        "generate.kind": "uniform",
        "generate.count": 2**31 + 1001,
        "box.size": 1,
        "gravity.method": "pm",
        "gravity.mesh": 256,
        "time.end": 1e-5,
        "time.steps": 1,
        "pipeline.device": gpu,
        "output.snapshots": False,
    }
    plain = {"pipeline.order": "input", "pipeline.deposit": "atomic", "pipeline.gather": "global"}
    tiled = run_if_it_fits(gpusim, config)
    assert tiled.timings["particles"] == 2**31 + 1001
    assert tiled.state_hash == run_if_it_fits(gpusim, config | plain).state_hash


def test_over_2_to_the_32_compact_particles_have_the_long_waves_of_fewer(gpusim, gpu):
    config = {
        "generate.kind": "lpt",
        "box.size": 13312,
        "cosmology.omega_m": 0.3,
        "gravity.method": "pm",
        "time.start": 0.1,
        "time.end": 0.2,
        "time.steps": 1,
        "pipeline.device": gpu,
        "output.snapshots": False,
        "output.power_spectrum": True,
    }
    spectra = []
    for side, precision in ((1664, "compact"), (416, "single")):
        keys = {"generate.per_side": side, "particles.precision": precision}
        run = run_if_it_fits(gpusim, config | keys)
        spectra.append(np.genfromtxt(run.out / "power_000.csv", delimiter=",", names=True)["power"])
    assert spectra[0][:10] == pytest.approx(spectra[1][:10], rel=5e-3)
