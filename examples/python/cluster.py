"""A Plummer sphere made from NumPy arrays, which stays as it is. --quick makes it tiny."""

import sys

import numpy as np
from numpy.typing import NDArray

import gpusim

count = 1000 if "--quick" in sys.argv else 20_000
random = np.random.default_rng(1)


def isotropic(lengths: NDArray[np.float64]) -> NDArray[np.float64]:
    vectors = random.normal(size=(count, 3))
    return np.asarray(vectors * (lengths / np.linalg.norm(vectors, axis=1))[:, None])


# G, the mass and the scale radius are 1. (speed / escape speed)^2 has a beta distribution.
radius = (random.uniform(0, 0.999, count) ** (-2 / 3) - 1) ** -0.5
speed = np.sqrt(2 * random.beta(1.5, 4.5, count) / np.hypot(1, radius))
sim = gpusim.Simulation(
    {"units": {"G": 1}, "time": {"end": 4}},
    position=isotropic(radius),
    velocity=isotropic(speed),
    mass=1 / count,
)

energies = []
print("time  half-mass radius  energy")
for time in range(5):
    sim.advance_to(time)
    x, v, potential = map(gpusim.to_numpy, (sim.position, sim.velocity, sim.potential))
    half_mass = np.median(np.linalg.norm(x - np.median(x, axis=0), axis=1))
    energies.append(np.mean((v**2).sum(axis=1) + potential) / 2)
    print(f"{time:4}  {half_mass:16.3f}  {energies[-1]:.5f}")
print(f"The energy changed by {energies[-1] / energies[0] - 1:.1e} of itself.")
