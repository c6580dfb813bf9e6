"""Softened gravity between all pairs, in double precision and with G = 1."""

import numpy as np
from numpy.polynomial.polynomial import polyval

SPLINE_REACH = 2.8


def plummer(r, softening):
    """The force over the distance, and the potential, of a unit mass."""
    inverse = 1 / np.hypot(r, softening)
    return inverse**3, -inverse


def spline(r, softening):
    """The same for a mass spread as the cubic spline of Monaghan and Lattanzio."""
    force, potential = 1 / r**3, -1 / r
    near = r < SPLINE_REACH * softening
    h = SPLINE_REACH * softening[near]
    u = r[near] / h
    inner = polyval(u, [32 / 3, 0, -192 / 5, 32])
    outer = polyval(u, [64 / 3, -48, 192 / 5, -32 / 3]) - 1 / (15 * u**3)
    force[near] = np.where(u < 0.5, inner, outer) / h**3
    inner = polyval(u, [-14 / 5, 0, 16 / 3, 0, -48 / 5, 32 / 5])
    outer = polyval(u, [-16 / 5, 0, 32 / 3, -16, 48 / 5, -32 / 15]) + 1 / (15 * u)
    potential[near] = np.where(u < 0.5, inner, outer) / h
    return force, potential


def pair_sums(positions, masses, softening, kernel="spline", rows=None):
    """The acceleration and the potential of the particles `rows`, from all the others.

    `softening` is one value or one for each particle; a pair takes the larger.
    """
    law = {"spline": spline, "plummer": plummer}[kernel]
    columns = np.array(positions.T, dtype=float, order="C")
    softenings = np.broadcast_to(softening, len(positions)).astype(float)
    accelerations, potentials = [], []
    for row in range(len(positions)) if rows is None else rows:
        offsets = columns - columns[:, [row]]
        r = np.sqrt((offsets**2).sum(axis=0))
        with np.errstate(divide="ignore", invalid="ignore"):
            force, potential = law(r, np.maximum(softenings, softenings[row]))
        force[row] = potential[row] = 0
        accelerations.append((offsets * (force * masses)).sum(axis=1))
        potentials.append((potential * masses).sum())
    return np.array(accelerations), np.array(potentials)


def energies(snapshot, softening, kernel="spline"):
    """The kinetic and the potential energy."""
    _, potentials = pair_sums(snapshot.positions, snapshot.masses, softening, kernel)
    squares = (snapshot.velocities**2).sum(axis=1)
    return snapshot.masses @ squares / 2, snapshot.masses @ potentials / 2
