"""The linear density of some white noise, with local non-Gaussianity, in double precision."""

import numpy as np

from reference_mesh import wave_numbers

HUBBLE_LENGTH = 2997.92458  # c / H0, in Mpc/h.


def transfer(k):
    """Bardeen et al.'s (1986), for a shape of 0.21."""
    q = k / 0.21
    tail = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
    return np.log1p(2.34 * q) / (2.34 * q) * tail**-0.25


def potential_power(k, n_s, a_s=2.1e-9):
    """Of Bardeen's potential in the matter era, which is 3/5 of the curvature perturbation."""
    return 9 / 25 * 2 * np.pi**2 * a_s * (k / (0.05 / 0.7)) ** (n_s - 1) / k**3


def poisson(k, cosmology, a):
    """The density contrast over that potential."""
    growth = cosmology.growth(a).first
    return 2 * (k * HUBBLE_LENGTH) ** 2 * transfer(k) * growth / (3 * cosmology.omega_m)


def write_table(path, cosmology, n_s, least_k=1e-5):
    k = np.geomspace(least_k, 100, 4000)
    np.savetxt(path, np.c_[k, poisson(k, cosmology, 1) ** 2 * potential_power(k, n_s)])
    return path


def displacements(noise, box, cosmology, a, n_s, f_nl=0):
    """Zel'dovich's, as (particles, 3)."""
    side = len(noise)
    numbers = wave_numbers(side)
    held = (np.abs(numbers).max(axis=0) < side / 2) & numbers.any(axis=0)
    vectors = 2 * np.pi / box * numbers
    k = np.where(held, np.linalg.norm(vectors, axis=0), 1)
    colour = held * np.sqrt(potential_power(k, n_s) * (side / box) ** 3)
    phi = np.fft.ifftn(colour * np.fft.fftn(noise.astype(float))).real
    density = held * poisson(k, cosmology, a) * np.fft.fftn(phi + f_nl * phi**2)
    return np.fft.ifftn(1j * vectors / k**2 * density, axes=(1, 2, 3)).real.reshape(3, -1).T
