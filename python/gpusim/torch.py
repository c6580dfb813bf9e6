"""A model as a function that PyTorch's autograd can differentiate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from ._model import Model


def wrap(model: Model) -> Callable[..., torch.Tensor]:
    """Returns f(noise, **parameters), whose result is float32 and on the noise's device.

    Gradients are by the noise, and by the parameters that are given as tensors, such as
    `sigma8=torch.tensor(0.9, requires_grad=True)`. `torch.vmap` and the reverse mode of
    `torch.func` work. Forward mode and second derivatives raise.
    """
    return partial(_density, model)


def _density(model: Model, /, noise: Any, **parameters: Any) -> torch.Tensor:
    values = [
        v if torch.is_tensor(v) else torch.tensor(v, dtype=torch.float64)
        for v in parameters.values()
    ]
    return _Density.apply(_Call(model, tuple(parameters)), torch.as_tensor(noise), *values)[0]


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


class _Density(_Operation):
    @staticmethod
    def run(call: _Call, noise: torch.Tensor, *values: torch.Tensor) -> Any:
        return (torch.from_dlpack(call.model(noise, **call.named(values))).to(noise.device),)

    @staticmethod
    def backward(context: Any, cotangent: torch.Tensor) -> Any:
        call = replace(context.call, noise_only=not any(context.needs_input_grad[2:]))
        gradients = _Gradient.apply(call, cotangent, *context.saved_tensors)
        return None, *gradients, *[None] * (len(call.names) if call.noise_only else 0)


class _Gradient(_Operation):
    """A node of the graph. As a constant, its own derivatives would come back as zero."""

    @staticmethod
    def run(call: _Call, cotangent: torch.Tensor, noise: torch.Tensor, *values: Any) -> Any:
        parameters = call.named(values)
        by = call.model.vjp(noise, cotangent, noise_only=call.noise_only, **parameters)
        by_values = [v.new_tensor(by[name]) for name, v in parameters.items() if name in by]
        return torch.from_dlpack(by["noise"]).to(noise), *by_values

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor) -> Any:
        raise NotImplementedError("a gpusim model has no derivative of its gradient")
