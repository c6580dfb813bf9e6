"""External potentials, and particles to put into them."""

import numpy as np

from particles import write_arrays

# Each has a scale radius of about 1, and a circular speed of about 1 there.
TABLES = {
    "plummer": {"kind": "plummer", "mass": 2.5, "radius": 0.9},
    "point": {"kind": "plummer", "mass": 1.1, "radius": 0.0},
    "hernquist": {"kind": "hernquist", "mass": 4.0, "radius": 1.1},
    "nfw": {"kind": "nfw", "mass": 5.0, "radius": 1.2},
    "disc": {"kind": "miyamoto_nagai", "mass": 2.0, "a": 0.8, "b": 0.15},
    "logarithmic": {"kind": "logarithmic", "velocity": 1.1, "radius": 0.4, "q": 0.8},
    "bar": {"kind": "bar", "mass": 1.3, "a": 0.7, "b": 0.1, "c": 0.2}
    | {"pattern_speed": 0.3, "angle": 0.4},
    "milky_way": {"kind": "milky_way"},
}

# In them, the Milky Way is as in galpy.
SOLAR_UNITS = {"units.length": "8 kpc", "units.velocity": "220 km/s", "units.mass": "9e10 Msun"}


def external(**tables):
    keys = {
        f"external.{name}.{key}": value
        for name, table in tables.items()
        for key, value in table.items()
    }
    has_units = any(table["kind"] == "milky_way" for table in tables.values())
    return keys | (SOLAR_UNITS if has_units else {})


def potential(table, x):
    """It is analytic in x, so a complex step gives its gradient to rounding."""
    flat2, z = x[..., 0] ** 2 + x[..., 1] ** 2, x[..., 2]
    r = np.sqrt(flat2 + z**2)
    match table:
        case {"kind": "plummer", "mass": mass, "radius": radius}:
            return -mass / np.sqrt(r**2 + radius**2)
        case {"kind": "hernquist", "mass": mass, "radius": radius}:
            return -mass / (r + radius)
        case {"kind": "nfw", "mass": mass, "radius": radius}:
            return -mass * np.log(1 + r / radius) / r
        case {"kind": "miyamoto_nagai", "mass": mass, "a": a, "b": b}:
            return -mass / np.sqrt(flat2 + (a + np.sqrt(z**2 + b**2)) ** 2)
        case {"kind": "logarithmic", "velocity": speed, "radius": radius, "q": q}:
            return speed**2 * np.log(flat2 + (z / q) ** 2 + radius**2) / 2
    raise ValueError(table)


def acceleration(table, x):
    return -potential(table, x[:, None] + 1e-30j * np.eye(3)).imag / 1e-30


def directions(count, seed=1):
    vectors = np.random.default_rng(seed).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def orbits(count=64):
    """Of moderate eccentricity in any of the tables, with periods of about 2 pi."""
    x = directions(count) * np.linspace(0.9, 1.3, count)[:, None]
    along = np.cross(x, directions(count, 2))
    v = 0.9 * along / np.linalg.norm(along, axis=1, keepdims=True) + 0.1 * directions(count, 3)
    return x.astype(np.float32).astype(float), v.astype(np.float32).astype(float)


def tracers(gpusim, x, v=None, device="cpu"):
    file = write_arrays(gpusim.folder / f"tracers_{gpusim.configs_written}.h5", x, v)
    keys = {"input.file": file, "gravity.method": "none", "pipeline.device": device}
    return keys | ({"input.velocity": "none"} if v is None else {})


def diagnostics(run):
    return np.genfromtxt(run.out / "diagnostics.csv", delimiter=",", names=True, ndmin=1)
