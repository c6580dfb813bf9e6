"""Under TreePM, a generated lattice's short modes grow as linear theory says."""

import numpy as np
import pytest

from batch import read_rows
from particles import lattice, read_snapshot, separation
from reference_cosmology import LCDM

SIDE, BOX, START = 16, 64.0, 0.02
FAINT = LCDM.config() | {
    "generate.per_side": SIDE,
    "generate.fixed": True,
    "box.size": BOX,
    "cosmology.sigma8": 0.02,
    "gravity.method": "treepm",
    "gravity.softening": 0.1,
    "time.start": START,
    "time.end": 0.5,
    "output.times": [START],
}


def growth_error(run, side=SIDE):
    """Of the displacement's power, between a quarter and half of the Nyquist frequency."""
    sites = lattice([side] * 3, BOX / side, offset=BOX / side / 2)
    n = np.linalg.norm(np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 3), axis=0)

    def power(path):
        moved = separation(read_snapshot(path).positions, sites, BOX).reshape([side] * 3 + [3])
        modes = np.fft.fftn(moved, axes=(0, 1, 2))[(n > side / 8) & (n <= side / 4)]
        return np.sum(np.abs(modes) ** 2)

    linear = (LCDM.growth(0.5).first / LCDM.growth(START).first) ** 2
    return power(run.snapshots[-1]) / power(run.snapshots[0]) / linear - 1


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"time.stepping": "shared", "time.accuracy": 0.1},
        {"time.steps": 5, "time.integrator": "bullfrog"},
        {"time.steps": 60, "time.spacing": "log", "output.diagnostics_every": 9},
        {"gravity.mesh": 32},
        {"generate.per_side": 15},
    ],
    ids=["defaults", "shared", "bullfrog", "leapfrog", "twice", "odd"],
)
def test_short_modes_grow_in_full(gpusim, device, keys):
    config = FAINT | keys | {"pipeline.device": device}
    run = gpusim.run(config)
    assert abs(growth_error(run, config["generate.per_side"])) < 0.01
    assert run.timings["warnings"] == []
    # Observers see the particles' own forces, and leave the run as it is.
    assert 0 < float(read_rows(run.out / "diagnostics.csv")[0]["force_error"]) < 1e-3
    if "output.diagnostics_every" in keys:
        assert gpusim.run(config | {"output.diagnostics_every": 0}).state_hash == run.state_hash


def test_it_has_a_key_and_leaves_a_file_alone(gpusim):
    assert growth_error(gpusim.run(FAINT | {"gravity.lattice_correction": False})) < -0.05
    keys = {key: value for key, value in FAINT.items() if not key.startswith("generate")}
    keys |= {"input.file": gpusim.generate(FAINT)}
    assert growth_error(gpusim.run(keys)) < -0.05
    assert abs(growth_error(gpusim.run(keys | {"gravity.lattice_correction": True}))) < 0.01


def test_a_mesh_that_aliases_gets_none_and_says_so(gpusim):
    run = gpusim.run(FAINT | {"gravity.mesh": 40, "time.end": 0.03})
    assert "no effect: gravity.lattice_correction" in run.stderr


@pytest.mark.parametrize("spacing", [1, 4])
def test_power_at_redshift_3_is_that_of_a_finer_run(gpusim, gpu, shared, spacing):
    keys = {"omega_m": 0.3, "omega_b": 0.05, "h": 0.7, "n_s": 0.96, "sigma8": 0.8}
    config = {f"cosmology.{key}": value for key, value in keys.items()} | {
        "generate.per_side": 128,
        "generate.seed": 11,
        "generate.fixed": True,
        "box.size": 128 * spacing,
        "gravity.method": "treepm",
        "gravity.softening": spacing / 25,
        "time.end": 0.25,
        "pipeline.device": gpu,
        "output.snapshots": False,
        "output.power_spectrum": True,
        "output.power_mesh": 256,
    }
    found, finer = (
        np.array([float(row["power"]) for row in read_rows(path)][:16])
        for path in (
            gpusim.run(config).out / "power_000.csv",
            shared / f"reference/converged/spacing_{spacing}_z3.csv",
        )
    )
    np.testing.assert_allclose(found, finer, rtol=0.015)
