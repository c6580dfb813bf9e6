"""A model as a function that JAX can compile and differentiate."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from . import _arrays, _core
from ._arrays import Array
from ._core import InputError
from ._model import Model


def wrap(model: Model) -> Callable[..., jax.Array]:
    """Returns f(noise, **parameters), for `jit`, `grad`, `vjp` and `vmap`.

    Gradients are by the noise and by the parameters that are given, such as `sigma8=0.9`. Arrays on
    the GPU stay there. There is no forward mode, and no second derivative.
    """

    @partial(jax.custom_vjp, nondiff_argnums=(0,))
    def density(names: tuple[str, ...], noise: jax.Array, values: jax.Array) -> Any:
        def call(noise: Any, values: Any) -> list[Array]:
            return [model(noise, **_named(names, values))]

        result = jax.ShapeDtypeStruct(model.density_shape, jnp.float32)
        return _call_back(call, [result], noise, values)[0]

    def forward(names: tuple[str, ...], noise: jax.Array, values: jax.Array) -> Any:
        return density(names, noise, values), (noise, values)

    def backward(names: tuple[str, ...], inputs: Any, cotangent: jax.Array) -> Any:
        def call(noise: Any, values: Any, cotangent: Any) -> list[Array]:
            by = model.vjp(noise, cotangent, noise_only=not names, **_named(names, values))
            return [by["noise"], np.array([by[name] for name in names] or [0], values.dtype)]

        results = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in inputs]
        return tuple(_call_back(call, results, *inputs, cotangent))

    density.defvjp(forward, backward)

    def wrapped(noise: Any, **parameters: Any) -> jax.Array:
        # A fault that is found here is raised as it is, and not as an error of XLA's.
        if jnp.shape(noise) != model.noise_shape or jnp.iscomplexobj(noise):
            raise InputError(f"noise: it must be real, and of shape {model.noise_shape}")
        for name, value in parameters.items():
            if name not in model.parameters:
                raise InputError(f"{name}: this model has only {', '.join(model.parameters)}")
            if jnp.shape(value) != () or jnp.iscomplexobj(value):
                raise InputError(f"{name}: it must be one real number")
        values = jnp.array([*parameters.values()] or [0], float)  # An empty array has no buffer.
        return jnp.asarray(density(tuple(parameters), jnp.asarray(noise, jnp.float32), values))

    return wrapped


def _named(names: tuple[str, ...], values: Any) -> dict[str, Any]:
    return dict(zip(names, np.asarray(_arrays.dense(values, "parameters")), strict=False))


def _call_back(function: Callable[..., list[Array]], results: list[Any], *arrays: Any) -> Any:
    """Calls it with XLA's own buffers, on their device."""

    def call(context: Any, outputs: list[Any], *inputs: Any) -> None:
        on_gpu = _arrays.is_on_gpu(inputs[0])
        if on_gpu:
            _core.wait_for_stream(context.stream)
        for output, result in zip(outputs, function(*inputs), strict=True):
            if on_gpu:
                _core.copy(output.__dlpack__(), _arrays.view(result))
            else:
                np.asarray(output)[...] = np.asarray(result)

    return buffer_callback(call, results, vmap_method="sequential")(*arrays)
