"""Makes particle files for the tests, and reads what gpusim writes."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np


def lattice(counts, spacings, offset):
    """Points at offset + index * spacing, with the last index running fastest."""
    indices = np.indices(counts).reshape(3, -1).T
    return offset + indices * np.asarray(spacings)


def clustered(count, box, seed=1):
    """Positions, velocities and unequal masses; one clump lies across the box's corner."""
    random = np.random.default_rng(seed)
    centres = np.vstack([np.zeros(3), random.uniform(0, 1, (5, 3))])
    clumps = centres[random.integers(len(centres), size=count)] + random.normal(0, 0.06, (count, 3))
    positions = np.where(random.random((count, 1)) < 0.6, clumps, random.random((count, 3))) % 1
    velocities = random.normal(0, 0.1, (count, 3))
    masses = random.uniform(0.5, 1.5, count) / count
    return tuple(values.astype(np.float32) for values in (positions * box, velocities, masses))


def write_arrays(path, positions, velocities=None, masses=None, ids=None):
    with h5py.File(path, "w") as file:
        for axis, name in enumerate("xyz"):
            file[name] = positions[:, axis]
            if velocities is not None:
                file["v" + name] = velocities[:, axis]
        if masses is not None:
            file["mass"] = masses
        if ids is not None:
            file["id"] = ids
    return path


def small_run(folder, count=1000):
    """The config of a quick static run, whose input it writes into `folder`."""
    return {
        "input.file": write_arrays(folder / "input.h5", *clustered(count, box=1)),
        "box.size": 1,
        "units.G": 1,
        "gravity.method": "pm",
        "gravity.mesh": 16,
        "time.start": 0,
        "time.end": 0.25,
        "time.steps": 4,
    }


@dataclass
class Snapshot:
    """In double precision, in the file's order, with peculiar velocities."""

    time: float
    box: float
    positions: np.ndarray
    velocities: np.ndarray
    accelerations: np.ndarray | None
    masses: np.ndarray
    ids: np.ndarray
    density: np.ndarray | None = None


def _read_gadget(file):
    header = file["Header"].attrs
    types = [t for t, count in enumerate(header["NumPart_ThisFile"]) if count]
    groups = [file[f"PartType{t}"] for t in types]

    def joined(name, dtype=float):
        return np.concatenate([group[name][:] for group in groups], dtype=dtype)

    masses = [
        np.full(len(group["ParticleIDs"]), mass) if mass else group["Masses"][:]
        for group, mass in zip(groups, header["MassTable"][types], strict=True)
    ]
    if "Code" in header:  # SWIFT's format, whose lengths and masses are without h.
        facts = file["gpusim"].attrs
        h = facts.get("HubbleParam", 1)
        return Snapshot(
            time=facts["Time"],
            box=facts["BoxSize"],
            positions=joined("Coordinates") * h,
            velocities=joined("Velocities"),
            accelerations=joined("Accelerations") / h if "Accelerations" in groups[0] else None,
            masses=joined("Masses") * h,
            ids=joined("ParticleIDs", np.uint64),
        )
    comoving = file["Parameters"].attrs["ComovingIntegrationOn"]
    return Snapshot(
        time=header["Time"],
        box=header["BoxSize"],
        positions=joined("Coordinates"),
        velocities=joined("Velocities") * (np.sqrt(header["Time"]) if comoving else 1),
        accelerations=joined("Acceleration") if "Acceleration" in groups[0] else None,
        masses=np.concatenate(masses, dtype=float),
        ids=joined("ParticleIDs", np.uint64),
    )


def _read_arrays(file):
    def vectors(prefix):
        return np.stack([file[prefix + name][:] for name in "xyz"], axis=1, dtype=float)

    return Snapshot(
        time=file["gpusim"].attrs["Time"],
        box=file["gpusim"].attrs["BoxSize"],
        positions=vectors(""),
        velocities=vectors("v"),
        accelerations=vectors("a") if "ax" in file else None,
        masses=file["mass"][:].astype(float),
        ids=file["id"][:].astype(np.uint64),
    )


def pieces_of(path):
    """The files of a set of gpusim's whose first is `path`; or else that file alone."""
    with h5py.File(path, "r") as file:
        count = file["gpusim"].attrs.get("NumFiles", 1) if "gpusim" in file else 1
    return [Path(str(path).replace(".0.hdf5", f".{index}.hdf5")) for index in range(count)]


def read_snapshot(path):
    parts, planes = [], []
    for piece in pieces_of(path):
        with h5py.File(piece, "r") as file:
            if "gpusim" not in file or file["gpusim"].attrs.get("NumPart_ThisFile") != 0:
                parts.append(_read_gadget(file) if "Header" in file else _read_arrays(file))
            if "density" in file:
                planes.append(file["density"][:].astype(float))
    snapshot = parts[0]
    for name, value in vars(snapshot).items():
        if np.ndim(value):
            setattr(snapshot, name, np.concatenate([getattr(part, name) for part in parts]))
    snapshot.density = np.concatenate(planes) if planes else None
    return snapshot


def separation(a, b, box):
    """a - b, to the nearest periodic image."""
    return (a - b + box / 2) % box - box / 2


def rms(values):
    return np.sqrt(np.mean(np.abs(values) ** 2))


def relative_error(values, expected):
    """The rms of the error over the rms of what was expected."""
    return rms(values - expected) / rms(expected)
