"""The datasets of a halo catalogue and their units, for the packages that read one."""

from typing import NamedTuple

import h5py


class Powers(NamedTuple):
    """Those of a, h and the base units that make a stored value physical."""

    a: float
    h: float
    length: float
    mass: float
    velocity: float


def read_datasets(file: h5py.File) -> dict[tuple[str, str], tuple[h5py.Dataset, Powers]]:
    """By table, "Group" or "Subhalo", and by name."""
    if "Group/GroupPos" not in file or "to_cgs" not in file["Group/GroupPos"].attrs:
        raise ValueError(
            f"{file.filename} is no halo catalogue with units; "
            "gpusim 0.2 makes one from a snapshot, with time.steps = 0"
        )
    return {
        (table, name): (
            dataset,
            Powers(*(float(dataset.attrs.get(f"{base}_scaling", 0)) for base in Powers._fields)),
        )
        for table in ("Group", "Subhalo")
        for name, dataset in file[table].items()
    }
