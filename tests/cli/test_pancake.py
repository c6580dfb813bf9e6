"""A plane wave on a lattice, past shell crossing. All the particles of two sheets meet head on at
once, so the errors of their steps add up."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from particles import read_snapshot, separation, write_arrays
from systems import read_diagnostics

BOX, START, HUBBLE = 100.0, 0.02, 100.0


def spline_pull(x, radius):
    u = np.maximum(np.abs(x) / radius, 1e-30)
    inner = 32 / 3 - 38.4 * u**2 + 32 * u**3
    outer = 64 / 3 - 48 * u + 38.4 * u**2 - 32 / 3 * u**3 - 1 / (15 * u**3)
    return x / radius**3 * np.select([u < 0.5, u < 1], [inner, outer], u**-3)


def sheets_at_the_end(x, v, softening):
    """Each sheet is a square grid of particles: the nearest one softened, the next ones as points,
    and the rest smooth. In an Einstein-de Sitter universe."""
    side, reach = len(x), 12
    spacing = BOX / side
    mass = 3 * HUBBLE**2 * spacing**3 / (8 * np.pi)  # Times G.
    line = np.arange(-reach, reach + 1) ** 2
    squares, counts = np.unique(np.add.outer(line, line), return_counts=True)
    edge = (reach + 0.5) * spacing

    def rates(a, state):
        d = separation(state[None, :side], state[:side, None], BOX)
        points = d * ((d[..., None] ** 2 + squares[1:] * spacing**2) ** -1.5 @ counts[1:])
        smooth = 4 * np.arctan(d * np.sqrt(2 * edge**2 + d**2) / edge**2) - 4 * np.pi * d / BOX
        pull = mass * (spline_pull(d, 2.8 * softening) + points + smooth / spacing**2).sum(axis=1)
        return np.r_[state[side:] / a**1.5, pull / a**0.5] / HUBBLE

    return solve_ivp(rates, (START, 1), np.r_[x, START * v], rtol=1e-8, atol=1e-8).y[:side, -1]


@pytest.mark.parametrize(("side", "crossing"), [(8, 0.5), (10, 0.7), (12, 0.5)])
def test_sheets_pass_through_each_other_under_the_defaults(gpusim, device, side, crossing):
    q = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) * BOX / side
    shift = -np.sin(2 * np.pi * q / BOX) * [BOX / (2 * np.pi * crossing), 0, 0]
    x, v = q + START * shift, HUBBLE * START**0.5 * shift
    config = {"input.file": write_arrays(gpusim.folder / "wave.h5", x, v), "box.size": BOX}
    config |= {"input.velocity_convention": "peculiar", "time.start": START}
    config |= {"cosmology.omega_m": 1, "cosmology.omega_lambda": 0, "pipeline.device": device}
    run = gpusim.run(config)

    rows = read_diagnostics(run)
    balance = (rows["balance"][-1] - rows["balance"][0]) / rows["potential"][-1]
    exact = sheets_at_the_end(x[:: side**2, 0], v[:: side**2, 0], BOX / side / 25)
    found = read_snapshot(run.snapshots[0]).positions[:, 0]
    errors = separation(found, np.repeat(exact, side**2), BOX)
    print(f"balance {balance:.2%}, rms error {errors.std() * side / BOX:.3f} spacings")
    assert abs(balance) < 0.025
    assert errors.std() < 0.02 * BOX / side
