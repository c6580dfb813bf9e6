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


def wrap(model: Model) -> Callable[..., Any]:
    """Returns f(noise, **parameters), for `jit`, `grad`, `vjp`, `vmap` and `shard_map`.

    It gives what the model does: the density, or a dict of "displacement" and "velocity".
    Gradients are by the noise and by the parameters that are given, such as `sigma8=0.9`. Values
    that the model refuses give NaN. Arrays on the GPU stay there. There is no forward mode, and no
    second derivative.
    """
    return partial(_checked, model)


def _checked(model: Model, /, noise: Any, **parameters: Any) -> Any:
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
    outputs = _outputs(model, tuple(parameters), *_varying(inputs, like=inputs))
    return model._packed([jnp.asarray(each) for each in outputs])


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _outputs(model: Model, names: tuple[str, ...], noise: jax.Array, values: jax.Array) -> Any:
    def call(outputs: list[Array], noise: Array, values: Array) -> None:
        model._forward(noise, _named(names, values), outputs)

    results = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in model._shapes]
    return _call_back(call, results, noise, values)


def _forward(model: Model, names: tuple[str, ...], noise: jax.Array, values: jax.Array) -> Any:
    return _outputs(model, names, noise, values), (noise, values)


def _backward(model: Model, names: tuple[str, ...], inputs: Any, cotangents: Any) -> Any:
    def call(outputs: list[Array], noise: Array, values: Array, *cotangents: Array) -> None:
        by = model._backward(noise, _named(names, values), cotangents, outputs[0], not names)
        _fill(outputs[1], [by[name] for name in names] or 0)

    results = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in inputs]
    return tuple(_call_back(call, results, *inputs, *cotangents))


_outputs.defvjp(_forward, _backward)


def _fill(output: Array, values: Any) -> None:
    if isinstance(output, np.ndarray):
        output[...] = values
    else:
        _core.copy(_arrays.view(output), np.full(output.shape, values, output.dtype))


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


def _call_back(function: Callable[..., None], results: list[Any], *arrays: Any) -> Any:
    """Calls function(outputs, *inputs) with XLA's own buffers, on their device."""

    def call(context: Any, output_buffers: list[Any], *buffers: Any) -> None:
        if _arrays.is_on_gpu(buffers[0]):
            _core.wait_for_stream(context.stream)
        inputs = [_arrays.dense(each, "an array of JAX's") for each in buffers]
        outputs = [_arrays.shared(each) for each in output_buffers]
        try:
            function(outputs, *inputs)
        except InputError:  # A sampler rejects a NaN, and goes on.
            for output in outputs:
                _fill(output, np.nan)

    return _varying(buffer_callback(call, results, vmap_method="sequential")(*arrays), like=arrays)
