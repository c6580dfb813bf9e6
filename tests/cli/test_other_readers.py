"""Snapshots open in yt and pynbody with the right physical values."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest

from particles import clustered, write_arrays
from reference_cosmology import EINSTEIN_DE_SITTER, LCDM
from runner import Gpusim

BOX = 40.0
COUNT = 500
LITTLE_H = 0.64
GYR_IN_KPC_PER_KM_S = 1.02271
TOLERANCE = 1e-3  # The packages' solar masses differ from GADGET's by 3e-4.


@dataclass
class Case:
    """A snapshot, and what it should hold in physical kpc, km/s and Msun."""

    path: Path
    time: float
    comoving: bool
    box: float
    positions: np.ndarray
    velocities: np.ndarray
    masses: np.ndarray

    def check(self, ids, positions, velocities, masses):
        rows = np.asarray(ids).astype(int) - 1
        assert sorted(rows) == list(range(COUNT))
        np.testing.assert_allclose(np.asarray(positions), self.positions[rows], rtol=1e-5)
        np.testing.assert_allclose(np.asarray(velocities), self.velocities[rows], rtol=1e-5)
        np.testing.assert_allclose(np.asarray(masses), self.masses[rows], rtol=TOLERANCE)


@pytest.fixture(
    scope="module",
    params=[
        (None, False, 0),
        (None, True, 0),
        (LCDM, True, 0),
        (EINSTEIN_DE_SITTER, False, 0),
        (LCDM, False, 3),
    ],
    ids=["static", "static_equal_masses", "lcdm_equal_masses", "no_lambda", "a_set_of_files"],
)
def case(request, tmp_path_factory):
    cosmology, equal_masses, ranks = request.param
    if ranks:
        request.getfixturevalue("mpi")
    gpusim = Gpusim(tmp_path_factory.mktemp("readers"))
    positions, velocities, masses = clustered(COUNT, BOX)
    velocities *= 1000
    if equal_masses:
        masses[:] = 0.002
    config = {"box.size": BOX, "time.steps": 0, "output.fields": ["acceleration", "density"]}
    if cosmology:
        masses *= cosmology.omega_m * 27.75 * BOX**3 / masses.sum()
        time, kpc, msun = 0.25, 1000 * 0.25 / LITTLE_H, 1e10 / LITTLE_H
        config |= cosmology.config() | {"cosmology.h": LITTLE_H}
    else:
        time, kpc, msun = 1.5, 1, 1e10
        config |= {"units.length": "kpc", "units.mass": "1e10 Msun", "units.velocity": "km/s"}
    source = write_arrays(gpusim.folder / "input.h5", positions, velocities, masses)
    path = gpusim.run(config | {"input.file": source, "time.start": time}, ranks=ranks).snapshots[0]
    return Case(path, time, bool(cosmology), BOX * kpc, positions * kpc, velocities, masses * msun)


def test_yt(case):
    yt = pytest.importorskip("yt")
    options = {}
    if case.comoving:  # yt ignores a file's units, and assumes those of the static case.
        with h5py.File(case.path) as file:
            options["unit_base"] = {k: v for k, v in file["Header"].attrs.items() if "Unit" in k}
    dataset = yt.load(case.path, **options)
    data = dataset.all_data()

    case.check(
        data["all", "particle_index"],
        data["all", "particle_position"].to("kpc"),
        data["all", "particle_velocity"].to("km/s"),
        data["all", "particle_mass"].to("Msun"),
    )
    assert dataset.domain_width.to_value("kpc") == pytest.approx(case.box, rel=1e-5)
    assert bool(dataset.cosmological_simulation) == case.comoving
    if case.comoving:
        assert dataset.current_redshift == pytest.approx(1 / case.time - 1)
        assert dataset.hubble_constant == LITTLE_H
    else:
        gyr = case.time / GYR_IN_KPC_PER_KM_S
        assert dataset.current_time.to_value("Gyr") == pytest.approx(gyr, rel=1e-4)


def test_pynbody(case):
    pynbody = pytest.importorskip("pynbody")
    data = pynbody.load(str(case.path).removesuffix(".0.hdf5"))
    data.physical_units()

    case.check(
        data["iord"],
        data["pos"].in_units("kpc"),
        data["vel"].in_units("km s^-1"),
        data["mass"].in_units("Msol"),
    )
    assert data.properties["boxsize"].in_units("kpc") == pytest.approx(case.box, rel=1e-5)
    if case.comoving:
        assert data.properties["a"] == pytest.approx(case.time)
        assert data.properties["h"] == LITTLE_H
    else:
        gyr = case.time / GYR_IN_KPC_PER_KM_S
        assert data.properties["time"].in_units("Gyr") == pytest.approx(gyr, rel=1e-4)
