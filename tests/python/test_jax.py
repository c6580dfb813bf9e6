import numpy as np
import pytest

import gpusim
from problems import BOX, CLUSTER, cluster, cotangents_for, white_noise

jax = pytest.importorskip("jax")
jnp = jax.numpy


@pytest.fixture(params=["cpu", "gpu"])
def platform(request):
    """Where JAX's arrays are."""
    if request.param == "gpu":
        request.getfixturevalue("gpu")
        if jax.default_backend() != "gpu":
            pytest.skip("this JAX has no CUDA")
    with jax.default_device(jax.devices(request.param)[0]):
        yield request.param


def test_jit_grad_and_vmap_give_the_models_own_bits(platform, device):
    model = gpusim.Model(BOX | {"pipeline.device": device})
    density = gpusim.jax.wrap(model)
    noise, weights = white_noise(model.noise_shape), white_noise(model.density_shape, 1)

    def loss(half, parameters):
        return (density(2 * half, **parameters) * weights).sum()

    parameters = {"sigma8": 0.75, "w0": -1.0}
    by_half, by_parameters = jax.jit(jax.grad(loss, (0, 1)))(noise / 2, parameters)
    expected = model.vjp(noise, weights, **parameters)
    np.testing.assert_array_equal(by_half / 2, expected["noise"])
    assert by_parameters == {name: np.float32(expected[name]) for name in parameters}
    by_half = jax.grad(loss)(noise / 2, {})
    np.testing.assert_array_equal(by_half / 2, model.vjp(noise, weights)["noise"])

    pair = jax.vmap(density)(jnp.stack([noise, -noise]))
    np.testing.assert_array_equal(pair, [np.asarray(model(each)) for each in (noise, -noise)])
    with jax.enable_x64(True):
        by_half, by_parameters = jax.grad(loss, (0, 1))(noise.astype(float) / 2, parameters)
        assert (by_half.dtype, float(by_parameters["w0"])) == (np.float64, expected["w0"])


def test_particles_have_the_models_own_bits(platform, device):
    config = BOX | {"pipeline.device": device, "output.times": [0.5], "time.steps": 2}
    model = gpusim.Model(config, outputs="particles")
    particles, noise = gpusim.jax.wrap(model), white_noise(model.noise_shape)
    expected = model(noise, omega_m=0.25)
    weights = cotangents_for(expected)

    @jax.jit
    def both(noise, omega_m):
        seen, pull_back = jax.vjp(lambda x, value: particles(x, omega_m=value), noise, omega_m)
        return seen, pull_back(weights)

    seen, (by_noise, by_omega_m) = both(noise, 0.25)
    jax.tree.map(np.testing.assert_array_equal, seen, expected)
    by = model.vjp(noise, weights, omega_m=0.25)
    np.testing.assert_array_equal(by_noise, by["noise"])
    assert by_omega_m == np.float32(by["omega_m"])
    assert all(np.isnan(each).all() for each in jax.tree.leaves(both(noise, -1.0)))


def test_a_wrong_shape_or_name_is_refused_while_tracing():
    density = jax.jit(gpusim.jax.wrap(gpusim.Model(BOX)))
    with pytest.raises(gpusim.InputError, match="noise"):
        density(jnp.zeros((8, 8, 8)))
    with pytest.raises(gpusim.InputError, match="sigma_8"):
        density(jnp.zeros((16, 16, 16)), sigma_8=0.8)


def test_jax_arrays_go_in_and_come_out(platform, device):
    arrays = {name: jnp.asarray(values) for name, values in cluster().items()}
    sim = gpusim.Simulation(CLUSTER | {"pipeline.device": device}, **arrays)
    position = jnp.from_dlpack(sim.read("position", np.float32))
    assert position.device.platform == device
    np.testing.assert_allclose(position, arrays["position"], atol=1e-5)


def test_bad_values_give_nan_and_harm_nothing(platform, device):
    density = gpusim.jax.wrap(gpusim.Model(BOX | {"pipeline.device": device}))

    def loss(noise, parameters):
        return (density(noise, **parameters) ** 2).sum()

    both = jax.jit(jax.value_and_grad(loss, (0, 1)))
    noise, good = white_noise((16, 16, 16)), {"omega_m": 0.3, "w0": -1.0}
    before = both(noise, good)[0]
    cases = [(np.where(noise > 2, bad, noise), good) for bad in (np.nan, np.inf, 1e30)]
    cases += [(noise, good | {"omega_m": bad}) for bad in (0.01, -1.0, np.nan)]
    for case in [*cases, (noise, {"omega_m": 3.0, "w0": 0.5})]:
        assert all(np.isnan(each).all() for each in jax.tree.leaves(both(*case)))
    assert both(noise, good)[0] == before


def test_shard_map_sums_the_gradient_by_a_shared_parameter(platform, device):
    model = gpusim.Model(BOX | {"pipeline.device": device})
    density, spec = gpusim.jax.wrap(model), jax.sharding.PartitionSpec
    devices = jax.devices(platform)[: 2 if platform == "cpu" else 1]
    noises = np.stack([white_noise(model.noise_shape, seed) for seed in range(len(devices))])
    weights = white_noise(model.density_shape, 9)

    def loss(noise, sigma8):
        return jax.lax.psum((density(noise[0], sigma8=sigma8) * weights).sum(), "members")

    def sharded(function, out_specs):
        mesh, in_specs = jax.sharding.Mesh(devices, "members"), (spec("members"), spec())
        return jax.shard_map(function, mesh=mesh, in_specs=in_specs, out_specs=out_specs)

    inside = sharded(jax.grad(loss, (0, 1)), (spec("members"), spec()))
    outside = jax.grad(sharded(loss, spec()), (0, 1))
    expected = [model.vjp(noise, weights, sigma8=0.75) for noise in noises]
    for gradient in (jax.jit(inside), jax.jit(outside)):
        by_noises, by_sigma8 = gradient(noises, 0.75)
        np.testing.assert_array_equal(by_noises, [np.asarray(by["noise"]) for by in expected])
        assert by_sigma8 == pytest.approx(sum(by["sigma8"] for by in expected), rel=1e-5)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_narrow_floats_are_converted(name, platform):
    x = jnp.array([[1, 2, 3], [-4, 0.5, 6], [0, -2, 1.5]], name)
    for form in (x, np.asarray(x)):
        sim = gpusim.Simulation(CLUSTER | {"time.steps": 0}, form)
        np.testing.assert_allclose(sim.position, np.asarray(x, float), atol=1e-5)
