"""Initial conditions, recovered from a final density by gradient descent. --quick makes it tiny."""

import sys

import numpy as np

import gpusim

side, iterations = (16, 60) if "--quick" in sys.argv else (64, 150)
size = 8.0 * side  # Mpc/h
model = gpusim.Model(
    {
        "generate": {"per_side": side, "seed": 1},
        "box": {"size": size},
        "cosmology": {"omega_m": 0.3, "sigma8": 0.8},
        "gravity": {"assignment": "tsc"},
        "time": {"start": 0.05, "steps": 4},
    }
)
truth = gpusim.to_numpy(model.noise())
observed = gpusim.to_numpy(model(truth))

# The loss is a Gaussian likelihood and the noise's own prior. The steps are Adam's.
variance = 0.05**2 * (1 + observed)
noise, momentum, scale = np.zeros((3, *model.noise_shape))
for iteration in range(1, iterations + 1):
    residual = gpusim.to_numpy(model(noise)) - observed
    by_noise = model.vjp(noise, residual / variance, noise_only=True)["noise"]
    gradient = gpusim.to_numpy(by_noise) + noise
    momentum += 0.1 * (gradient - momentum)
    scale += 0.01 * (gradient**2 - scale)
    noise -= 0.1 * momentum / (1 - 0.9**iteration) / np.sqrt(scale / (1 - 0.99**iteration))
    if iteration % 10 == 0:
        print(f"iteration {iteration:3}: the rms residual is {residual.std():.4f}")

along = 2 * np.pi * np.fft.fftfreq(side, size / side)
k = np.linalg.norm(np.meshgrid(along, along, along), axis=0)
found, true = (np.fft.fftn(field)[(k > 0) & (k < 0.15)] for field in (noise, truth))
correlation = np.vdot(found, true).real / np.linalg.norm(found) / np.linalg.norm(true)
print(f"Correlation with the true field on linear scales: {correlation:.4f} (k < 0.15 h/Mpc)")
