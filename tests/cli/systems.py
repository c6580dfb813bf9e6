"""Isolated systems for the tests, and readers of the energies and potentials that gpusim writes."""

import h5py
import numpy as np

from particles import pieces_of


def directions(random, count):
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def cusp(count, seed=1):
    """Positions in a Hernquist sphere of scale radius 1, cut at 99 % of its mass."""
    random = np.random.default_rng(seed)
    root = np.sqrt(random.uniform(0, 0.99, (count, 1)))
    return (directions(random, count) * root / (1 - root)).astype(np.float32)


def ball(count, seed=1):
    random = np.random.default_rng(seed)
    return (directions(random, count) * np.cbrt(random.random((count, 1)))).astype(np.float32)


def write_types(path, positions, masses, counts):
    """A GADGET file at rest and without a box. `counts` has an entry for each type from 0."""
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=counts, NumPart_Total=counts, MassTable=np.zeros(len(counts)), Time=0.0
        )
        for number, rows in enumerate(np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])):
            if len(rows):
                file.create_group(f"PartType{number}").update(
                    Coordinates=positions[rows],
                    Velocities=np.zeros_like(positions[rows]),
                    Masses=masses[rows],
                    ParticleIDs=rows + 1,
                )
    return path


def read_potentials(path):
    return np.concatenate([_potentials_in(piece) for piece in pieces_of(path)])


def _potentials_in(path):
    with h5py.File(path, "r") as file:
        if "potential" in file:
            return file["potential"][:].astype(float)
        groups = [file[name] for name in sorted(file) if name.startswith("PartType")]
        return np.concatenate([[], *(group["Potential"][:] for group in groups)], dtype=float)


def read_diagnostics(run):
    """A record array, with NaN for an empty cell."""
    return np.genfromtxt(run.out / "diagnostics.csv", delimiter=",", names=True, ndmin=1)


def vector_column(table, name):
    return np.stack([table[f"{name}_{axis}"] for axis in "xyz"], axis=1)
