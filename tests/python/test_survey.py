"""Python's arrays are the files of the command line."""

import h5py
import numpy as np

import gpusim
from problems import BOX
from runner import Gpusim

SURVEY = BOX | {
    "box.size": 40.0,
    "gravity.mesh": 64,
    "time.steps": 12,
    "cosmology.m_nu": [0.1],
    "output.multipoles": True,
    "output.halo_masses": True,
    "output.subhalos": True,
    "lightcone.redshift": 0.02,
    "lightcone.particles": True,
    "lightcone.nside": 4,
    "lightcone.source_redshifts": [0.02],
}


def test_the_arrays_are_those_of_the_files(tmp_path):
    out = Gpusim(tmp_path).run(SURVEY).out
    sim = gpusim.Simulation(SURVEY)
    sim.run()
    halos, cone, spectrum = sim.halos(), sim.lightcone(), sim.power_spectrum()
    assert len(halos["SubhaloVmax"]) > 0
    with h5py.File(out / "halos_000.hdf5") as file:
        for name, data in (*file["Group"].items(), *file["Subhalo"].items()):
            np.testing.assert_array_equal(halos[name], data)
    with h5py.File(out / "lightcone.hdf5") as rows, h5py.File(out / "maps.hdf5") as maps:
        for name, data in rows["PartType1"].items():
            np.testing.assert_array_equal(cone[name], data)
        for name in (
            "Mass",
            "ShellEdges",
            "Convergence",
            "BoxEdges",
            "BoxObservers",
            "BoxRotations",
        ):
            np.testing.assert_array_equal(cone[name], maps[name])
    table = np.genfromtxt(out / "power_000.csv", delimiter=",", names=True)
    np.testing.assert_allclose(spectrum["quadrupole"], table["quadrupole"], rtol=1e-8)
    assert "SubhaloMass" not in sim.halos(subhalos=False)


def test_the_trees_and_the_cones_halos_are_those_of_the_files(tmp_path):
    config = SURVEY | {"time.steps": 6, "lightcone.halos": True, "lightcone.particles": False}
    out = Gpusim(tmp_path).run(config).out
    sim = gpusim.Simulation(config)
    sim.run()
    trees, cone, halos = sim.merger_trees(), sim.lightcone()["Halo"], sim.halos()
    assert len(cone["RA"]) > 0
    for arrays, file, groups in (
        (trees, "trees", ("TreeTable", "TreeHalos", "TreeTimes")),
        (cone, "lightcone", ("Halo",)),
        (halos, "halos_000", ("Group", "Subhalo")),
    ):
        with h5py.File(out / f"{file}.hdf5") as stored:
            datasets = {name: data[:] for group in groups for name, data in stored[group].items()}
        np.testing.assert_equal(arrays, datasets)
