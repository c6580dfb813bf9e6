#pragma once

#include "kernels/initial/stored_noise.cuh"

namespace gpusim::lpt {

/// Two of the divergence, and the three components of the curl.
inline constexpr int kThirdSources = 5;

struct ThirdOrderMeshes {
  Device& device;
  const Fft3d& fft;
  DensityModes density;
  const Complex* noise;  ///< Null for the seed's.
  float* field;
  const Complex* second_source;  ///< Transformed.
  float* sources;                ///< Scratch for kThirdSources meshes.
};

/// Sets the positions and velocities, to third order.
void generate_third_order(const ThirdOrderMeshes& meshes, const LptSpec& spec,
                          ParticleStore& particles);

}  // namespace gpusim::lpt
