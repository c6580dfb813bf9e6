"""Halo catalogues in halotools, under its names and in its units."""

import os
from typing import Any

import h5py
import numpy as np
from halotools.sim_manager import UserSuppliedHaloCatalog
from numpy.typing import NDArray

from ._catalogue import read_datasets

__all__ = ["load"]

_MPC, _SOLAR_MASS, _KILOMETRE = 3.085678e24, 1.989e33, 1e5


def load(path: str | os.PathLike[str]) -> UserSuppliedHaloCatalog:
    """Opens `halos_000.hdf5` and the like, which must have spherical masses.

    Each group with an M200c is a host, and any satellites follow the hosts. A satellite's
    `halo_mvir` is its bound mass, and it has its host's `halo_nfw_conc`.
    """
    with h5py.File(path) as file:
        if "Group/GroupConcentration" not in file:
            raise ValueError(f"{path} has no concentrations: set output.halo_masses = true")
        data = {}
        for (_, name), (dataset, powers) in read_datasets(file).items():
            data[name] = dataset[:]
            if "to_cgs" in dataset.attrs:
                unit = _MPC**powers.length * _SOLAR_MASS**powers.mass * _KILOMETRE**powers.velocity
                data[name] *= dataset.attrs["to_cgs"] / unit
        box = file["Parameters"].attrs["BoxSize"] * file["Group/GroupPos"].attrs["to_cgs"] / _MPC
        redshift = float(file["Header"].attrs["Redshift"])

    hosts = np.flatnonzero((data["Group_M_Crit200"] > 0) & (data.get("GroupNsubs", 1) > 0))
    if len(hosts) == 0:
        raise ValueError(f"{path} has no halos")
    columns = _host_columns(data, hosts, redshift)
    if "SubhaloMass" in data:
        columns = _with_satellites(columns, data, hosts)
    position, velocity = columns.pop("position") % box, columns.pop("velocity")
    for axis, letter in enumerate("xyz"):
        columns[letter], columns[f"v{letter}"] = position[:, axis], velocity[:, axis]
    columns["id"] = np.arange(len(position))
    columns["upid"] = np.where(columns["hostid"] == columns["id"], -1, columns["hostid"])
    columns["mvir_host_halo"] = columns["mvir"][columns["hostid"]]
    return UserSuppliedHaloCatalog(
        simname="gpusim",
        redshift=redshift,
        Lbox=float(box),
        particle_mass=float(data["GroupMass"][0] / data["GroupLen"][0]),
        **{f"halo_{name}": values for name, values in columns.items()},
    )


_Columns = dict[str, NDArray[Any]]


def _host_columns(data: _Columns, hosts: NDArray[Any], redshift: float) -> _Columns:
    radius = data["Group_R_TopHat200"][hosts]
    return {
        "hostid": np.arange(len(hosts)),
        "position": data["GroupPosMinPot"][hosts],
        "velocity": data["GroupVel"][hosts] * (1 + redshift),
        "mvir": data["Group_M_TopHat200"][hosts],
        "rvir": radius,
        "nfw_conc": data["GroupConcentration"][hosts] * radius / data["Group_R_Crit200"][hosts],
    }


def _with_satellites(of_hosts: _Columns, data: _Columns, hosts: NDArray[Any]) -> _Columns:
    groups = data["SubhaloGroupNr"]
    satellites = np.flatnonzero((data["SubhaloRankInGr"] > 0) & np.isin(groups, hosts))
    host = np.searchsorted(hosts, groups[satellites])
    mass = data["SubhaloMass"][satellites]
    added = {
        "hostid": host,
        "position": data["SubhaloPos"][satellites],
        "velocity": data["SubhaloVel"][satellites],
        "mvir": mass,
        "rvir": of_hosts["rvir"][host] * np.cbrt(mass / of_hosts["mvir"][host]),
        "nfw_conc": of_hosts["nfw_conc"][host],
    }
    columns = {name: np.concatenate([of_hosts[name], added[name]]) for name in added}
    rows = np.concatenate([data["GroupFirstSub"][hosts], satellites])
    names = {"vmax": "SubhaloVmax", "vpeak": "SubhaloPeakVmax", "mpeak": "SubhaloPeakMass"}
    return columns | {name: data[ours][rows] for name, ours in names.items() if ours in data}
