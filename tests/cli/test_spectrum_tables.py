"""Tables given as generate.spectrum: honest ones run quietly, and others are named."""

import re
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from batch import ONE_STEP
from particles import lattice, read_snapshot, relative_error, separation
from reference_cosmology import LCDM
from runner import ROOT

K, P = np.loadtxt(ROOT / "configs/camb_z0.txt", unpack=True)
SIGMA8 = 0.8158  # CAMB's own figure for that table.
TRANSFER = np.sqrt(P / P[0] * (K[0] / K) ** 0.965)
NONLINEAR = P * (1 + (K / 0.5) ** 1.8)
BOX, SIDE = 100, 8
NORMALISE = {"generate.normalise": True}


def growth(redshift, cosmology=LCDM):
    return cosmology.growth(1 / (1 + redshift)).first / cosmology.growth(1).first


def table(gpusim, columns, header=""):
    np.savetxt(gpusim.folder / "table.txt", np.column_stack(columns), header=header)
    return {
        "generate.spectrum": "table.txt",
        "generate.per_side": SIDE,
        "box.size": BOX,
        "cosmology.omega_m": 0.3,
        "time.start": 0.5,
        "time.steps": 0,
    }


def warnings(run):
    return [line for line in run.stderr.splitlines() if line.startswith("warning:")]


def written_sigma8(run):
    return tomllib.loads((run.out / "config.toml").read_text())["cosmology"]["sigma8"]


def displacements(gpusim, config):
    positions = read_snapshot(gpusim.generate(config | {"generate.order": 1})).positions
    return separation(positions, lattice([SIDE] * 3, BOX / SIDE, BOX / SIDE / 2), BOX)


HONEST = {
    "as it is": ([K, P], {}),
    "sigma8 to two digits": ([K, P], {"cosmology.sigma8": 0.82}),
    "another sigma8": ([K, P * 0.6], {}),
    "a low sigma8 that is stated": ([K, P * (0.4 / SIGMA8) ** 2], {"cosmology.sigma8": 0.4}),
    "another tilt": ([K, P * (K / 0.2) ** -0.1], {}),
    "warm": ([K, P * (1 + (0.2 * K) ** 2.24) ** -8.93], {}),
    "zeros beyond the lattice": ([K, np.where(K < 2, P, 0)], {}),
    "a row for k = 0": ([np.r_[0, K], np.r_[0, P]], {}),
    "a nonlinear tail beyond the lattice": ([K, NONLINEAR], {}),
    "a tilt that the config does not state": ([K, P * (K / 0.2) ** -0.16], NORMALISE),
    "warm, in a small box": ([K, P * (1 + (0.2 * K) ** 2.24) ** -8.93], {"box.size": 10}),
    "a faint power law": ([K, 1e-3 / K], {}),
    "a band of modes": ([[0.03, 0.07, 0.08, 10], [1e3, 1e3, 1e-20, 1e-20]], {}),
    "only the lattice's modes": ([K[(K > 0.05) & (K < 0.5)], P[(K > 0.05) & (K < 0.5)]], {}),
    "unnormalised": ([K, P * 1e-9], NORMALISE),
    "white noise": ([K, K**0], NORMALISE),
    "scale-free in two rows": ([[0.01, 10], [1e4, 0.01]], NORMALISE),
    "scale-free with a cut-off": ([K, np.exp(-(K**2)) / K], NORMALISE),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_table_draws_no_warning(gpusim, name):
    columns, keys = HONEST[name]
    run = gpusim.run(table(gpusim, columns) | keys, "--dry-run")
    assert "with sigma8 = " in run.stderr
    assert not warnings(run)


REFUSED = {
    "CAMB's transfer function": ([K, 2e7 * TRANSFER], {}, "transfer function"),
    "CMBFAST's": ([K, TRANSFER], {}, "transfer function"),
    "one that is to be normalised": ([K, TRANSFER], NORMALISE, "transfer function"),
    "its square": ([K, TRANSFER**2], NORMALISE, "transfer function"),
    "CLASS's density": ([K, -(K**2) * TRANSFER], {}, "transfer function"),
    "Delta^2": ([K, K**3 * P / (2 * np.pi**2)], NORMALISE, "Delta\\^2"),
    "N-GenIC's": (np.log10([K, K**3 * P / (2 * np.pi**2)]), {}, "logarithms"),
    "far too large": ([K, P * 1e6], {}, "generate.normalise"),
    "transposed": (np.c_[K, P], {}, "transpose"),
    "zeros among the modes": ([K, np.where(K < 0.2, P, 0)], {}, "is 0 at k = 0.2"),
    "only zeros": ([K, 0 * P], {}, "is 0 at k"),
    "too short": ([K[K < 0.2], P[K < 0.2]], {}, "this lattice needs"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_table_of_something_else_is_refused(gpusim, name):
    columns, keys, words = REFUSED[name]
    run = gpusim.run(table(gpusim, list(columns)) | keys, "--dry-run", status=2)
    assert re.search(words, run.error)


DOUBTFUL = {
    "at redshift 99": ([K, P * growth(99) ** 2], {}, "implausible.*spectrum_redshift"),
    "at redshift 1": ([K, P * growth(1) ** 2], {}, "unusual.*spectrum_redshift"),
    "over (2 pi)^3": ([K, P / (2 * np.pi) ** 3], {}, "normalise"),
    "P in Mpc^3": ([K, P / 0.68**3], {}, "unusual"),
    "against sigma8": ([K, P], {"cosmology.sigma8": 0.8}, "0.81.*though cosmology.sigma8 = 0.8;"),
    "a power law against sigma8": ([K, 1 / K], {"cosmology.sigma8": 0.8}, "though"),
    "without h": ([K * 0.68, P / 0.68**3], {}, "1/Mpc"),
    "without h, normalised": ([K * 0.68, P / 0.68**3], NORMALISE, "1/Mpc"),
    "a transfer function of likely size": ([K, 2e4 * TRANSFER], {}, "transfer function"),
    "nonlinear": ([K, NONLINEAR], {"box.size": 20}, "nonlinear"),
    "too early for the box": (
        [K, P * growth(300) ** 2],
        {"generate.spectrum_redshift": 300, "box.size": 1000},
        "radiation",
    ),
    "coarse": (
        [10.0 ** np.arange(-4, 2), np.interp(10.0 ** np.arange(-4, 2), K, P)],
        NORMALISE,
        "too few rows",
    ),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_table_is_refused_unless_the_user_insists(gpusim, name):
    columns, keys, words = DOUBTFUL[name]
    config = table(gpusim, columns) | keys
    assert re.search(words, gpusim.run(config, "--dry-run", status=2).error)
    (warning,) = warnings(gpusim.run(config | {"generate.check_spectrum": False}, "--dry-run"))
    assert re.search(words, warning)


def test_the_redshift_in_the_header_of_class_is_taken(gpusim):
    config = table(gpusim, [K, P * growth(0.3) ** 2], "P(k) at redshift z=0.3")
    run = gpusim.run(config)
    assert written_sigma8(run) == pytest.approx(SIGMA8, rel=5e-4)
    assert "spectrum_redshift = 0.3" in (run.out / "config.toml").read_text()
    other = gpusim.run(config | {"generate.spectrum_redshift": 0}, status=2)
    assert "generate.spectrum_redshift = 0.3" in other.error


def test_a_comment_or_a_name_with_a_redshift_must_be_confirmed(gpusim):
    config = table(gpusim, [K, P * growth(0.3) ** 2], "linear, z = 0.3")
    assert "generate.spectrum_redshift = 0.3" in gpusim.run(config, status=2).error
    assert not warnings(gpusim.run(config | {"generate.spectrum_redshift": 0.3}, "--dry-run"))
    np.savetxt(gpusim.folder / "pk_z0p3.dat", np.c_[K, P * growth(0.3) ** 2])
    named = gpusim.run(config | {"generate.spectrum": "pk_z0p3.dat"}, status=2)
    assert "generate.spectrum_redshift = 0.3" in named.error
    assert not warnings(gpusim.run(table(gpusim, [K, P], "for a start at z = 49"), "--dry-run"))


def test_titles_without_h_are_converted(gpusim):
    config = table(gpusim, [K * 0.68, P / 0.68**3], "k [1/Mpc]  P [Mpc^3]")
    assert "cosmology.h" in gpusim.run(config, status=2).error
    run = gpusim.run(config | {"cosmology.h": 0.68})
    assert written_sigma8(run) == pytest.approx(SIGMA8, rel=5e-4)


def test_an_early_table_grows_to_today_with_radiation(gpusim):
    real = replace(LCDM, t_cmb=2.7255, n_eff=3.044)
    config = table(gpusim, [K, P * growth(99, real) ** 2]) | {"generate.spectrum_redshift": 99}
    assert written_sigma8(gpusim.run(config)) == pytest.approx(SIGMA8, rel=5e-4)


def test_a_stored_run_resumes_as_it_began(gpusim):
    """Its keys are those that an earlier release wrote, where today's would choose or refuse."""
    config = table(gpusim, [K, P * 0.3], "linear, z = 0.3") | {"time.steps": 3}
    config |= {"cosmology.m_nu": [0.06]}
    earlier = {"generate.check_spectrum": False, "cosmology.t_cmb": 0}
    unbroken = gpusim.run(config | earlier)
    config |= {"output.dir": "stopped"}
    stopped = gpusim.run(config | earlier, *ONE_STEP, status=75)
    for checkpoint in stopped.out.glob("checkpoint_*"):
        checkpoint.unlink()  # Today's says which keys the user gave.
    assert gpusim.run(config, "--resume").state_hash == unbroken.state_hash


def test_sigma8_is_recorded_and_the_written_config_runs_quietly(gpusim):
    run = gpusim.run(table(gpusim, [K, P]) | {"cosmology.sigma8": 0.82})
    assert written_sigma8(run) == pytest.approx(SIGMA8, rel=5e-4)
    assert f"with sigma8 = {written_sigma8(run):.4g}" in run.stderr
    assert not warnings(
        gpusim.command("--config", run.out / "config.toml", "--dry-run", "--set=output.dir=again")
    )


def test_sigma8_of_a_power_law_is_the_analytic_one(gpusim):
    """For P = A / k^2, the variance in spheres of radius R is 3 A / (10 pi R)."""
    run = gpusim.run(table(gpusim, [[0.05, 1], [50 / 0.05**2, 50]]))
    assert written_sigma8(run) == pytest.approx(np.sqrt(3 * 50 / (80 * np.pi)), rel=1e-5)


def test_redshift_and_normalisation_scale_the_displacements(gpusim):
    config = table(gpusim, [K, P])
    sigma8, expected = written_sigma8(gpusim.run(config)), displacements(gpusim, config)
    config = table(gpusim, [K, P * growth(49) ** 2])
    early = config | {"generate.spectrum_redshift": 49, "cosmology.t_cmb": 0}
    assert relative_error(displacements(gpusim, early), expected) < 1e-5
    assert written_sigma8(gpusim.run(early)) == pytest.approx(sigma8, rel=1e-5)
    for scaled in (config | NORMALISE, early | NORMALISE):
        found = displacements(gpusim, scaled | {"cosmology.sigma8": 0.6})
        assert relative_error(found, expected * 0.6 / sigma8) < 1e-5


def test_a_spectrum_may_die_away_among_the_modes(gpusim):
    faded = P * np.exp(-((K / 0.15) ** 8))
    expected = displacements(gpusim, table(gpusim, [K, np.maximum(faded, 1e-300)]))
    found = displacements(gpusim, table(gpusim, [K, np.where(faded > 1e-30, faded, 0)]))
    assert relative_error(found, expected) < 1e-6


def test_a_run_from_a_table_resumes(gpusim):
    config = table(gpusim, [K, P]) | {"time.steps": 3}
    unbroken = gpusim.run(config)
    config |= {"output.dir": "stopped"}
    gpusim.run(config, *ONE_STEP, status=75)
    table(gpusim, [K, 1.1 * P])
    assert "generate.spectrum" in gpusim.run(config, "--resume", status=2).error
    table(gpusim, [K, P])
    assert gpusim.run(config, "--resume").state_hash == unbroken.state_hash


def test_a_run_of_the_first_edition_goes_on_from_a_table_that_is_now_refused(gpusim):
    config = table(gpusim, [K, 1e3 * P]) | {"time.steps": 3, "time.end": 0.51}
    assert "implausible" in gpusim.run(config, status=2).error
    unbroken = gpusim.run(config | {"defaults.edition": 1})
    assert any("implausible" in line for line in warnings(unbroken))
    config |= {"output.dir": "stopped"}
    gpusim.run(config | {"defaults.edition": 1}, *ONE_STEP, status=75)
    assert gpusim.run(config, "--resume").state_hash == unbroken.state_hash


def test_real_tables(gpusim, shared):
    def dry_run(name, keys, status):
        config = table(gpusim, [K, P]) | {"generate.spectrum": shared / "inputs/real" / name}
        return gpusim.run(config | keys, "--dry-run", status=status)

    for name in ("cambv1_transfer_99.dat", "euclid_z0_transfer_combined.dat"):
        assert "transfer function" in dry_run(name, {}, 2).error
    assert "generate.spectrum_redshift" in dry_run("cambv1_matterpow_99.dat", {}, 2).error
    assert not warnings(dry_run("cambv1_matterpow_99.dat", {"generate.spectrum_redshift": 99}, 0))
