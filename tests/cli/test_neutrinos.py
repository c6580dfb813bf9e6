"""Massive neutrinos, against CAMB."""

import tomllib

import numpy as np
import pytest

from batch import ONE_STEP

H, OMEGA_M, OMEGA_B = 0.68, 0.31, 0.049
LINEAR = {
    "generate.per_side": 32,
    "generate.fixed": True,
    "particles.precision": "extended",
    "cosmology.omega_m": OMEGA_M,
    "cosmology.omega_b": OMEGA_B,
    "cosmology.h": H,
    "cosmology.sigma8": 0.02,
    "cosmology.t_cmb": 2.7255,
    "cosmology.m_nu": [0.1] * 3,
    "box.size": 300,
    "time.integrator": "bullfrog",
    "time.steps": 20,
    "output.redshifts": [3],
    "output.power_spectrum": True,
    "output.snapshots": False,
}
SHELLS = 3
TREEPM = {"gravity.method": "treepm", "gravity.softening": 0.2, "time.steps": None}
TREEPM |= {"time.integrator": None}


def spectra(run):
    files = sorted(run.out.glob("power_*.csv"))
    return np.array([np.loadtxt(file, delimiter=",", skiprows=1)[:SHELLS] for file in files])


def growth_of(run):
    early, today = spectra(run)
    return early[:, 0], np.sqrt(today[:, 1] / early[:, 1])


def cambs_growth(masses):
    """That of baryons and cold dark matter from z = 3, as a function of k."""
    camb = pytest.importorskip("camb")
    parameters = camb.set_params(
        H0=100 * H,
        ombh2=OMEGA_B * H**2,
        omch2=(OMEGA_M - OMEGA_B) * H**2,
        mnu=sum(masses),
        num_massive_neutrinos=len(masses),
        redshifts=[3, 0],
        kmax=2,
    )
    k, _, (today, early) = camb.get_results(parameters).get_linear_matter_power_spectrum(
        "delta_nonu", "delta_nonu"
    )
    return lambda wanted: np.interp(wanted, k, np.sqrt(today / early))


@pytest.mark.parametrize("masses", [[0.06], [0.05] * 3, [0.1] * 3, [0.3]], ids=str)
def test_growth_is_cambs_at_each_wave_number(gpusim, masses):
    expected = cambs_growth(masses)
    for box in (3000, 700, 150, 20):
        keys = {"cosmology.m_nu": masses, "box.size": box, "cosmology.sigma8": box / 15000}
        k, growth = growth_of(gpusim.run(LINEAR | keys))
        print(masses, k.round(4), (100 * (growth / expected(k) - 1)).round(3))
        assert growth == pytest.approx(expected(k), rel=0.005)


def test_treepm_grows_as_camb_does(gpusim):
    k, growth = growth_of(gpusim.run(LINEAR | TREEPM | {"time.start": 0.2}))
    assert growth[:2] == pytest.approx(cambs_growth([0.1] * 3)(k[:2]), rel=0.005)


@pytest.mark.parametrize(
    "keys",
    [{}, {"time.integrator": "leapfrog", "time.steps": 150}, {"time.integrator": "fastpm"}],
    ids=["bullfrog", "leapfrog", "fastpm"],
)
def test_the_run_ends_at_the_spectrum_that_was_asked_for(gpusim, device, keys):
    table = gpusim.folder / "flat.txt"
    table.write_text("".join(f"{k} 30\n" for k in np.logspace(-4, 2, 100)))
    config = LINEAR | keys | {"generate.spectrum": table, "cosmology.sigma8": None}
    run = gpusim.run(config | {"pipeline.device": device, "box.size": 1000})
    assert spectra(run)[1, :, 1] == pytest.approx(30, rel=0.005)


@pytest.mark.parametrize(
    "keys",
    [
        {"time.steps": 1},
        {"time.steps": 4},
        {"time.steps": 4, "time.integrator": "fastpm"},
        {"time.steps": 4, "time.start": 1e-3},
    ],
    ids=str,
)
def test_a_few_steps_follow_linear_growth(gpusim, keys):
    """Both runs must end at the table. Their ratio is free of the lattice's own error."""
    table = gpusim.folder / "flat.txt"
    table.write_text("1e-4 3\n100 3\n")
    config = LINEAR | {"generate.spectrum": table, "cosmology.sigma8": None, "box.size": 500}
    config |= {"generate.per_side": 16, "gravity.mesh": 32, "output.redshifts": None}
    config |= keys | {"output.power_mesh": 32}
    heavy, none = (spectra(gpusim.run(config | {"cosmology.m_nu": m})) for m in ([0.33] * 3, []))
    assert heavy[0, :, 1] == pytest.approx(none[0, :, 1], rel=1e-3)


SMALL = LINEAR | {"generate.per_side": 16, "cosmology.sigma8": 0.8, "time.steps": 6}


@pytest.mark.parametrize("keys", [{}, TREEPM], ids=["pm", "treepm"])
def test_neither_a_layout_nor_a_resume_changes_a_bit(gpusim, device, keys):
    config = SMALL | keys | {"pipeline.device": device}
    unbroken = gpusim.run(config)
    config |= {"output.dir": "stopped", "pipeline.layout": "aos", "pipeline.order": "random"}
    gpusim.run(config, *ONE_STEP, status=75)
    assert gpusim.run(config, "--resume").state_hash == unbroken.state_hash


@pytest.mark.parametrize("keys", [{}, TREEPM], ids=["pm", "treepm"])
def test_several_ranks_grow_as_one_cpu_does(gpusim, spread, keys):
    several = gpusim.run(SMALL | keys | {"pipeline.device": spread[0]}, ranks=spread[1])
    np.testing.assert_allclose(spectra(several), spectra(gpusim.run(SMALL | keys)), rtol=3e-4)


def test_a_snapshot_keeps_its_neutrinos(gpusim):
    first = gpusim.run(SMALL | {"output.snapshots": True})
    second = gpusim.run({"input.file": first.snapshots[0], "time.steps": 2})
    written = [tomllib.loads((run.out / "config.toml").read_text()) for run in (first, second)]
    for key in ("m_nu", "omega_lambda", "t_cmb"):
        assert written[1]["cosmology"][key] == pytest.approx(written[0]["cosmology"][key])


@pytest.mark.parametrize("masses", [[-0.06], [0.02] * 4, [60]], ids=str)
def test_bad_masses_are_refused_by_name(gpusim, masses):
    assert "cosmology.m_nu" in gpusim.run(SMALL | {"cosmology.m_nu": masses}, status=2).error
