"""A model as a function that PyTorch's autograd can differentiate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from . import _arrays
from ._model import Model


def wrap(model: Model) -> Callable[..., Any]:
    """Returns f(noise, **parameters), whose result is float32 and on the noise's device.

    It gives what the model does: the density, or a dict of "displacement" and "velocity".
    Gradients are by the noise, and by the parameters that are given as tensors, such as
    `sigma8=torch.tensor(0.9, requires_grad=True)`. `torch.vmap` and the reverse mode of
    `torch.func` work. Forward mode and second derivatives raise.
    """
    return partial(_outputs, model)


def _outputs(model: Model, /, noise: Any, **parameters: Any) -> Any:
    values = [
        v if torch.is_tensor(v) else torch.tensor(v, dtype=torch.float64)
        for v in parameters.values()
    ]
    call = _Call(model, tuple(parameters))
    return model._packed(_Outputs.apply(call, torch.as_tensor(noise), *values))


def _empty(shape: tuple[int, ...], noise: torch.Tensor) -> torch.Tensor:
    """From PyTorch's pool, which is quicker than the GPU's own allocations."""
    return torch.empty(shape, dtype=torch.float32, device=noise.device)


@dataclass(frozen=True)
class _Call:
    """All that is no tensor."""

    model: Model
    names: tuple[str, ...]
    noise_only: bool = False

    def named(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.names, values, strict=True))


class _Operation(torch.autograd.Function):
    """Its `run` takes a `_Call` and tensors, and returns a tuple of tensors."""

    if hasattr(torch.autograd.Function, "setup_context"):

        @classmethod
        def forward(cls, *inputs: Any) -> Any:
            return cls.run(*inputs)

    else:  # Before PyTorch 2.

        @classmethod
        def forward(cls, *inputs: Any) -> Any:
            cls.setup_context(inputs[0], inputs[1:], None)
            return cls.run(*inputs[1:])

    @staticmethod
    def setup_context(context: Any, inputs: Any, outputs: Any) -> None:
        context.call = inputs[0]
        context.set_materialize_grads(False)
        context.save_for_backward(*inputs[1:])

    @classmethod
    def vmap(cls, info: Any, axes: Any, *inputs: Any) -> Any:
        def member(index: int) -> list[Any]:
            pairs = zip(inputs, axes, strict=True)
            return [each if axis is None else each.select(axis, index) for each, axis in pairs]

        if info.batch_size == 0:
            raise ValueError("a gpusim model cannot be mapped over an empty batch")
        results = [cls.apply(*member(index)) for index in range(info.batch_size)]
        outputs = tuple(torch.stack(each) for each in zip(*results, strict=True))
        return outputs, (0,) * len(outputs)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Any:
        raise NotImplementedError("a gpusim model has no forward mode: use grad, vjp or jacrev")


class _Outputs(_Operation):
    @staticmethod
    def run(call: _Call, noise: torch.Tensor, *values: torch.Tensor) -> Any:
        outputs = tuple(_empty(shape, noise) for shape in call.model._shapes)
        call.model._forward(noise, call.named(values), [_arrays.shared(each) for each in outputs])
        return outputs

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor | None) -> Any:
        if all(each is None for each in cotangents):
            return (None,) * len(context.needs_input_grad)
        call = replace(context.call, noise_only=not any(context.needs_input_grad[2:]))
        gradients = _Gradient.apply(call, *context.saved_tensors, *cotangents)
        return None, *gradients, *[None] * (len(call.names) if call.noise_only else 0)


class _Gradient(_Operation):
    """A node of the graph. As a constant, its own derivatives would come back as zero."""

    @staticmethod
    def run(call: _Call, noise: torch.Tensor, *others: Any) -> Any:
        parameters, cotangents = call.named(others[: len(call.names)]), others[len(call.names) :]
        by_noise = _empty(call.model.noise_shape, noise)
        by = call.model._backward(
            noise, parameters, cotangents, _arrays.shared(by_noise), call.noise_only
        )
        by_values = [v.new_tensor(by[name]) for name, v in parameters.items() if name in by]
        return by_noise.to(noise), *by_values

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor) -> Any:
        raise NotImplementedError("a gpusim model has no derivative of its gradient")
