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
    """Returns f(noise, **parameters), for `jit`, `grad`, `vjp`, `vmap` and `shard_map`.

    Gradients are by the noise and by the parameters that are given, such as `sigma8=0.9`. Values
    that the model refuses give NaN. Arrays on the GPU stay there. There is no forward mode, and no
    second derivative.
    """
    return partial(_checked_density, model)


def _checked_density(model: Model, /, noise: Any, **parameters: Any) -> jax.Array:
    # A fault that is found here is raised as it is, and not as an error of XLA's.
    if jnp.shape(noise) != model.noise_shape or jnp.iscomplexobj(noise):
        raise InputError(f"noise: it must be real, and of shape {model.noise_shape}")
    for name, value in parameters.items():
        if name not in model.parameters:
            raise InputError(f"{name}: this model has only {', '.join(model.parameters)}")
        if jnp.shape(value) != () or jnp.iscomplexobj(value):
            raise InputError(f"{name}: it must be one real number")
    values = jnp.array([*parameters.values()] or [0], float)  # An empty array has no buffer.
    inputs = jnp.asarray(noise, jnp.float32), values
    return jnp.asarray(_density(model, tuple(parameters), *_varying(inputs, like=inputs)))


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _density(model: Model, names: tuple[str, ...], noise: jax.Array, values: jax.Array) -> Any:
    def call(noise: Array, values: Array) -> list[Array]:
        return [model(noise, **_named(names, values))]

    result = jax.ShapeDtypeStruct(model.density_shape, jnp.float32)
    return _call_back(call, [result], noise, values)[0]


def _forward(model: Model, names: tuple[str, ...], noise: jax.Array, values: jax.Array) -> Any:
    return _density(model, names, noise, values), (noise, values)


def _backward(model: Model, names: tuple[str, ...], inputs: Any, cotangent: jax.Array) -> Any:
    def call(noise: Array, values: Array, cotangent: Array) -> list[Array]:
        by = model.vjp(noise, cotangent, noise_only=not names, **_named(names, values))
        return [by["noise"], np.array([by[name] for name in names] or [0], values.dtype)]

    results = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in inputs]
    return tuple(_call_back(call, results, *inputs, cotangent))


_density.defvjp(_forward, _backward)


def _named(names: tuple[str, ...], values: Array) -> dict[str, Any]:
    return dict(zip(names, np.asarray(values), strict=False))


def _varying(arrays: Any, like: Any) -> list[jax.Array]:
    """Under `shard_map`: marked as varying along every axis of the mesh that any of `like` does.

    The gradient by an input that the shards share is then summed over them.
    """

    def axes_of(array: Any) -> Any:
        return jax.typeof(array).manual_axis_type.varying

    axes = frozenset().union(*map(axes_of, like))
    return [jax.lax.pcast(each, tuple(axes - axes_of(each)), to="varying") for each in arrays]


def _call_back(function: Callable[..., list[Array]], results: list[Any], *arrays: Any) -> Any:
    """Calls it with XLA's own buffers, on their device."""

    def call(context: Any, outputs: list[Any], *buffers: Any) -> None:
        on_gpu = _arrays.is_on_gpu(buffers[0])
        if on_gpu:
            _core.wait_for_stream(context.stream)
        inputs = [_arrays.dense(each, "an array of JAX's") for each in buffers]
        try:
            found = function(*inputs)
        except InputError:  # A sampler rejects a NaN, and goes on.
            found = [np.full(each.shape, np.nan, each.dtype) for each in results]
        for output, result in zip(outputs, found, strict=True):
            if on_gpu:
                _core.copy(output.__dlpack__(), _arrays.view(result))
            else:
                np.asarray(output)[...] = np.asarray(result)

    return _varying(buffer_callback(call, results, vmap_method="sequential")(*arrays), like=arrays)
