"""Radiation in the expansion, and inputs that were made with it."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest

from batch import ONE_STEP
from input_files import BOX, COMOVING, OMEGA_M, A, cosmological_particles, write_snapshot
from particles import lattice, read_snapshot, relative_error, separation, write_arrays
from reference_cosmology import LCDM

MEASURED = replace(LCDM, t_cmb=2.7255, n_eff=3.044)
HOT = replace(LCDM, t_cmb=8.0, n_eff=2.0)  # Matter takes over only at a = 0.02.
THE_FIT = {"generate.spectrum": "eisenstein_hu"}  # Under HOT, it must be asked for.
SMALL = {"generate.per_side": 8, "box.size": 100, "time.steps": 2}


def written(run):
    return tomllib.loads((run.out / "config.toml").read_text())["cosmology"]


def warnings(run):
    return " ".join(line for line in run.stderr.splitlines() if line.startswith("warning:"))


def omega_radiation(keys):
    at_usual_h = replace(LCDM, t_cmb=keys["t_cmb"], n_eff=keys["n_eff"]).omega_radiation
    return at_usual_h * (0.7 / keys["h"]) ** 2


def test_the_default_omega_lambda_closes_the_universe(gpusim):
    run = gpusim.run(SMALL | {"cosmology.t_cmb": 2.7255})
    assert written(run)["omega_lambda"] == pytest.approx(0.7 - MEASURED.omega_radiation, abs=1e-10)
    assert "curvature" not in run.stderr


@pytest.mark.parametrize("keys", [{"cosmology.n_eff": 3.046}, {"cosmology.m_nu": [0.06]}], ids=str)
def test_neutrinos_bring_radiation_with_them(gpusim, keys):
    assert written(gpusim.run(SMALL | keys))["t_cmb"] == 2.7255


@pytest.mark.parametrize("cosmology", [MEASURED, HOT])
def test_initial_conditions_follow_both_growth_factors(gpusim, cosmology):
    box, side, start = 20, 8, 0.02
    q = lattice([side] * 3, box / side, box / side / 2)

    def fields(universe):
        """Each order's displacements and velocities, over what theory scales them by."""
        config = THE_FIT | universe.config() | {"generate.per_side": side, "box.size": box}
        config |= {"time.start": start, "cosmology.sigma8": 4}
        one, two = (read_snapshot(gpusim.generate(config | {"generate.order": n})) for n in (1, 2))
        growth, today = universe.growth(start), universe.growth(1).first
        speed = start * universe.hubble(start)
        return [
            separation(one.positions, q, box) * today / growth.first,
            one.velocities * today / (speed * growth.first_rate),
            separation(two.positions, one.positions, box) * today**2 / growth.second,
            (two.velocities - one.velocities) * today**2 / (speed * growth.second_rate),
        ]

    errors = [relative_error(*pair) for pair in zip(fields(cosmology), fields(LCDM), strict=True)]
    print("errors", errors)
    assert max(errors[:2]) < 1e-5
    assert max(errors[2:]) < 2e-4


@pytest.mark.parametrize(
    "stepping",
    [
        {"time.steps": 100, "time.spacing": "log", "time.integrator": "leapfrog"},
        {"time.accuracy": 0.025, "gravity.method": "pm"},
        {"time.steps": 4, "time.integrator": "fastpm"},
        {"time.steps": 4, "time.integrator": "bullfrog"},
    ],
    ids=["leapfrog", "adaptive", "fastpm", "bullfrog"],
)
def test_a_wave_grows_as_with_radiation(gpusim, device, stepping):
    """The same run without radiation takes the mesh's own error out."""
    box, start = 100, 0.01
    q = lattice([64, 8, 8], [box / 64, box / 8, box / 8], box / 32)
    wave = np.sin(2 * np.pi / box * q) * [0.5 * box / (2 * np.pi), 0, 0]

    def growth_over_theory(cosmology):
        growth, today = cosmology.growth(start), cosmology.growth(1).first
        file = write_arrays(
            gpusim.folder / "in.h5",
            (q + growth.first / today * wave) % box,
            start * cosmology.hubble(start) * growth.first_rate / today * wave,
        )
        config = {"input.file": file, "input.velocity_convention": "peculiar", "box.size": box}
        config |= {"gravity.mesh": 16, "gravity.green": "plain", "pipeline.device": device}
        run = gpusim.run(cosmology.config() | config | stepping | {"time.start": start})
        moved = separation(read_snapshot(run.snapshots[-1]).positions, q, box)
        return (moved * wave).sum() / (wave**2).sum()

    ratio = growth_over_theory(MEASURED) / growth_over_theory(LCDM)
    print("error", ratio - 1)
    assert ratio == pytest.approx(1, abs=5e-4)  # Radiation takes 2 % off this growth.


def with_header(gpusim, omega_lambda, groups=None):
    header = {"Time": A, "Redshift": 1 / A - 1, "BoxSize": BOX, "HubbleParam": 0.7}
    header |= {"Omega0": OMEGA_M, "OmegaLambda": omega_lambda}
    file = gpusim.folder / "in.hdf5"
    write_snapshot(file, {1: cosmological_particles()}, header=header, groups=groups)
    return COMOVING | {"input.file": file, "gravity.method": "pm"}


@pytest.mark.parametrize("n_eff", [0.046, 2.046, 3.046])
@pytest.mark.parametrize("keys", [{}, {"cosmology.t_cmb": 2.7255}])
def test_radiation_is_recognised_by_what_omega_lambda_lacks(gpusim, n_eff, keys):
    omega = replace(MEASURED, n_eff=n_eff).omega_radiation
    run = gpusim.run(with_header(gpusim, 1 - OMEGA_M - omega) | keys)
    assert written(run)["t_cmb"] == 2.7255
    assert written(run)["n_eff"] == pytest.approx(n_eff, abs=1e-4)
    assert "curvature" not in run.stderr
    assert "radiation" not in warnings(run)
    again = gpusim.command("--config", run.out / "config.toml", "--set=output.dir=again")
    again.out = gpusim.folder / "again"
    assert again.state_hash == run.state_hash
    assert "radiation" not in warnings(again)


@pytest.mark.parametrize("omega", [0, 2e-5, 7.8e-5, 1e-3])
def test_a_stated_density_of_radiation_is_taken(gpusim, omega):
    run = gpusim.run(with_header(gpusim, 0.7, {"Cosmology": {"Omega_r": omega}}))
    assert omega_radiation(written(run)) == pytest.approx(omega, rel=1e-4)


@pytest.mark.parametrize(
    ("lack", "keys", "warning"),
    [
        (0, {}, None),
        (0.01, {}, None),
        (-8e-5, {}, None),
        (1e-4, {"cosmology.t_cmb": 0}, None),
        (8e-5, {"cosmology.t_cmb": 0}, "overrides"),
    ],
)
def test_what_is_run_without_radiation(gpusim, lack, keys, warning):
    run = gpusim.run(with_header(gpusim, 1 - OMEGA_M - lack) | keys)
    assert written(run)["t_cmb"] == 0
    assert warning in warnings(run) if warning else "radiation" not in warnings(run)


def test_a_remainder_that_may_be_radiation_is_refused(gpusim):
    assert "cosmology.t_cmb" in gpusim.run(with_header(gpusim, 1 - OMEGA_M - 1e-4), status=2).error


def test_a_writer_that_records_no_cosmology_needs_t_cmb(gpusim):
    groups = {"ICs_parameters": {"Code": np.bytes_("MUSIC2 - monofonIC")}}
    config = with_header(gpusim, None, groups)
    assert "cosmology.t_cmb = 2.7255" in gpusim.run(config, status=2).error
    assert "radiation" not in warnings(gpusim.run(config | {"cosmology.t_cmb": 2.7255}))


@pytest.mark.parametrize("form", ["gadget", "arrays"])
def test_own_snapshots_give_radiation_back(gpusim, form):
    file = gpusim.generate(SMALL | THE_FIT | HOT.config() | {"output.format": form})
    keys = written(gpusim.run({"input.file": file, "time.steps": 0}))
    assert (keys["t_cmb"], keys["n_eff"]) == (HOT.t_cmb, HOT.n_eff)


def test_a_resumed_run_keeps_its_radiation(gpusim):
    config = with_header(gpusim, 1 - OMEGA_M - 8e-5)
    unbroken = gpusim.run(config)
    config |= {"output.dir": "stopped"}
    gpusim.run(config, *ONE_STEP, status=75)
    changed = gpusim.run(config | {"cosmology.t_cmb": 0}, "--resume", status=2)
    assert "cosmology.t_cmb" in changed.error
    assert gpusim.run(config, "--resume").state_hash == unbroken.state_hash


def test_a_file_of_monofonic_is_flat_with_radiation(gpusim, shared):
    file = shared / "inputs/real/test_2lpt_sc_gadget.hdf5"
    run = gpusim.run({"input.file": file, "time.steps": 0})
    assert written(run)["t_cmb"] == 2.7255
    assert written(run)["n_eff"] == pytest.approx(2.046, abs=2e-3)
    assert "curvature" not in run.stderr
    assert not warnings(run)


@pytest.mark.parametrize("keys", [{"cosmology.t_cmb": 0}, {"cosmology.m_nu": [0.33] * 3}], ids=str)
def test_an_early_start_ends_as_a_late_one_or_is_refused(gpusim, keys):
    config = {"generate.per_side": 16, "generate.fixed": True, "box.size": 1000} | keys
    config |= {"time.steps": 20, "time.spacing": "log", "output.power_spectrum": True}
    runs = [gpusim.run(config | {"time.start": start}) for start in (0.02, 0.001)]
    late, early = (np.loadtxt(r.out / "power_000.csv", delimiter=",", skiprows=1) for r in runs)
    assert early[:2, 1] == pytest.approx(late[:2, 1], rel=3e-3)
    assert "time.start" in gpusim.run(config | {"time.start": 1e-5}, status=2).error


def test_the_fit_is_not_taken_for_unusual_radiation_unless_it_is_named(gpusim):
    config = SMALL | HOT.config()
    assert "generate.spectrum" in gpusim.run(config, "--dry-run", status=2).error
    assert "usual radiation" in warnings(gpusim.run(config | THE_FIT, "--dry-run"))
