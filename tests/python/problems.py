"""Small configs, in the dotted form that both the package and tests/cli take."""

import numpy as np

BOX = {
    "generate.per_side": 16,
    "generate.seed": 3,
    "box.size": 128.0,
    "cosmology.omega_m": 0.31,
    "cosmology.omega_b": 0.048,
    "cosmology.h": 0.68,
    "cosmology.n_s": 0.965,
    "cosmology.sigma8": 0.81,
    "cosmology.w0": -0.95,
    "cosmology.wa": 0.1,
    "gravity.method": "pm",
    "gravity.mesh": 16,
    "gravity.green": "plain",
    "gravity.assignment": "cic",
    "time.start": 0.05,
    "time.end": 1.0,
    "time.steps": 5,
    "time.integrator": "leapfrog",
    "pipeline.device": "cpu",
}

CLUSTER = {
    "units.G": 1.0,
    "gravity.method": "tree",
    "gravity.softening": 0.05,
    "time.end": 0.2,
    "time.steps": 20,
    "pipeline.device": "cpu",
}


def cluster(count=300):
    """Far from the origin, on the move, and with unequal masses."""
    random = np.random.default_rng(1)
    return {
        "position": random.normal(size=(count, 3)) + [40, 0, -7],
        "velocity": 0.3 * random.normal(size=(count, 3)) + [0, 5, 0],
        "mass": random.uniform(0.5, 1.5, count) / count,
    }


def white_noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def cotangents_for(seen):
    """For a model's particles. Every time counts alike, and half of each is noise."""
    cotangents = {}
    for seed, name in enumerate(["displacement", "velocity"], 1):
        values = np.asarray(seen[name])
        rms = values.std(axis=(1, 2), keepdims=True)
        cotangents[name] = (values / rms + white_noise(values.shape, seed)) / rms
    return cotangents


def relative_error(found, expected):
    return np.linalg.norm(np.asarray(found) - expected) / np.linalg.norm(expected)
