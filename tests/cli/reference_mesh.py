"""The particle-mesh method in double precision, written apart from gpusim's."""

import itertools

import numpy as np
from scipy import fft
from scipy.interpolate import BSpline

CLOUD_WIDTHS = {"cic": 2, "tsc": 3, "pcs": 4}


def wave_numbers(side):
    """Whole wave numbers in the order of numpy.fft.fftn, with the component first."""
    numbers = np.fft.fftfreq(side, 1 / side)
    return np.array(np.meshgrid(numbers, numbers, numbers, indexing="ij"))


class Mesh:
    """A periodic mesh whose nodes lie at whole multiples of the cell size."""

    def __init__(self, box, side, assignment="cic"):
        self.side = side
        self.cell = box / side
        self.width = CLOUD_WIDTHS[assignment]

    def clouds(self, positions):
        """For each corner of the clouds: every particle's node, and its weight there."""
        spline = BSpline.basis_element(np.arange(self.width + 1) - self.width / 2)
        cells = np.asarray(positions, float) / self.cell
        first = np.floor(cells - self.width / 2).astype(int) + 1
        for corner in itertools.product(range(self.width), repeat=3):
            nodes = first + corner
            yield tuple((nodes % self.side).T), spline(nodes - cells).prod(axis=1)

    def density(self, positions, masses):
        field = np.zeros((self.side,) * 3)
        for nodes, weights in self.clouds(positions):
            np.add.at(field, nodes, weights * masses)
        return field / self.cell**3

    def accelerations(self, positions, masses, gravity=1.0):
        modes = fft.rfftn(self.density(positions, masses), workers=-1)
        squares = (2 * np.sin(np.pi * np.arange(self.side) / self.side) / self.cell) ** 2
        for x, plane in enumerate(modes):  # A plane at a time, so that large meshes fit.
            laplacian = -(squares[x] + squares[:, None] + squares[: plane.shape[1]])
            plane *= 4 * np.pi * gravity / np.where(laplacian == 0, np.inf, laplacian)
        potential = fft.irfftn(modes, (self.side,) * 3, overwrite_x=True, workers=-1)

        def field(nodes):
            def at(shift):
                return potential[tuple((np.array(nodes) + shift[:, None]) % self.side)]

            falls = [at(-step) - at(step) for step in np.eye(3, dtype=int)]
            return np.stack(falls, axis=-1) / (2 * self.cell)

        return sum(field(nodes) * weights[:, None] for nodes, weights in self.clouds(positions))

    def leapfrog(self, positions, velocities, masses, times):
        """Yields positions and velocities at each of times[1:], in a static box with G = 1."""
        accelerations = self.accelerations(positions, masses)
        for step in np.diff(times):
            velocities = velocities + accelerations * step / 2
            positions = positions + velocities * step
            accelerations = self.accelerations(positions, masses)
            velocities = velocities + accelerations * step / 2
            yield positions, velocities
