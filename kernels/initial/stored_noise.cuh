#pragma once

#include "kernels/initial/lpt_passes.cuh"

namespace gpusim::lpt {

/// The first-order density, from modes of unit variance in the place of the seed's.
struct StoredModes : DensityModes {
  const Complex* modes;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const { return modes[index]; }
  [[nodiscard]] GPUSIM_HD Complex at(const Int3& /*n*/, int squared, Complex loaded) const {
    return {amplitudes[squared] * loaded.re, amplitudes[squared] * loaded.im};
  }
};

/// Calls use(the density): that of the `stored` modes, or the seed's if there are none.
template <class Use>
void with_density(const DensityModes& drawn, const Complex* stored, Use use) {
  stored != nullptr ? use(StoredModes{drawn, stored}) : use(drawn);
}

/// Fills a mesh with such modes. With f_nl they are the Gaussian ones plus f_nl phi^2, divided by
/// the amplitude of phi.
struct StoredNoise {
  Device& device;
  const Fft3d& fft;
  DensityModes drawn;  ///< The seed's.
  const NoiseSpec& spec;
  float* field;  ///< Scratch.
  Complex* modes;

  void fill() const {
    fill_gaussian();
    if (spec.f_nl == 0) return;
    find_potential();
    square_potential();
    add_square();
  }

  void fill_gaussian() const;
  void find_potential() const;    ///< Leaves phi in `field`.
  void square_potential() const;  ///< In place.
  void add_square() const;        ///< That which `field` holds.
};

}  // namespace gpusim::lpt
