"""Model's outputs of particles. test_gradients.py compares them with the independent model."""

import pickle

import numpy as np
import pytest

import gpusim
from problems import BOX, cotangents_for, relative_error, white_noise

TIMES = {"output.times": [0.5, 0.05, 0.24, 1.0]}  # Out of order; the start, a step's end, the end.
DEFAULTS = {"gravity.green": None, "gravity.assignment": None, "time.integrator": None}


def model_of(config):
    return gpusim.Model(config, outputs="particles")


def bits(arrays):
    return {name: np.asarray(values).tobytes() for name, values in arrays.items()}


@pytest.mark.parametrize(
    "change",
    [
        {"time.spacing": "log"},
        {"time.integrator": "fastpm", "particles.precision": "extended", "box.size": 100.0},
        DEFAULTS | {"generate.per_side": 15, "gravity.mesh": 30},
        DEFAULTS | {"units.length": "kpc", "units.velocity": "m/s", "box.size": 1e5},
    ],
    ids=["leapfrog", "extended", "odd", "units"],
)
def test_the_particles_are_those_of_a_simulation(change, device):
    config = BOX | TIMES | change | {"pipeline.device": device}
    model, box = model_of(config), config["box.size"]
    noise = white_noise(model.noise_shape)
    seen = {name: np.asarray(values) for name, values in model(noise).items()}
    assert model.times == (0.05, 0.24, 0.5, 1.0)
    assert seen["displacement"].shape == model.particles_shape == (4, noise.size, 3)

    sim = gpusim.Simulation(config, noise=noise)
    sites = (np.indices(noise.shape).reshape(3, -1).T + 0.5) * box / len(noise)
    for row, time in enumerate(model.times):
        sim.advance_to(time)
        displacement = (np.asarray(sim.position) - sites + box / 2) % box - box / 2
        assert relative_error(seen["displacement"][row], displacement) < 1e-4
        assert relative_error(seen["velocity"][row], np.asarray(sim.velocity)) < 1e-4


@pytest.mark.parametrize(
    "change",
    [
        TIMES,
        TIMES | DEFAULTS | {"gravity.mesh": 32},
        {"time.steps": 1, "time.integrator": "bullfrog"},
        {"time.steps": 0},
    ],
    ids=["leapfrog", "filtered", "one-step", "lpt"],
)
def test_gradients_are_finite_differences(change, device):
    model = model_of(BOX | {"gravity.assignment": "pcs"} | change | {"pipeline.device": device})
    noise = white_noise(model.noise_shape)
    weights = cotangents_for(model(noise))
    found = model.vjp(noise, weights)

    def loss(field, **parameters):
        seen = model(field, **parameters)
        return sum(np.vdot(np.asarray(seen[name], float), weights[name]) for name in weights)

    way = np.asarray(found["noise"]) / np.std(found["noise"]) + white_noise(noise.shape, 1)
    slope = (loss(noise + 0.003 * way) - loss(noise - 0.003 * way)) / 0.006
    assert np.vdot(found["noise"], way) == pytest.approx(slope, rel=0.01)
    for name, shift in {"sigma8": 0.01, "omega_m": 0.003, "w0": 0.03}.items():
        above, below = (loss(noise, **{name: model.parameters[name] + s}) for s in (shift, -shift))
        assert found[name] == pytest.approx((above - below) / (2 * shift), rel=0.01), name


def test_a_displacement_beyond_half_of_the_box_is_not_wrapped(device):
    """With a leapfrog's short steps, it is the sum of the shortest moves between the times."""
    config = BOX | {"box.size": 2.0, "generate.per_side": 8, "gravity.mesh": 8, "time.steps": 20}
    config |= {"time.start": 0.02, "cosmology.sigma8": 2.0, "pipeline.device": device}
    times = np.linspace(0.02, 1, 21)
    noise = white_noise((8, 8, 8))
    sim = gpusim.Simulation(config, noise=noise)
    path = [(np.indices(noise.shape).reshape(3, -1).T + 0.5) / 4]
    for time in times:
        sim.advance_to(time)
        path.append(np.asarray(sim.position))
    expected = np.unwrap(path, period=2, axis=0)[-1] - path[0]
    assert np.abs(expected).max() > 1
    model = model_of(config)
    first = model(noise)
    np.testing.assert_allclose(np.asarray(first["displacement"])[0], expected, atol=1e-2)
    assert bits(model(noise)) == bits(first)


def test_every_call_pipeline_and_pickle_gives_the_same_bits(device):
    config = BOX | TIMES | DEFAULTS | {"generate.per_side": 20, "gravity.mesh": 20, "time.steps": 2}
    model = model_of(config | {"pipeline.device": device})
    noise = white_noise(model.noise_shape)
    seen = model(noise)
    weights = cotangents_for(seen)
    first = bits(seen | model.vjp(noise, weights))
    shuffled = {"pipeline.device": device, "pipeline.layout": "aos", "pipeline.order": "random"}
    for each in (model, pickle.loads(pickle.dumps(model)), model_of(config | shuffled)):
        assert bits(each.vjp(noise, weights) | each(noise)) == first

    tiny = model.vjp(noise, {name: 2.0**-80 * values for name, values in weights.items()})
    assert tiny["omega_m"] == model.vjp(noise, weights)["omega_m"] * 2.0**-80
    assert not any(np.any(value) for value in model.vjp(noise, {}).values())
    parts = [np.asarray(model.vjp(noise, {name: weights[name]})["noise"]) for name in weights]
    assert relative_error(model.vjp(noise, weights)["noise"], sum(parts)) < 1e-5


def test_a_sort_midway_changes_no_bit(device):
    config = BOX | {"generate.per_side": 16, "gravity.mesh": 48, "box.size": 6.0, "time.steps": 16}
    config |= {"gravity.assignment": "tsc", "output.times": [0.1], "pipeline.device": device}
    results, noise = [], white_noise((16, 16, 16))
    for order in ("input", "tiles"):
        model = model_of(config | {"pipeline.order": order})
        seen = model(noise)
        results.append(bits(seen | model.vjp(noise, seen)))
    calls = {row["name"]: row["calls"] for row in model.timings}
    assert calls["order"] == 2 * calls["displace"]
    assert results[0] == results[1]


def test_memory_grows_with_neither_steps_nor_times_and_a_value_is_not_run_again(device):
    peaks = []
    for steps, times in [(2, []), (20, [0.05, 0.24, 0.62])]:
        config = {"time.steps": steps, "output.times": times, "time.integrator": "bullfrog"}
        model = model_of(BOX | config | {"pipeline.device": device})
        noise = white_noise(model.noise_shape)
        model.vjp(noise, model(noise))
        peaks.append(model.peak_bytes)
        calls = {row["name"]: row["calls"] for row in model.timings}
        assert (calls["generate"], calls["gather+kick+drift"]) == (1, steps)
    assert peaks[0] == peaks[1]


def test_what_cannot_be_given_is_refused_by_name():
    model = model_of(BOX)
    noise, good = white_noise(model.noise_shape), white_noise(model.particles_shape)
    faults = {
        "outputs: it is 'halos'": lambda: gpusim.Model(BOX, outputs="halos"),
        "output.times: 1.5 lies outside": lambda: model_of(BOX | {"output.times": [1.5]}),
        "output.times: with time.steps = 0": lambda: model_of(BOX | TIMES | {"time.steps": 0}),
        "time.steps": lambda: model_of(BOX | {"time.steps": None}),
        "lightcone: a model": lambda: model_of(BOX | {"lightcone.redshift": 0.02}),
        "cotangent: it must be a dict": lambda: model.vjp(noise, good),
        "cotangent: 'position' is neither": lambda: model.vjp(noise, {"position": good}),
        'velocity"]: its shape': lambda: model.vjp(noise, {"velocity": good[0]}),
        '"velocity" is not finite': lambda: model.vjp(noise, {"velocity": np.inf * good}),
        'a dict needs a model with outputs="particles"': lambda: gpusim.Model(BOX).vjp(noise, {}),
    }
    for message, call in faults.items():
        with pytest.raises(gpusim.InputError, match=message):
            call()
