"""galpy's potentials and orbits for the tables [external.NAME], with G = 1."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

# Unless a file in the working folder says otherwise, galpy goes online to look for a newer version.
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path(".galpyrc").write_text("[version-check]\ndo-check = False\n")
    from galpy import potential
    from galpy.df import kingdf  # noqa: F401
    from galpy.orbit import Orbit

KINDS = {
    "plummer": lambda mass, radius: potential.PlummerPotential(mass, radius),
    "hernquist": lambda mass, radius: potential.HernquistPotential(2 * mass, radius),
    "nfw": lambda mass, radius: potential.NFWPotential(mass, radius),
    "miyamoto_nagai": lambda mass, a, b: potential.MiyamotoNagaiPotential(mass, a, b),
    "logarithmic": lambda velocity, radius, q: potential.LogarithmicHaloPotential(
        velocity**2, radius, q
    ),
    "bar": lambda mass, a, b, c, pattern_speed, angle: potential.SoftenedNeedleBarPotential(
        mass, a, b, c, pa=angle, omegab=pattern_speed
    ),
    "milky_way": lambda: potential.MWPotential2014,  # In 8 kpc and 220 km/s.
}


def model(table):
    return KINDS[table["kind"]](**{key: value for key, value in table.items() if key != "kind"})


def cylindrical(x):
    return np.hypot(x[:, 0], x[:, 1]), x[:, 2], np.arctan2(x[:, 1], x[:, 0])


def field(table, x, time=0.0):
    """The accelerations and the potentials."""
    host, rows = model(table), []
    for radius, z, phi in zip(*cylindrical(x), strict=True):
        outward = potential.evaluateRforces(host, radius, z, phi=phi, t=time)
        around = potential.evaluatephitorques(host, radius, z, phi=phi, t=time) / radius
        rows.append(
            [
                outward * np.cos(phi) - around * np.sin(phi),
                outward * np.sin(phi) + around * np.cos(phi),
                potential.evaluatezforces(host, radius, z, phi=phi, t=time),
                potential.evaluatePotentials(host, radius, z, phi=phi, t=time),
            ]
        )
    return np.array(rows)[:, :3], np.array(rows)[:, 3]


def orbit_ends(tables, x, v, end):
    """The positions at `end`, from time 0."""
    radius, z, phi = cylindrical(x)
    outward = v[:, 0] * np.cos(phi) + v[:, 1] * np.sin(phi)
    around = v[:, 1] * np.cos(phi) - v[:, 0] * np.sin(phi)
    orbits = Orbit(np.stack([radius, outward, around, z, v[:, 2], phi], axis=1))
    host = model(tables[0])
    for table in tables[1:]:
        host = host + model(table)
    orbits.integrate(np.linspace(0, end, 11), host, method="dop853_c", progressbar=False)
    return np.stack([orbits.x(end), orbits.y(end), orbits.z(end)], axis=1)
