"""Massive neutrinos, against CAMB."""

import tomllib

import h5py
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
        {"time.steps": 4, "time.start": 0.002},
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


@pytest.mark.parametrize(
    "keys", [{}, pytest.param(TREEPM, marks=pytest.mark.slow)], ids=["pm", "treepm"]
)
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


def written(run):
    return tomllib.loads((run.out / "config.toml").read_text())["cosmology"]


def has_warnings(run):
    return "warning:" in run.stderr


START = SMALL | {"generate.per_side": 8, "time.steps": 0, "output.redshifts": None}
START |= {"time.integrator": None}


def test_sigma8_may_be_that_of_all_matter(gpusim):
    camb = pytest.importorskip("camb")
    keys = {"H0": 100 * H, "ombh2": OMEGA_B * H**2, "omch2": (OMEGA_M - OMEGA_B) * H**2}
    results = camb.get_results(
        camb.set_params(**keys, mnu=0.3, num_massive_neutrinos=3, ns=0.96, redshifts=[0], kmax=2)
    )
    k, _, (power,) = results.get_linear_matter_power_spectrum("delta_nonu", "delta_nonu")
    np.savetxt(gpusim.folder / "p.txt", np.c_[k, power])
    matter = {"cosmology.sigma8": float(results.get_sigma8_0())}
    particles = {"cosmology.sigma8": results.get_sigmaR(8, 0, "delta_nonu", "delta_nonu").item()}
    of_matter = matter | {"cosmology.sigma8_of": "matter"}

    def power_of(keys):
        run = gpusim.run(START | keys)
        assert not has_warnings(run)
        assert written(run)["sigma8"] == pytest.approx(keys["cosmology.sigma8"], rel=1e-3)
        return spectra(run)[0, 0, 1]

    assert power_of(of_matter) == pytest.approx(power_of(particles), rel=1e-3)
    table = {"generate.spectrum": "p.txt"}
    expected = power_of(table | particles)
    for keys in (matter, of_matter):
        for scaled in (False, True):
            found = power_of(table | keys | {"generate.normalise": scaled})
            assert found == pytest.approx(expected, rel=2e-3)
    wrong = gpusim.run(START | table | of_matter | particles, status=2).error
    assert "sigma8_of" in wrong
    assert "normalise" not in wrong


def test_a_snapshot_says_whose_sigma8_it_has(gpusim):
    file = gpusim.generate(START | {"cosmology.sigma8_of": "matter", "output.format": "swift"})
    run = gpusim.run({"input.file": file, "time.steps": 0, "cosmology.m_nu": [0.1] * 3})
    assert (written(run)["sigma8"], written(run)["sigma8_of"]) == (0.8, "matter")
    assert not has_warnings(run)


def foreign_file(gpusim, form, attributes):
    """It has 0.3 eV of neutrinos, and lacks the group by which gpusim knows its own."""
    file = gpusim.generate(START | {"output.format": form})
    with h5py.File(file, "r+") as hdf5:
        del hdf5["gpusim"]
        for group in ("Cosmology", "Parameters", "Header"):
            if group in hdf5:
                hdf5[group].attrs.update(attributes)
    return {"input.file": file, "time.steps": 0}


# By SWIFT's formulas, with its default temperature of the neutrinos.
SWIFT = {"M_nu_eV": [0.1], "deg_nu": [3.0], "N_ur": 0.046, "N_eff": 3.046, "Omega_r": 5.404e-5}
SWIFT |= {"Omega_nu_0": 0.3 / 94.06 / H**2}
SWIFT |= {"Omega_lambda": 1 - OMEGA_M - SWIFT["Omega_r"] - SWIFT["Omega_nu_0"]}


def with_type_6(config):
    with h5py.File(config["input.file"], "r+") as hdf5:
        hdf5.copy("PartType1", "PartType6")
        for name in ("NumPart_ThisFile", "NumPart_Total"):
            hdf5["Header"].attrs[name] = [0, 512, 0, 0, 0, 0, 512]
        hdf5["Header"].attrs["MassTable"] = hdf5["Header"].attrs["MassTable"][[*range(6), 1]]
    return config


def test_the_neutrinos_of_swift_are_taken_and_its_type_6_is_left_out(gpusim):
    run = gpusim.run(with_type_6(foreign_file(gpusim, "swift", SWIFT)))
    assert written(run)["m_nu"] == [0.1] * 3
    assert written(run)["n_eff"] == 3.046
    assert "type 6 is neutrinos" in run.stderr
    assert "curvature" not in run.stderr
    assert not has_warnings(run)


@pytest.mark.parametrize("began_with_them", [True, False])
def test_a_resume_keeps_type_6_as_the_run_began(gpusim, began_with_them):
    """Earlier releases ran SWIFT's type 6 as they do any other code's."""
    config = with_type_6(foreign_file(gpusim, "gadget", {}))
    config |= {"cosmology.m_nu": [0.1] * 3, "input.check_mass": False, "input.check_values": False}
    config |= {"input.per_h": True, "input.velocity_convention": "gadget", "output.dir": "out"}
    for steps in (1, 2, 3):
        if steps > 1 or not began_with_them:
            with h5py.File(config["input.file"], "r+") as hdf5:
                hdf5["Header"].attrs["Code"] = "SWIFT"
        run = gpusim.run(config | {"time.steps": steps, "time.end": 0.1 * steps}, "--resume")
        with h5py.File(run.snapshots[-1]) as snapshot:
            assert ("PartType6" in snapshot) == began_with_them


def test_a_density_of_neutrinos_needs_their_masses(gpusim):
    config = foreign_file(gpusim, "swift", {})
    assert written(gpusim.run(config))["m_nu"] == [0.1] * 3
    with h5py.File(config["input.file"], "r+") as hdf5:
        del hdf5["Cosmology"].attrs["M_nu_eV"]
    assert "cosmology.m_nu" in gpusim.run(config, status=2).error
    run = gpusim.run(config | {"cosmology.m_nu": [0.1] * 3})
    assert written(run)["n_eff"] == pytest.approx(3.044, abs=1e-3)
    assert not has_warnings(run)


def test_an_omega0_that_includes_the_neutrinos(gpusim):
    masses = {"cosmology.m_nu": [0.04] * 3}
    total = OMEGA_M + 0.12 / 93.14 / H**2
    config = foreign_file(gpusim, "gadget", {"Omega0": total, "OmegaLambda": 1 - total})
    assert written(gpusim.run(config | masses))["omega_m"] == pytest.approx(OMEGA_M, abs=1e-5)
    assert "cosmology.m_nu to 0.12 eV" in gpusim.run(config | {"time.steps": 2}, status=2).error
    stated = {"cosmology.omega_m": total, "cosmology.omega_lambda": 0.68}
    assert "includes the neutrinos" in gpusim.run(config | masses | stated, status=2).error


def test_neutrinos_are_not_counted_twice(gpusim):
    config = foreign_file(gpusim, "gadget", {"OmegaLambda": 1 - OMEGA_M})
    assert "count them twice" in gpusim.run(config | {"cosmology.m_nu": [0.06]}, status=2).error
    flat = START | {"cosmology.omega_lambda": 1 - OMEGA_M}
    assert "cosmology.omega_m" in gpusim.run(flat, status=2).error
