"""Model and its adjoint."""

import pickle

import numpy as np
import pytest

import gpusim
from problems import BOX, cotangents_for, relative_error, white_noise
from runner import ROOT, toml_text

CORRECTED = {"gravity.green": "corrected"}
SMOOTH = BOX | {"gravity.assignment": "pcs"}
TABLE = {"generate.spectrum": ROOT / "configs/camb_z0.txt", "generate.normalise": True}

CASES = {
    "cic-leapfrog": {},
    "cic-corrected-fastpm": CORRECTED | {"time.integrator": "fastpm"},
    "tsc-bullfrog-extended": {
        "gravity.assignment": "tsc",
        "time.integrator": "bullfrog",
        "particles.precision": "extended",
    },
    "pcs-corrected-bullfrog-log": CORRECTED
    | {"gravity.assignment": "pcs", "time.integrator": "bullfrog", "time.spacing": "log"}
    | {"output.times": [0.3]},
    "tsc-filtered-odd-lattice": CORRECTED
    | {"gravity.assignment": "tsc", "generate.per_side": 9, "gravity.mesh": 18, "box.size": 36.0}
    | {"time.integrator": "fastpm"},
    "pcs-coarse-first-order": {"gravity.assignment": "pcs", "gravity.mesh": 8, "generate.order": 1}
    | {"time.integrator": "bullfrog"},
}


def gradients_of_variance(model, noise, **parameters):
    delta = np.asarray(model(noise, **parameters))
    return model.vjp(noise, 2 * delta / delta.size, **parameters)


def variance(model, noise, **parameters):
    return np.mean(np.square(np.asarray(model(noise, **parameters)), dtype=float))


@pytest.mark.xdist_group("reference")
@pytest.mark.parametrize("case", CASES)
def test_gradients_are_those_of_automatic_differentiation(case, device):
    reference = pytest.importorskip("reference_model")
    config = BOX | {"output.times": [0.05, 0.3, 0.62]} | CASES[case] | {"pipeline.device": device}
    model, particles = gpusim.Model(config), gpusim.Model(config, outputs="particles")
    noise = white_noise(model.noise_shape)
    expected, vjp = reference.outputs_and_vjp(config, noise)
    for name, values in ({"density": model(noise)} | particles(noise)).items():
        assert max(map(relative_error, np.asarray(values), expected[name])) < 1e-4, name

    def check(found, right):
        assert found.keys() == right.keys()
        errors = {name: relative_error(found[name], right[name]) for name in right}
        assert max(errors.values()) < 1e-3, errors

    delta = expected["density"]
    check(gradients_of_variance(model, noise), vjp({"density": 2 * delta / delta.size}))
    cotangents = cotangents_for(expected)
    check(particles.vjp(noise, cotangents), vjp(cotangents))


@pytest.mark.parametrize(
    "change",
    [
        {},
        CORRECTED | {"time.integrator": "bullfrog", "gravity.mesh": 32},
        {"time.steps": 0},
        {"output.times": [0.3], "time.integrator": "fastpm"},
        {"cosmology.omega_lambda": 0.6, "cosmology.t_cmb": 2.7255},
        TABLE,
        TABLE | {"generate.normalise": False, "cosmology.sigma8": None},
    ],
    ids=["plain", "filtered", "lpt", "split", "curved", "table", "table-as-it-is"],
)
def test_gradients_are_the_finite_differences_of_other_configs(change, device):
    config = SMOOTH | change | {"pipeline.device": device}
    model = gpusim.Model(config)
    noise = white_noise(model.noise_shape)
    found = gradients_of_variance(model, noise)

    way = np.asarray(found["noise"]) / np.std(found["noise"]) + white_noise(noise.shape, 1)
    slope = (variance(model, noise + 0.003 * way) - variance(model, noise - 0.003 * way)) / 0.006
    assert np.vdot(found["noise"], way) == pytest.approx(slope, rel=0.01)

    for name, value in model.parameters.items():
        shift = 0.05 if name in ("w0", "wa") else 0.01 * value
        others = [gpusim.Model(config | {f"cosmology.{name}": value + s}) for s in (shift, -shift)]
        above, below = (variance(other, noise) for other in others)
        assert found[name] == pytest.approx((above - below) / (2 * shift), rel=0.01), name
        assert variance(model, noise, **{name: value + shift}) == pytest.approx(above, rel=1e-5)


@pytest.mark.parametrize("integrator", ["leapfrog", "fastpm", "bullfrog"])
def test_the_model_of_the_seeds_noise_is_the_simulation(integrator, device):
    config = BOX | {"time.integrator": integrator, "pipeline.device": device}
    config |= {
        "gravity.assignment": None,
        "gravity.green": None,
        "gravity.mesh": 32,
        "output.times": [0.5],
    }
    model, sim = gpusim.Model(config), gpusim.Simulation(config)
    sim.run()
    density = np.asarray(sim.density())
    assert relative_error(model(model.noise()), density / density.mean() - 1) < 1e-4
    assert np.std(model.noise()) == pytest.approx((15 / 16) ** 1.5, abs=0.04)  # No Nyquist modes.


def bits(gradients):
    return {name: np.asarray(value).tobytes() for name, value in gradients.items()}


@pytest.mark.parametrize("assignment", ["cic", "tsc", "pcs"])
def test_every_call_and_every_pipeline_gives_the_same_bits(assignment, device):
    config = BOX | {"generate.per_side": 36, "gravity.mesh": 36, "time.steps": 3}
    config |= {"gravity.assignment": assignment, "pipeline.device": device}
    noise, cotangent = white_noise((36,) * 3), white_noise((36,) * 3, 1)
    model = gpusim.Model(config)
    first = bits(model.vjp(noise, cotangent))
    peak = model.peak_bytes

    model(noise)
    assert bits(model.vjp(noise, cotangent)) == first
    model(noise, sigma8=0.5)
    assert bits(model.vjp(noise, cotangent)) == first
    model(-noise)
    assert bits(model.vjp(noise, cotangent)) == first
    assert model.peak_bytes == peak

    orders = ["input", "morton", "random", "tiles", "tiles"]
    for layout, order in zip(
        ["aos", "aosoa", "float2_float", "float3", "float4"], orders, strict=True
    ):
        other = gpusim.Model(config | {"pipeline.layout": layout, "pipeline.order": order})
        assert bits(other.vjp(noise, cotangent)) == first, layout


@pytest.mark.parametrize("assignment", ["cic", "pcs"])
def test_a_clump_that_overflows_the_windows_words_changes_no_bit(assignment, gpu):
    """On so coarse a mesh, hundreds of particles with like adjoints share each cell."""
    config = BOX | {"generate.per_side": 48, "gravity.mesh": 8, "pipeline.device": gpu}
    config |= {"time.steps": 2, "gravity.assignment": assignment}
    noise, cotangent = white_noise((48,) * 3), white_noise((8,) * 3, 1)
    by_tile = gpusim.Model(config).vjp(noise, cotangent)
    at_random = gpusim.Model(config | {"pipeline.order": "random"}).vjp(noise, cotangent)
    assert bits(by_tile) == bits(at_random)
    on_cpu = gpusim.Model(config | {"pipeline.device": "cpu"}).vjp(noise, cotangent)
    assert by_tile["sigma8"] == pytest.approx(on_cpu["sigma8"], rel=1e-3)


@pytest.mark.parametrize("change", [{}, CORRECTED | {"gravity.assignment": "pcs"}])
def test_the_gpus_fused_transforms_give_the_cpus_gradient(change, gpu):
    config = BOX | {"generate.per_side": 256, "gravity.mesh": 256, "box.size": 1024.0} | change
    config |= {"time.steps": 2, "generate.order": 1}
    noise, cotangent = white_noise((256,) * 3), white_noise((256,) * 3, 1)
    on_cpu, on_gpu = (
        gpusim.Model(config | {"pipeline.device": each}).vjp(noise, cotangent)["noise"]
        for each in ("cpu", gpu)
    )
    assert relative_error(on_gpu, on_cpu) < (1e-3 if change else 2e-2)  # CIC's gradient has jumps.


def test_memory_does_not_grow_with_the_steps_and_a_value_is_not_run_again(device):
    peaks = []
    for steps in (2, 40):
        model = gpusim.Model(BOX | {"time.steps": steps, "pipeline.device": device})
        gradients_of_variance(model, white_noise(model.noise_shape))
        peaks.append(model.peak_bytes)
        calls = {row["name"]: row["calls"] for row in model.timings}
        assert (calls["generate"], calls["gather+kick+drift"]) == (1, steps)
    assert peaks[0] == peaks[1]


@pytest.mark.parametrize("change", [{}, CORRECTED | {"gravity.mesh": 32}])
def test_zeros_and_tiny_cotangents_are_no_special_case(change, device):
    model = gpusim.Model(SMOOTH | change | {"pipeline.device": device})
    noise, cotangent = white_noise(model.noise_shape), white_noise(model.density_shape, 1)
    usual, tiny = model.vjp(noise, cotangent), model.vjp(noise, cotangent * 2.0**-90)
    assert tiny["omega_m"] == usual["omega_m"] * 2.0**-90
    assert not any(np.any(value) for value in model.vjp(noise, 0 * cotangent).values())

    slope = np.vdot(np.asarray(model(0.01 * noise)) - model(-0.01 * noise), cotangent) / 0.02
    at_zero = model.vjp(0 * noise, cotangent)["noise"]
    assert np.vdot(at_zero, noise) == pytest.approx(slope, rel=0.01)


def test_a_first_step_of_bullfrog_that_forgets_the_velocities_is_reversed(device):
    config = SMOOTH | {"time.integrator": "bullfrog", "cosmology.omega_m": 1.0}
    root = (21**0.5 - 1) / 8  # The start, in steps, for which nothing is kept.
    model = gpusim.Model(config | {"time.start": root / (root + 5), "pipeline.device": device})
    noise = white_noise(model.noise_shape)
    above, below = (variance(model, noise, sigma8=value) for value in (0.82, 0.80))
    found = gradients_of_variance(model, noise)
    assert found["sigma8"] == pytest.approx((above - below) / 0.02, rel=0.01)
    assert model.reversal_error < 1e-5


def test_a_later_step_that_forgets_them_is_named(device):
    config = SMOOTH | {"time.integrator": "bullfrog", "cosmology.omega_m": 1.0, "time.steps": 1}
    root = (21**0.5 - 1) / 8
    config |= {"output.times": [root / (root + 1) + 1e-6], "pipeline.device": device}
    model = gpusim.Model(config | {"cosmology.m_nu": [0.0], "cosmology.t_cmb": 0})
    with pytest.warns(gpusim.GpusimWarning, match="step from a = 0.3093 forgets"):
        gradients_of_variance(model, white_noise(model.noise_shape))
    del config["time.integrator"]
    model = gpusim.Model(config)
    with pytest.raises(gpusim.InputError, match="step from a = 0.3093 forgets"):
        gradients_of_variance(model, white_noise(model.noise_shape))


def test_a_run_too_chaotic_to_reverse_says_so(device):
    config = BOX | {"box.size": 0.25, "gravity.mesh": 64, "time.steps": 40}
    model = gpusim.Model(config | {"pipeline.device": device})
    with pytest.warns(gpusim.GpusimWarning, match="running backwards missed the start"):
        gradients_of_variance(model, white_noise(model.noise_shape))
    assert model.reversal_error > 3e-3


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"generate.order": 3}, "generate.order"),
        ({"cosmology.m_nu": [0.0, 0.06]}, "cosmology.m_nu"),
        ({"gravity.method": "treepm", "gravity.softening": 0.1}, "gravity.method"),
        ({"time.steps": None, "time.accuracy": 0.02}, "time.accuracy"),
        ({"generate.kind": "uniform", "generate.count": 8, "generate.per_side": None}, "kind"),
        ({"generate.per_side": 1600, "gravity.mesh": 1600}, "too large for the memory"),
        ({"lightcone.redshift": 0.02}, "lightcone: a model"),
        ({"output.multipoles": True}, "output.multipoles: a model"),
    ],
)
def test_what_has_no_adjoint_is_refused_by_name(change, name):
    with pytest.raises(gpusim.InputError, match=name):
        gpusim.Model(BOX | change)


def test_bad_arguments_are_refused_by_name_and_harm_nothing(device):
    model = gpusim.Model(BOX | TABLE | {"pipeline.device": device})
    noise = white_noise(model.noise_shape)
    before = bits(model.vjp(noise, noise))
    assert before.keys() == {"noise", "sigma8", "omega_m", "w0", "wa"}
    faults = {
        "noise: its shape": lambda: model(noise[1:]),
        "noise: a value is nan": lambda: model(np.where(noise > 2, np.nan, noise)),
        "noise: its type": lambda: model(noise + 1j),
        "cotangent: a value is not finite": lambda: model.vjp(noise, 1e300 * noise.astype(float)),
        "omega_k: a model has no such parameter": lambda: model(noise, omega_k=0.1),
        "n_s: generate.spectrum is a table": lambda: model(noise, n_s=1),
        "sigma8: -1 is out of range": lambda: model(noise, sigma8=-1),
        "sigma8: nan is out of range": lambda: model(noise, sigma8=np.nan),
        "omega_b: 0.048 must be less": lambda: model(noise, omega_m=0.01),
        r"H\^2 is not positive": lambda: model(noise, omega_m=3, w0=0.5),
    }
    for message, call in faults.items():
        with pytest.raises(gpusim.InputError, match=message):
            call()
    assert bits(model.vjp(noise, noise)) == before


@pytest.mark.parametrize("change", [{}, {"cosmology.omega_lambda": 0.69}, TABLE])
def test_a_pickled_model_has_the_same_bits_without_its_config_file(change, tmp_path, device):
    file = tmp_path / "model.toml"
    file.write_text(toml_text(BOX | change))
    model = gpusim.Model(file, overrides={"pipeline.device": device, "time.steps": 2})
    file.unlink()
    twin, noise = pickle.loads(pickle.dumps(model)), model.noise()
    assert twin.config == model.config
    assert bits(twin.vjp(twin.noise(), noise, w0=-0.9)) == bits(model.vjp(noise, noise, w0=-0.9))
