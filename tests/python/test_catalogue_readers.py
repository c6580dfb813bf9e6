"""Halo catalogues open in yt and pynbody, by the manual's lines, with the right physical values."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.integrate import quad

from runner import ROOT, Gpusim

A, H, OMEGA_M, W0, WA = 0.25, 0.64, 0.3, -0.8, 0.2
VELOCITY = np.array([100.0, -50, 20])
MEMBERS = 200


@dataclass
class Case:
    """One clump in a box, and the physical kpc and Msun in the run's units."""

    folder: Path
    a: float
    kpc: float
    msun: float

    def expected(self):
        """Each dataset's physical values and their unit, by the manual's conventions."""
        with h5py.File(self.folder / "halos_000.hdf5") as file:
            for table in ("Group", "Subhalo"):
                for name, data in file[table].items():
                    if name.endswith("Vel"):
                        yield table, name, VELOCITY[None], "km/s"
                    elif name.endswith(("Vmax", "VelDisp")):
                        yield table, name, data[:], "km/s"
                    elif name == "SubhaloSpin":
                        yield table, name, data[:] * self.kpc / self.a, "kpc*km/s"
                    elif name.endswith("Rad"):
                        yield table, name, data[:] * self.kpc / self.a, "kpc"
                    elif "Pos" in name or "_R_" in name or name == "SubhaloCM":
                        yield table, name, data[:] * self.kpc, "kpc"
                    elif name.endswith("Mass") or "_M_" in name:
                        yield table, name, data[:] * self.msun, "Msun"
                    else:
                        yield table, name, data[:], ""

    def run_manual(self, package):
        pytest.importorskip(package)
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/subhalos.md").read_text(), re.S)
        names = {"path": self.folder / "halos_000.hdf5"}
        names["snapshot_path"] = self.folder / "snapshot_000.hdf5"
        exec(next(block for block in blocks if f"gpusim.{package}" in block), names)
        return names


@pytest.fixture(scope="module", params=["comoving", "groups_alone", "static"])
def case(request, tmp_path_factory):
    program = Gpusim(tmp_path_factory.mktemp("100%.catalogue"))
    clump = 5 + 0.02 * np.random.default_rng(1).normal(size=(MEMBERS, 3))
    field = (np.indices((4, 4, 4)).reshape(3, -1).T + 0.5) * 2.5
    positions = np.vstack([field, clump])
    np.savez(program.folder / "in.npz", pos=positions, vel=np.tile(VELOCITY, (len(positions), 1)))
    config = {"input.file": "in.npz", "box.size": 10, "time.steps": 0, "time.start": A}
    config |= {"gravity.method": "treepm", "gravity.softening": 0.01, "input.check_values": False}
    config |= {"output.halos": True, "output.halo_members": True}
    if request.param == "static":
        config |= {"units.length": "kpc", "units.mass": "Msun", "units.velocity": "km/s"}
        return Case(program.run(config).out, 1, 1, 1)
    config |= {"cosmology.omega_m": OMEGA_M, "cosmology.h": H}
    config |= {"cosmology.w0": W0, "cosmology.wa": WA}
    if request.param == "comoving":
        config |= {"output.halo_masses": True, "output.subhalos": True}
    return Case(program.run(config).out, A, 1000 * A / H, 1e10 / H)


def test_yt(case):
    """In a new process: unyt compares dimensions by identity, which SymPy's caches can break."""
    pytest.importorskip("yt")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(check_in_yt, case).result()


def check_in_yt(case):
    dataset = case.run_manual("yt")["dataset"]
    data = dataset.all_data()
    for table, name, values, unit in case.expected():
        names = (
            [f"{name}_{axis}" for axis in range(values.shape[-1])] if values.ndim > 1 else [name]
        )
        found = np.column_stack([data[table, each].to_value(unit) for each in names])
        assert found.ravel() == pytest.approx(values.ravel(), rel=1e-3), name
    for table in dataset.particle_types_raw:
        assert data[table, "particle_velocity"].to_value("km/s")[0] == pytest.approx(VELOCITY, 1e-5)
    halo = dataset.halo("Group", 0)
    assert halo.velocity.to_value("km/s") == pytest.approx(VELOCITY, rel=1e-5)
    assert len(halo["Group", "member_ids"]) == MEMBERS

    def hubble(a):
        dark = (1 - OMEGA_M) * a ** (-3 * (1 + W0 + WA)) * np.exp(-3 * WA * (1 - a))
        return 0.1 * H * np.sqrt(OMEGA_M / a**3 + dark)  # In km/s/kpc.

    time = A if case.a == 1 else quad(lambda a: 1 / (a * hubble(a)), 0, A)[0]
    assert dataset.current_time.to_value("kpc*s/km") == pytest.approx(time, rel=1e-3)


def test_pynbody(case):
    halos = case.run_manual("pynbody")["halos"]
    tables = {"Group": halos.get_properties_all_halos(), "Subhalo": halos.subhalo_properties}
    spelled = {"km/s": "km s^-1", "kpc": "kpc", "Msun": "Msol", "kpc*km/s": "kpc km s^-1"}
    for table, name, values, unit in case.expected():
        found = tables[table][name].in_units(spelled[unit]) if unit else tables[table][name]
        assert np.ravel(found) == pytest.approx(values.ravel(), rel=1e-3), name
    for halo in (halos[0], *halos):
        assert sorted(halo["iord"]) == list(range(65, 65 + MEMBERS))
        assert np.ravel(halo.properties["GroupVel"].in_units("km s^-1")) == pytest.approx(
            VELOCITY, 1e-5
        )
    assert np.sum(halos.get_group_array() == 0) == MEMBERS
