"""gpusim.Model in double precision, written apart from it, for JAX to differentiate.

It keeps its history, and so runs nothing backwards. Lengths are in Mpc/h, and H0 is 1.
"""

import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

PARAMETERS = ("sigma8", "omega_m", "omega_b", "h", "n_s", "w0", "wa")
CLOUD_WIDTHS = {"cic": 2, "tsc": 3, "pcs": 4}


def hubble(c, a):
    dark = a ** (-3 * (1 + c["w0"] + c["wa"])) * jnp.exp(-3 * c["wa"] * (1 - a))
    return jnp.sqrt(c["omega_m"] / a**3 + (1 - c["omega_m"]) * dark)


def growth(c, a):
    """D, E and their momenta a^2 d/dt, at each of the scale factors."""
    early, steps = 1e-6, 400
    width = jnp.log(a / early) / steps

    def rates(state, log_a):
        now = jnp.exp(log_a)
        d, e, d_momentum, e_momentum = state
        source = 1.5 * c["omega_m"] * now
        return jnp.array([d_momentum, e_momentum, source * d, source * (e - d**2)]) / (
            now**2 * hubble(c, now)
        )

    def runge_kutta(state, step):
        log_a = jnp.log(early) + step * width
        k1 = rates(state, log_a)
        k2 = rates(state + width * k1 / 2, log_a + width / 2)
        k3 = rates(state + width * k2 / 2, log_a + width / 2)
        k4 = rates(state + width * k3, log_a + width)
        return state + width * (k1 + 2 * k2 + 2 * k3 + k4) / 6, None

    inertia = early**2 * hubble(c, early)
    start = jnp.array([early, -3 / 7 * early**2, inertia * early, -6 / 7 * inertia * early**2])
    return jax.lax.scan(runge_kutta, start[:, None] * jnp.ones_like(a), np.arange(steps))[0]


def transfer(c, k):
    """Eisenstein and Hu (1998), equations 2 to 24."""
    k = k * c["h"]
    m, b, t = c["omega_m"] * c["h"] ** 2, c["omega_b"] * c["h"] ** 2, 2.7255 / 2.7
    f = b / m
    z_eq, k_eq = 2.5e4 * m / t**4, 0.0746 * m / t**2
    b1, b2 = 0.313 * m**-0.419 * (1 + 0.607 * m**0.674), 0.238 * m**0.223
    z_d = 1291 * m**0.251 / (1 + 0.659 * m**0.828) * (1 + b1 * b**b2)
    r_d, r_eq = 31500 * b / t**4 / (1 + z_d), 31500 * b / t**4 / z_eq
    s = (2 / 3 / k_eq) * jnp.sqrt(6 / r_eq)
    s *= jnp.log((jnp.sqrt(1 + r_d) + jnp.sqrt(r_d + r_eq)) / (1 + jnp.sqrt(r_eq)))
    silk = 1.6 * b**0.52 * m**0.73 * (1 + (10.4 * m) ** -0.95)
    a1 = (46.9 * m) ** 0.67 * (1 + (32.1 * m) ** -0.532)
    a2 = (12 * m) ** 0.424 * (1 + (45 * m) ** -0.582)
    alpha_c = a1**-f * a2 ** -(f**3)
    beta_c = 1 / (1 + 0.944 / (1 + (458 * m) ** -0.708) * ((1 - f) ** (0.395 * m) ** -0.0266 - 1))
    q = k / (13.41 * k_eq)

    def t0(alpha, beta):
        logarithm = jnp.log(np.e + 1.8 * beta * q)
        return logarithm / (logarithm + (14.2 / alpha + 386 / (1 + 69.9 * q**1.08)) * q**2)

    blend = 1 / (1 + (k * s / 5.4) ** 4)
    cold = blend * t0(1, beta_c) + (1 - blend) * t0(alpha_c, beta_c)
    y = z_eq / (1 + z_d)
    root = jnp.sqrt(1 + y)
    g = y * (-6 * root + (2 + 3 * y) * jnp.log((root + 1) / (root - 1)))
    alpha_b = 2.07 * k_eq * s * (1 + r_d) ** -0.75 * g
    beta_b = 0.5 + f + (3 - 2 * f) * jnp.sqrt((17.2 * m) ** 2 + 1)
    shifted = s / (1 + (8.41 * m**0.435 / (k * s)) ** 3) ** (1 / 3)
    baryons = t0(1, 1) / (1 + (k * s / 5.2) ** 2)
    baryons += alpha_b / (1 + (beta_b / (k * s)) ** 3) * jnp.exp(-((k / silk) ** 1.4))
    return f * baryons * jnp.sinc(k * shifted / np.pi) + (1 - f) * cold


@jax.jit
def power_today(c, k):
    log_k = np.linspace(np.log(1e-4), np.log(100), 4000)
    grid = np.exp(log_k)
    window = 3 * (np.sin(8 * grid) - 8 * grid * np.cos(8 * grid)) / (8 * grid) ** 3
    both = jnp.concatenate([grid, k])
    shape = both ** c["n_s"] * transfer(c, both) ** 2
    variance = jnp.trapezoid(grid**3 * shape[: grid.size] * window**2, log_k) / (2 * np.pi**2)
    return c["sigma8"] ** 2 / variance * shape[grid.size :]


def integral(c, start, end, power):
    """Of dt / a^power."""
    nodes, weights = np.polynomial.legendre.leggauss(24)
    half = jnp.log(end / start)[:, None] / 2
    a = jnp.sqrt(start * end)[:, None] * jnp.exp(half * nodes)
    return (half * weights / (a**power * hubble(c, a))).sum(axis=1)


@partial(jax.jit, static_argnames="integrator")
def history(c, times, middles, integrator):
    """The growth at the start; and x += before p, p = damping p + kick g, x += after p.

    Last, the kick that brings p to the time of x after each step."""
    d, e, d_momentum, e_momentum = growth(c, jnp.append(times, 1))
    start = (d[0] / d[-1], e[0] / d[0] ** 2, d_momentum[0] / d[0], e_momentum[0] / e[0])
    if integrator == "leapfrog":
        kicks = 1.5 * c["omega_m"] * integral(c, jnp.append(times[0], middles[:-1]), middles, 1)
        drifts = integral(c, times[:-1], times[1:], 2)
        closing = 1.5 * c["omega_m"] * integral(c, middles, times[1:], 1)
        return start, (0 * kicks, 1 + 0 * kicks, kicks, drifts), closing
    old, new = slice(0, -2), slice(1, -1)
    half, slope = (d[new] - d[old]) / 2, e_momentum / d_momentum
    middle = d[old] + half
    force = (e[old] + slope[old] * half) / middle - middle
    alpha = (slope[new] - force) / (slope[old] - force)
    if integrator == "fastpm":
        alpha = d_momentum[old] / d_momentum[new]
    damping, kick = (
        alpha * d_momentum[new] / d_momentum[old],
        (1 - alpha) * d_momentum[new] / middle,
    )
    return start, (half / d_momentum[old], damping, kick, half / d_momentum[new]), None


def wave_numbers(side):
    numbers = np.fft.fftfreq(side, 1 / side)
    return np.array(np.meshgrid(numbers, numbers, numbers, indexing="ij"))


def spline(distance, width):
    r = jnp.abs(distance)
    if width == 3:
        return jnp.where(r < 0.5, 0.75 - r**2, (1.5 - r) ** 2 / 2)
    return jnp.where(r < 1, 2 / 3 - r**2 + r**3 / 2, (2 - r) ** 3 / 6)


def clouds(cells, side, width):
    """Each particle's nodes, as indices of the flat mesh, and its weights on them."""
    first = jnp.floor(cells - width / 2).astype(int) + 1
    corners = np.array(list(itertools.product(range(width), repeat=3)))
    nodes = first[:, None] + corners
    distance = cells[:, None] - nodes
    w = 1 - (1 - 2 * corners) * distance if width == 2 else spline(distance, width)
    return (nodes % side) @ np.array([side**2, side, 1]), w[..., 0] * w[..., 1] * w[..., 2]


def contrast(nodes, weights, side):
    return jnp.zeros(side**3).at[nodes].add(weights).reshape((side,) * 3) * side**3 / len(nodes) - 1


def green_function(modes, side, width, is_corrected, lattice):
    """In cells. docs/method.md has the formulas."""
    n = wave_numbers(side)
    k, squared = 2 * np.pi * n / side, (n**2).sum(axis=0)
    if not is_corrected:
        return -1 / np.where(squared > 0, (4 * np.sin(k / 2) ** 2).sum(axis=0), np.inf)
    aliased = sum(np.sinc(n / side + alias) ** (2 * width) for alias in range(-16, 17))
    s = 1 - np.cos(k)
    laplacian = (k**2 / (1 + s / 3 + 2 * s**2 / 15 + 2 * s**3 / 35)).sum(axis=0)
    green = -1 / aliased.prod(axis=0) / np.where(squared > 0, laplacian, np.inf)
    if lattice >= side:
        return green
    power = (modes.real**2 + modes.imag**2) * (squared < ((lattice + 1) // 2) ** 2)
    sigma = jnp.sqrt(power.sum()) / side**3
    area = squared / (lattice / 2) ** 2
    u = (area / (1.15**2 * jnp.maximum(1, sigma))) ** 4
    return green / (1 + u + u**2 / 2 + u**3 / 6) / (1 + area * 0.9 * sigma**2 / (1 + sigma**8))


def displacements(density_modes, box):
    """Of first order, and that whose divergence is the second-order source."""
    side = len(density_modes)
    n = wave_numbers(side)
    is_kept = np.abs(n).max(axis=0) < side / 2
    k = 2 * np.pi * n / box
    inverse = is_kept / np.where(n.any(axis=0), (k**2).sum(axis=0), np.inf)

    def cells(modes):
        return jnp.fft.ifftn(modes, axes=(-3, -2, -1)).real

    tide = cells(k[:, None] * k[None] * inverse * density_modes)
    source = (jnp.trace(tide) ** 2 - (tide**2).sum(axis=(0, 1))) / 2
    fields = (
        cells(1j * k * inverse * density_modes),
        cells(-1j * k * inverse * jnp.fft.fftn(source)),
    )
    return [field.reshape(3, -1).T for field in fields]


@partial(jax.jit, static_argnums=(5, 6, 7, 8, 9))
def evolve(noise, power, start, steps, closing, box, side, width, is_corrected, order):
    """The final density; and the displacements and momenta at the start and after each step."""
    lattice, cell = len(noise), box / side
    shrink, second_ratio, first_rate, second_rate = start
    amplitude = shrink * jnp.sqrt(power * (lattice / box) ** 3).reshape(noise.shape)
    first, second = displacements(amplitude * jnp.fft.fftn(noise), box)
    second *= second_ratio * (order == 2)
    sites = (np.indices(noise.shape).reshape(3, -1).T + 0.5) * box / lattice

    @jax.checkpoint
    def gravity(x):
        nodes, weights = clouds(x / cell, side, width)
        modes = jnp.fft.fftn(contrast(nodes, weights, side))
        phi = jnp.fft.ifftn(modes * green_function(modes, side, width, is_corrected, lattice)).real
        field = jnp.stack(
            [(jnp.roll(phi, 1, i) - jnp.roll(phi, -1, i)).ravel() for i in range(3)], 1
        )
        return cell / 2 * (field[nodes] * weights[..., None]).sum(axis=1)

    def step(state, factors):
        (x, p), ((before, damping, kick, after), closing) = state, factors
        x += before * p
        p = damping * p + kick * gravity(x)
        x += after * p
        return (x, p), (x, p if closing is None else p + closing * gravity(x))

    state = sites + first + second, first_rate * first + second_rate * second
    _, later = jax.lax.scan(step, state, (steps, closing))
    x, p = (jnp.concatenate([now[None], then]) for now, then in zip(state, later, strict=True))
    return contrast(*clouds(x[-1] / cell, side, width), side), x - sites, p


def outputs_of(config, noise, c):
    is_log = config.get("time.spacing") == "log"
    ends = config["time.start"], config["time.end"]
    wanted = np.union1d(config.get("output.times", []), ends[1:])
    even = (np.geomspace if is_log else np.linspace)(*ends, config["time.steps"] + 1)
    times = np.union1d(even[~np.isclose(even[:, None], wanted).any(axis=1)], wanted)
    middles = np.sqrt(times[:-1] * times[1:]) if is_log else (times[:-1] + times[1:]) / 2
    box = config["box.size"]
    k = 2 * np.pi / box * np.maximum(np.linalg.norm(wave_numbers(len(noise)), axis=0), 1)
    start, steps, closing = history(c, times, middles, config.get("time.integrator", "leapfrog"))
    delta, displacement, momentum = evolve(
        noise,
        power_today(c, k.ravel()),
        start,
        steps,
        closing,
        box,
        config["gravity.mesh"],
        CLOUD_WIDTHS[config["gravity.assignment"]],
        config.get("gravity.green") == "corrected",
        config.get("generate.order", 2),
    )
    rows = np.searchsorted(times, wanted)
    velocity = 100 * momentum[rows] / wanted[:, None, None]  # km/s
    return {"density": delta, "displacement": displacement[rows], "velocity": velocity}


def outputs_and_vjp(config, noise, device="cpu"):
    """The density and the particles; and Model.vjp as a function of a dict of their cotangents."""
    with jax.enable_x64(True), jax.default_device(jax.devices(device)[0]):
        c = {name: jnp.array(config[f"cosmology.{name}"], float) for name in PARAMETERS}
        outputs, pull_back = jax.vjp(partial(outputs_of, config), jnp.array(noise, float), c)
    outputs = jax.tree.map(np.array, outputs)

    def vjp(cotangents):
        with jax.enable_x64(True), jax.default_device(jax.devices(device)[0]):
            by_noise, by = pull_back({k: cotangents.get(k, 0) + 0 * v for k, v in outputs.items()})
        return {"noise": np.array(by_noise)} | {name: float(value) for name, value in by.items()}

    return outputs, vjp
