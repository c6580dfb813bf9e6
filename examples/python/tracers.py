"""Initial conditions, recovered from biased tracers in redshift space, and run again with TreePM.

It needs JAX and SciPy. --quick makes it tiny.
"""

import itertools
import sys

import jax
import jax.numpy as jnp
import numpy as np
import scipy.optimize

import gpusim

side, iterations = (16, 20) if "--quick" in sys.argv else (64, 80)
cell, omega_m, start, end = 8.0, 0.3, 0.05, 0.5  # Mpc/h, and scale factors.
per_cell = 5  # The mean count of tracers.
universe = {
    "generate": {"per_side": side, "seed": 1},
    "box": {"size": cell * side},
    "cosmology": {"omega_m": omega_m, "sigma8": 0.8},
}
model = gpusim.Model(
    universe | {"time": {"start": start, "end": end, "steps": 3}, "output": {"times": [start]}},
    outputs="particles",
)
particles = gpusim.jax.wrap(model)
sites = np.indices(model.noise_shape).reshape(3, -1).T + 0.5  # In cells.


def paint(position: jax.Array, weight: jax.Array) -> jax.Array:
    """Cloud in cell, on nodes at whole numbers of cells."""
    nodes = jnp.floor(position)[:, None] + np.array(list(itertools.product((0, 1), repeat=3)))
    shares = weight[:, None] * (1 - jnp.abs(position[:, None] - nodes)).prod(axis=-1)
    i, j, k = jnp.moveaxis(nodes.astype(int) % side, -1, 0)
    return jnp.zeros(model.noise_shape).at[i, j, k].add(shares)


def expected_counts(noise: jax.Array) -> jax.Array:
    seen = particles(noise)

    # Lagrangian bias: a particle's weight follows its linear density, which is -div(displacement).
    first = seen["displacement"][0].reshape(*model.noise_shape, 3) / cell
    delta = (
        sum(jnp.roll(first[..., i], 1, i) - jnp.roll(first[..., i], -1, i) for i in range(3)) / 2
    )
    weight = jax.nn.softplus(1 + (end / start) * delta).ravel()

    # Redshift space, for a line of sight along z.
    hubble = 100 * np.sqrt(omega_m / end**3 + 1 - omega_m)  # km/s per Mpc/h
    shift = seen["velocity"][-1] * np.array([0, 0, 1]) / (end * hubble)
    return per_cell * paint(
        sites + (seen["displacement"][-1] + shift) / cell, weight / weight.mean()
    )


random = np.random.default_rng(2)
truth = gpusim.to_numpy(model.noise())
counts = random.poisson(np.asarray(expected_counts(jnp.asarray(truth))))

# The most probable field lacks power wherever the data say nothing. With both the data and the
# prior's centre drawn again, the minimum is close to a sample of the posterior, which has it all.
# The root of a count has a variance of 1/4.
target = np.sqrt(counts + 3 / 8) + random.normal(size=counts.shape) / 2
centre = random.normal(size=model.noise_shape)


@jax.jit
@jax.value_and_grad
def loss_and_gradient(noise: jax.Array) -> jax.Array:
    misfit = 2 * (jnp.sqrt(expected_counts(noise) + 1 / 8) - target)
    return jnp.sum(misfit**2 + (noise - centre) ** 2) / 2


def for_scipy(values: np.ndarray) -> tuple[float, np.ndarray]:
    loss, gradient = loss_and_gradient(values.reshape(model.noise_shape))
    return float(loss), np.asarray(gradient, float).ravel()


def report(intermediate_result: scipy.optimize.OptimizeResult) -> None:
    if (iteration := next(counter)) % 10 == 0:
        print(
            f"iteration {iteration:3}: the loss is {intermediate_result.fun / side**3:.3f} a cell"
        )


# At the minimum, the loss should be about 1 a cell.
counter = itertools.count(1)
found = scipy.optimize.minimize(
    for_scipy,
    centre.ravel(),
    method="L-BFGS-B",
    jac=True,
    callback=report,
    options={"maxiter": iterations},
)
noise = found.x.reshape(model.noise_shape)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Of the modes with k < 0.15 h/Mpc."""
    along = 2 * np.pi * np.fft.fftfreq(side, cell)
    k = np.linalg.norm(np.meshgrid(along, along, along), axis=0)
    a, b = (np.fft.fftn(field)[(k > 0) & (k < 0.15)] for field in (a, b))
    return float(np.vdot(a, b).real / np.linalg.norm(a) / np.linalg.norm(b))


print(f"Correlation with the true initial field: {correlation(noise, truth):.4f} (k < 0.15 h/Mpc)")

# Both fields under TreePM, with its own steps and softening, on to today.
densities = []
for field in (noise, truth):
    sim = gpusim.Simulation(universe | {"gravity": {"method": "treepm"}}, noise=field)
    sim.run()
    densities.append(gpusim.to_numpy(sim.density(side)))
print(f"Correlation with the true matter today, under TreePM: {correlation(*densities):.4f}")
