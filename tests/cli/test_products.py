"""Every product records its run, and SWIFT, swiftsimio and gpusim itself read that run from it."""

import json

import h5py
import numpy as np
import pytest
from scipy.integrate import quad

from batch import read_rows
from particles import read_snapshot
from runner import Gpusim

BOX = {"generate.per_side": 4, "box.size": 2048, "cosmology.omega_m": 0.3, "cosmology.h": 0.64}
BOX |= {"cosmology.w0": -0.625, "cosmology.wa": -0.375}
RECORD = {"BoxSize": 2048, "Omega0": 0.3, "HubbleParam": 0.64, "W0": -0.625, "Wa": -0.375}
RECORD |= {"CMBTemperature": 2.7255, "NEff": 3.044, "UnitVelocity_in_cm_per_s": 1e5}
NEUTRINOS = {"cosmology.m_nu": [0.1875]}


def png_entries(path):
    data, at, entries = path.read_bytes(), 8, {}
    while at < len(data):
        size = int.from_bytes(data[at : at + 4])
        if data[at + 4 : at + 8] == b"tEXt":
            name, text = data[at + 8 : at + 8 + size].decode().split("\0")
            entries[name] = text
        at += 12 + size
    return entries


def attributes(path, group):
    with h5py.File(path) as file:
        return dict(file[group].attrs)


def test_every_product_records_the_cosmology_the_units_and_the_time(gpusim):
    config = BOX | NEUTRINOS | {"time.steps": 2, "time.end": 0.75, "gravity.method": "pm"}
    config |= {"output.halos": True, "output.power_spectrum": True, "output.images": True}
    config |= {"output.image_size": 16, "lightcone.redshift": 1, "lightcone.nside": 1}
    out = gpusim.run(config | {"lightcone.particles": True}).out
    timings = json.loads((out / "timings.json").read_text())
    products = [
        (attributes(out / "snapshot_000.hdf5", "gpusim"), "Time", 0.75),
        (attributes(out / "halos_000.hdf5", "Header"), "Time", 0.75),
        (attributes(out / "lightcone.hdf5", "Header"), "ObserverTime", 1),
        (attributes(out / "maps.hdf5", "Header"), "ObserverTime", 1),
        (png_entries(out / "density_000.png"), "Time", 0.75),
        (read_rows(out / "power_000.csv")[-1], "time", 0.75),
        (read_rows(out / "diagnostics.csv")[-1], "time", 0.75),
        (timings | timings["universe"], "end_time", 0.75),
    ]
    for record, name, time in products:
        assert {key: float(record[key]) for key in RECORD} == RECORD
        assert float(record[name]) == time
        assert float(record.get("NeutrinoMass1") or record["NeutrinoMasses"][0]) == 0.1875
        parts = ("Omega0", "OmegaLambda", "OmegaRadiation", "OmegaNeutrinos")
        assert sum(float(record[part]) for part in parts) == pytest.approx(1, abs=1e-12)


def test_the_mean_spectra_of_a_sweep_record_each_groups_cosmology(gpusim):
    config = BOX | {"time.steps": 0, "output.power_spectrum": True, "pipeline.device": "cpu"}
    config |= {'sweep."cosmology.wa"': [0, 0.25]}
    gpusim.command("sweep", "--config", gpusim.write_config(config))
    rows = read_rows(gpusim.folder / "out/sweep_power.csv")
    found = {(row["group"], row["W0"], row["Wa"]) for row in rows}
    assert found == {("0", "-0.625", "0"), ("1", "-0.625", "0.25")}


def swift_densities(parameters):
    """Radiation and massive neutrinos today, as SWIFT's cosmology.c derives them from its keys."""
    keys = {
        name.removeprefix("Cosmology:"): json.loads(text)
        for name, text in parameters.items()
        if name.startswith("Cosmology:")
    }
    assert not (keys.get("Omega_r") and keys.get("N_ur"))
    assert isinstance(keys["N_nu"], int)
    per_kelvin = 4.48162e-7 / keys["h"] ** 2  # Omega of photons, over T^4.
    radiation = keys.get("Omega_r", 0)
    if not radiation and (keys.get("N_ur") or keys["N_nu"]):
        radiation = per_kelvin * 2.7255**4 * (1 + keys["N_ur"] * 7 / 8 * (4 / 11) ** (4 / 3))
    neutrinos = 0
    for i in range(keys["N_nu"]):
        mass = keys["M_nu_eV"][i] / (8.617333e-5 * keys["T_nu_0"])
        energy = quad(lambda q, m=mass: q * q * np.hypot(q, m) / (1 + np.exp(q)), 0, 100)[0]
        neutrinos += keys["deg_nu"][i] * 15 * (keys["T_nu_0"] / np.pi) ** 4 * per_kelvin * energy
    return keys, radiation, neutrinos


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"t_cmb": 2.7255},
        {"t_cmb": 2.7255, "n_eff": 0},
        {"m_nu": [0.1, 0.1, 0.1]},
        {"m_nu": [0, 0.01, 0.05], "t_cmb": 2.5},
        {"m_nu": [0.06], "n_eff": 3.0},
        {"m_nu": [0.3], "t_cmb": 0},
    ],
    ids=str,
)
def test_swift_and_swiftsimio_get_the_same_expansion(gpusim, keys):
    config = BOX | {f"cosmology.{key}": value for key, value in keys.items()}
    config |= {"output.format": "swift", "generate.spectrum": "eisenstein_hu"}
    file = gpusim.generate(config)
    run = attributes(file, "gpusim")

    given, radiation, neutrinos = swift_densities(attributes(file, "Parameters"))
    assert (given["w_0"], given["w_a"]) == (-0.625, -0.375)
    assert radiation == pytest.approx(run["OmegaRadiation"], rel=1e-5, abs=1e-20)
    assert neutrinos == pytest.approx(run["OmegaNeutrinos"], rel=1e-3)

    model = pytest.importorskip("swiftsimio").load(str(file)).metadata.cosmology
    assert (model.w0, model.wa) == (-0.625, -0.375)
    masses = [] if model.m_nu is None else model.m_nu.value
    assert [m for m in masses if m] == [m for m in keys.get("m_nu", []) if m]
    assert model.Ok0 == pytest.approx(0, abs=1e-4)

    again = gpusim.run({"input.file": file, "time.steps": 0})
    assert again.timings["warnings"] == []
    assert again.timings["universe"]["OmegaNeutrinos"] == run["OmegaNeutrinos"]


@pytest.mark.parametrize(("comoving", "merged"), [(False, [0, 64, 0]), (True, [0, 24, 40])])
def test_initial_conditions_for_swift_have_only_the_types_that_it_runs(gpusim, comoving, merged):
    counts = [8, 16, 10, 10, 10, 10]
    types = np.repeat(np.arange(6), counts)
    start = read_snapshot(gpusim.generate(BOX))
    with h5py.File(gpusim.folder / "types.hdf5", "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=counts, MassTable=[start.masses[0]] * 6
        )
        for kind in range(6):
            file[f"PartType{kind}/Coordinates"] = start.positions[types == kind]
            file[f"PartType{kind}/Velocities"] = start.velocities[types == kind]
    config = {"input.file": "types.hdf5", "input.check_values": False, "output.format": "swift"}
    config |= {"box.size": 2048, "time.start": start.time, "time.steps": 0}
    config |= {"cosmology.omega_m": 0.3} if comoving else {}

    path = gpusim.run(config).snapshots[0]
    with h5py.File(path) as file:
        assert file["Header"].attrs["NumPart_Total"].tolist() == merged + [0] * 4
        kept = [file[name]["OriginalTypes"][:] for name in file if name.startswith("PartType")]
        np.testing.assert_array_equal(np.concatenate(kept), types)

    step = {"time.steps": 1, "time.end": 1.01 * start.time, "gravity.method": "pm"}
    run = gpusim.run(config | step | {"input.file": path})
    assert attributes(run.snapshots[0], "Header")["NumPart_Total"].tolist() == [*counts, 0]
    assert any("sinks" in text for text in run.timings["warnings"])


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    """Of two clumps at a = 0.25. They hold h^2 of the mass, as if a factor of h had slipped."""
    gpusim = Gpusim(tmp_path_factory.mktemp("catalogue"))
    clumps = np.repeat([[5.0] * 3, [2.5] * 3], [70, 50], axis=0)
    clumps += 0.02 * np.random.default_rng(1).normal(size=clumps.shape)
    positions = np.vstack([clumps, np.indices((5, 5, 5)).reshape(3, -1).T * 2.0])
    np.savez(gpusim.folder / "in.npz", pos=positions, vel=np.tile([100.0, 0, 0], (245, 1)))
    config = {"input.file": "in.npz", "box.size": 10, "cosmology.omega_m": 0.3} | NEUTRINOS
    config |= {"time.start": 0.25, "time.steps": 0, "input.check_values": False}
    config |= {"gravity.softening": 0.01, "output.subhalos": True, "cosmology.w0": -0.9}
    return gpusim.run(config).out / "halos_000.hdf5"


@pytest.mark.parametrize(
    ("keys", "table"),
    [
        ({}, "Group"),
        ({"input.group": "Subhalo"}, "Subhalo"),
        ({"input.position": "/Group/GroupPos", "input.velocity": "GroupVel"}, "Group"),
    ],
)
def test_a_catalogue_is_an_input_whose_particles_are_its_halos(gpusim, catalogue, keys, table):
    run = gpusim.run({"input.file": catalogue, "time.steps": 0} | keys)
    read = read_snapshot(run.snapshots[0])
    with h5py.File(catalogue) as file:
        np.testing.assert_allclose(read.positions, file[f"{table}/{table}Pos"], rtol=1e-6)
        np.testing.assert_allclose(read.masses, file[f"{table}/{table}Mass"], rtol=1e-6)
        assert all(np.all(file["Header"].attrs[k] == v) for k, v in run.timings["universe"].items())
    np.testing.assert_allclose(read.velocities, [[100, 0, 0]] * 2, atol=1e-3)
    assert (read.time, run.timings["warnings"]) == (0.25, [])


def test_the_halos_of_a_catalogue_are_not_evolved_as_if_they_were_all_matter(gpusim, catalogue):
    error = gpusim.run({"input.file": catalogue}, status=2).error
    assert "only the mass in halos" in error
    assert "input.check_mass" in error


def test_a_catalogue_of_gadget4_is_an_input(gpusim, shared):
    path = shared / "reference/subfind/subfind_z1.hdf5"
    read = read_snapshot(gpusim.run({"input.file": path, "time.steps": 0}).snapshots[0])
    with h5py.File(path) as file:
        expected = file["Group/GroupVel"][:] / file["Header"].attrs["Time"]
    np.testing.assert_allclose(read.velocities, expected, atol=1e-3)


def test_positions_alone_give_spherical_masses_that_plain_yt_opens(gpusim):
    random = np.random.default_rng(1)
    positions = np.vstack([5 + 0.05 * random.normal(size=(200, 3)), 10 * random.random((312, 3))])
    np.savez(gpusim.folder / "in.npz", pos=positions)
    config = {"input.file": "in.npz", "box.size": 10, "cosmology.omega_m": 0.3, "time.steps": 0}
    config |= {"time.start": 1, "output.halo_masses": True, "output.snapshots": False}
    for key in ("output.snapshots", "output.subhalos", "output.multipoles"):
        assert "no velocities" in gpusim.run(config | {key: True}, status=2).error
    file = gpusim.run(config).out / "halos_000.hdf5"
    dataset = pytest.importorskip("yt").load(file.rename(file.with_suffix(".0.hdf5")))
    assert dataset.all_data()["Group", "GroupLen"].tolist() == [200]
