import numpy as np
import pytest

import gpusim
from problems import BOX, CLUSTER, cluster, white_noise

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
