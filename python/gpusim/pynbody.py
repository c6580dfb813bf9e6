"""Halo catalogues in pynbody.

Its reader of GADGET-4's catalogues needs a snapshot that is sorted by halo. gpusim's snapshots
keep the input's order, so this one finds the members by their ids.
"""

import os
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from pynbody import units
from pynbody.array import SimArray
from pynbody.halo import HaloCatalogue
from pynbody.halo.details.number_mapping import SimpleHaloNumberMapper
from pynbody.snapshot import SimSnap

from ._catalogue import Powers, read_datasets

__all__ = ["Halos"]


class Halos(HaloCatalogue):
    """The groups of `halos_000.hdf5` and the like, in the snapshot of the same time.

    The datasets of /Group are their properties, and `subhalo_properties` has those of /Subhalo.
    A halo's particles need `output.halo_members`.
    """

    def __init__(self, snapshot: SimSnap, path: str | os.PathLike[str]) -> None:
        tables: dict[str, dict[str, Any]] = {"Group": {}, "Subhalo": {}}
        with h5py.File(path) as file:
            for (table, name), (dataset, powers) in read_datasets(file).items():
                values = dataset[:]
                if "to_cgs" in dataset.attrs:
                    values = SimArray(values, _unit(dataset.attrs["to_cgs"], powers))
                    values.sim = snapshot
                tables[table][name] = values
            self._ids = file["IDs/ID"][:] if "IDs" in file else None
        self._groups = tables["Group"]
        self.subhalo_properties = tables["Subhalo"]
        super().__init__(snapshot, SimpleHaloNumberMapper(0, len(self._groups["GroupLen"])))

    def get_properties_all_halos(self, with_units: bool = True) -> dict[str, Any]:
        return {
            name: values.copy() if with_units else np.array(values)
            for name, values in self._groups.items()
        }

    def _get_properties_one_halo(self, halo_number: int) -> dict[str, Any]:
        return {
            name: units.get_item_with_unit(values, halo_number)
            for name, values in self._groups.items()
        }

    def _get_particle_indices_one_halo(self, halo_number: int) -> NDArray[np.int64]:
        indices: NDArray[np.int64] = self._map_iords_to_fpos_one_halo(
            self._members(halo_number), halo_number
        )
        return np.sort(indices)

    def _get_all_particle_indices(self) -> Any:
        each = (self._map_iords_to_fpos(self._members(number)) for number in range(len(self)))
        total = self._groups["GroupLen"].sum()
        return self._assemble_particle_indices(each, len(self), total, sort=True)

    def _members(self, number: int) -> NDArray[np.uint64]:
        if self._ids is None:
            raise ValueError("the catalogue lists no members: set output.halo_members = true")
        self._init_iord_to_fpos()
        first = self._groups["GroupOffset"][number]
        return np.asarray(self._ids[first : first + self._groups["GroupLen"][number]])


def _unit(to_cgs: float, powers: Powers) -> units.UnitBase:
    bases = (units.a, units.h, units.cm, units.g, units.cm / units.s)
    unit = units.Unit(float(to_cgs))
    for base, power in zip(bases, powers, strict=True):
        if power:
            unit = unit * base ** round(power)
    return unit
