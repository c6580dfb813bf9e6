"""Writes the two tables of configs/cloud.toml, by following the Cloud back from where it is today.

The Milky Way and the Cloud are rigid, and pull on each other's centres. The Cloud also feels
Chandrasekhar's friction. All is in kpc, km/s and Msun, and about the Milky Way's centre.
"""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

G = 4.3018e-6
CLOUD_MASS, CLOUD_RADIUS = 1.5e11, 17.0  # A Hernquist sphere.
TODAY = [-0.6, -41.3, -27.1, -63.9, -213.8, 206.6]

# The halo of milky_way. From so far, its disc and its bulge are one point.
HALO_MASS, HALO_RADIUS, STARS_MASS, DISPERSION = 4.37e11, 16.0, 7.3e10, 110.0


def reflex(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """What a body at rest seems to feel, from a Milky Way that falls towards the Cloud at x."""
    r = float(np.linalg.norm(x))
    return -G * CLOUD_MASS * x / (r * (r + CLOUD_RADIUS) ** 2)


def rates(_: float, state: NDArray[np.float64]) -> NDArray[np.float64]:
    x, v = state[:3], state[3:]
    r, speed = float(np.linalg.norm(x)), float(np.linalg.norm(v))
    s, ratio = r / HALO_RADIUS, speed / (math.sqrt(2) * DISPERSION)
    inside = STARS_MASS + HALO_MASS * (math.log1p(s) - s / (1 + s))
    density = HALO_MASS / (4 * math.pi * HALO_RADIUS**3 * s * (1 + s) ** 2)
    slower = math.erf(ratio) - 2 * ratio / math.sqrt(math.pi) * math.exp(-(ratio**2))
    drag = 4 * math.pi * G**2 * CLOUD_MASS * density * math.log(r / CLOUD_RADIUS) * slower
    return np.concatenate([v, -G * inside * x / r**3 + reflex(x) - drag * v / speed**3])


times = np.linspace(0, -3, 151)
path = solve_ivp(rates, (0, -3), TODAY, t_eval=times, rtol=1e-10, atol=1e-10).y[:3].T
for name, titles, values in [
    ("path.txt", "t x y z", path),
    ("reflex.txt", "t ax ay az", np.array([reflex(x) for x in path])),
]:
    rows = np.column_stack([times, values])[::-1]
    np.savetxt(Path(__file__).with_name(name), rows, "%.8g", header=titles)
