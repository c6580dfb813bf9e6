"""A model as a function that PyTorch's autograd can differentiate."""

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from ._model import Model


def wrap(model: Model) -> Callable[..., torch.Tensor]:
    """Returns f(noise, **parameters), whose result is float32 and on the noise's device.

    Gradients are by the noise, and by the parameters that are given as tensors, such as
    `sigma8=torch.tensor(0.9, requires_grad=True)`. There is no second derivative.
    """

    def wrapped(noise: Any, **parameters: Any) -> torch.Tensor:
        values = [
            v if torch.is_tensor(v) else torch.tensor(v, dtype=torch.float64)
            for v in parameters.values()
        ]
        density: torch.Tensor = _Density.apply(
            model, tuple(parameters), torch.as_tensor(noise), *values
        )
        return density

    return wrapped


class _Density(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, model: Model, names: tuple[str, ...], noise: torch.Tensor, *values: Any
    ) -> torch.Tensor:
        context.model, context.names = model, names
        context.save_for_backward(noise, *values)
        density = model(noise, **dict(zip(names, values, strict=True)))
        return torch.from_dlpack(density).to(noise.device)

    @staticmethod
    @once_differentiable
    def backward(context: Any, cotangent: torch.Tensor) -> Any:
        noise, *values = context.saved_tensors
        parameters = dict(zip(context.names, values, strict=True))
        noise_only = not any(context.needs_input_grad[3:])
        by = context.model.vjp(noise, cotangent, noise_only=noise_only, **parameters)
        by_values = [
            None if noise_only else v.new_tensor(by[name]) for name, v in parameters.items()
        ]
        return None, None, torch.from_dlpack(by["noise"]).to(noise), *by_values
