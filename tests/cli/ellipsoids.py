"""Hernquist's density on similar ellipsoids, with G, the mass and the long axis 1."""

import numpy as np


def sample(count, axes, seed=1):
    chance = np.random.default_rng(seed)
    root = np.sqrt(chance.random(count))
    x = chance.normal(size=(count, 3))
    return x * (root / (1 - root) / np.linalg.norm(x, axis=1))[:, None] * axes


def acceleration(x, axes):
    """The integral over confocal ellipsoids, by the trapezoid rule in the logarithm."""
    step = 0.25
    tau = np.exp(np.arange(-24, 24, step))
    squares = np.square(axes)[:, None] + tau
    m = np.sqrt(np.square(x) @ (1 / squares))
    weights = step * tau / np.sqrt(squares.prod(axis=0)) / (m * (1 + m) ** 3)
    return -x * (weights @ (1 / squares).T)


def probes(count, axes):
    """Evenly in the logarithm, between the ellipsoids that hold 1 and 99 % of the mass."""
    x = np.random.default_rng(0).normal(size=(count, 3))
    return x * (np.geomspace(1 / 9, 198.5, count) / np.linalg.norm(x, axis=1))[:, None] * axes
