"""Writes one set of particles as other programs would."""

import struct
from dataclasses import dataclass, replace

import h5py
import numpy as np

MPC = 3.085678e24
KPC = 3.085678e21
SOLAR_MASS = 1.989e33
G_IN_MPC = 43.018708

BOX = 16.0
STATIC = {"box.size": BOX, "units.G": 1, "gravity.mesh": 8, "time.end": 0.5, "time.steps": 2}
COMOVING = {"gravity.method": "pm", "gravity.mesh": 8, "time.end": 0.5, "time.steps": 3}
COMOVING |= {"time.integrator": "leapfrog"}  # These particles are on no growing mode.

# Powers of two, so that the factors of h and sqrt(a) are exact.
OMEGA_M, H, A = 0.25, 0.5, 1 / 16


@dataclass
class Particles:
    pos: np.ndarray
    vel: np.ndarray
    mass: np.ndarray
    id: np.ndarray

    def __len__(self):
        return len(self.id)

    def __getitem__(self, rows):
        return Particles(self.pos[rows], self.vel[rows], self.mass[rows], self.id[rows])

    def scaled(self, length=1, speed=1, mass=1):
        return replace(self, pos=self.pos * length, vel=self.vel * speed, mass=self.mass * mass)

    def columns(self):
        return {
            **dict(zip("xyz", self.pos.T, strict=True)),
            **dict(zip(("vx", "vy", "vz"), self.vel.T, strict=True)),
            "mass": self.mass,
            "id": self.id,
        }


def make_particles(count=60):
    """Unequal masses and shuffled ids. Every value is exact in single precision."""
    rng = np.random.default_rng(3)
    return Particles(
        pos=rng.integers(0, 4096, (count, 3)) * BOX / 4096,
        vel=rng.integers(-512, 512, (count, 3)) / 256,
        mass=rng.integers(1, 9, count) / 4,
        id=rng.permutation(count) + 100,
    )


def cosmological_particles():
    """In Mpc/h and 1e10 Msun/h with peculiar km/s, and with the mass of OMEGA_M."""
    particles = make_particles()
    total = OMEGA_M * 3 * 100**2 / (8 * np.pi * G_IN_MPC) * BOX**3
    return particles.scaled(speed=64, mass=round(total / particles.mass.sum()))


def write_tree(path, datasets, attributes=None, **options):
    """`attributes` maps the path of a group or dataset to its attributes."""
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            if isinstance(values, h5py.SoftLink | h5py.ExternalLink):
                file[name] = values
            else:
                file.create_dataset(name, data=values, **options)
        for name, values in (attributes or {}).items():
            (file[name] if name in file else file.create_group(name)).attrs.update(values)
    return path


def type_datasets(by_type, names=("Coordinates", "Velocities", "Masses", "ParticleIDs")):
    return {
        f"PartType{kind}/{name}": values
        for kind, p in by_type.items()
        for name, values in zip(names, (p.pos, p.vel, p.mass, p.id), strict=True)
    }


def counts(by_type, types=6):
    return np.array([len(by_type.get(kind, ())) for kind in range(types)], "u4")


def write_snapshot(path, by_type, header=None, groups=None, datasets=None):
    """GADGET's HDF5 layout. A header attribute that is None is left out."""
    types = max(6, max(by_type, default=0) + 1)
    header = {
        "NumPart_ThisFile": counts(by_type, types),
        "NumPart_Total": counts(by_type, types),
        "MassTable": np.zeros(types),
        "NumFilesPerSnapshot": 1,
        "BoxSize": BOX,
        "Time": 0.0,
        "Redshift": 0.0,
    } | (header or {})
    header = {name: value for name, value in header.items() if value is not None}
    return write_tree(path, datasets or type_datasets(by_type), {"Header": header} | (groups or {}))


def write_binary(path, by_type, *, order="<", labelled=False, totals=None, files=1, header=None):
    """GADGET's binary layout. `header` is time, redshift, box, omega_m, omega_lambda and h."""
    time, redshift, *rest = header or (0, 0, BOX, 0, 0, 1)
    head = struct.pack(
        order + "6I6d2d2i6I2i4d",
        *counts(by_type),
        *[0] * 6,
        *(time, redshift, 0, 0),
        *counts(totals or by_type),
        *(0, files, *rest),
    )
    blocks = {b"HEAD": head.ljust(256, b"\0")}
    for label, field in {b"POS ": "pos", b"VEL ": "vel", b"ID  ": "id", b"MASS": "mass"}.items():
        dtype = order + ("u4" if field == "id" else "f4")
        blocks[label] = b"".join(
            getattr(p, field).astype(dtype).tobytes() for p in by_type.values()
        )
    with path.open("wb") as file:
        for label, data in blocks.items():
            if labelled:
                file.write(struct.pack(order + "I4sII", 8, label, len(data) + 8, 8))
            marker = struct.pack(order + "I", len(data))
            file.write(marker + data + marker)
    return path


def write_virtual(path, particles, edges=(0, 25, 60)):
    """Virtual datasets over one source file for each pair of edges."""
    fields = vars(particles)
    layouts = {name: h5py.VirtualLayout(v.shape, v.dtype) for name, v in fields.items()}
    for index, (start, stop) in enumerate(zip(edges, edges[1:], strict=False)):
        part = vars(particles[start:stop])
        source = write_tree(path.with_name(f"source_{index}.h5"), part)
        for name, values in part.items():
            layouts[name][start:stop] = h5py.VirtualSource(source.name, name, values.shape)
    with h5py.File(path, "w") as file:
        for name, layout in layouts.items():
            file.create_virtual_dataset(name, layout)
    return path


def read_arrays(path):
    """The particles of a snapshot in gpusim's arrays format."""
    with h5py.File(path) as file:
        pos, vel = (np.column_stack([file[v + axis] for axis in "xyz"]) for v in ("", "v"))
        return Particles(pos, vel, file["mass"][:], file["id"][:])
