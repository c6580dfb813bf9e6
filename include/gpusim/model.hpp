#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "gpusim/results.hpp"
#include "io/error.hpp"

namespace gpusim::api {

/// Values by the name of a key of [cosmology].
using Parameters = std::map<std::string, double>;

enum class ModelOutputs { density, particles };

/// Each has x, y and z of each particle at each of Model::times(), and may be null. Particle
/// (i n + j) n + k started at the lattice site (i, j, k) + 1/2, where n is per_side().
template <class T>
struct ModelParticles {
  T* displacement = nullptr;  ///< From that site, comoving, and not wrapped into the box.
  T* velocity = nullptr;      ///< Peculiar: a dx/dt.
};

struct ModelOptions {
  std::vector<std::string> overrides{};
  std::ostream* log = nullptr;
  std::function<void()> between_steps{};         ///< It may throw, to abandon a call.
  ModelOutputs outputs = ModelOutputs::density;  ///< The calls for the other kind throw InputError.
};

struct Gradient {
  Parameters parameters{};
  double reversal_error = 0;  ///< How far running backwards ended from the start: rms, in cells.
};

/// A generated, comoving pm run as a function of its white noise and its cosmology, with that
/// function's adjoint: see docs/gradients.md. Arrays are in memory(), and cubes have z fastest.
class Model {
 public:
  static Model from_file(const std::filesystem::path& config, const ModelOptions& options = {});
  static Model from_toml(std::string_view config, const ModelOptions& options = {});

  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  [[nodiscard]] int per_side() const;  ///< Of the noise.
  [[nodiscard]] int mesh() const;      ///< Of the density.
  [[nodiscard]] Memory memory() const;

  /// The scale factors of the outputs: for particles, output.times in order; and time.end.
  [[nodiscard]] std::vector<double> times() const;

  /// The config's values of those that can be changed and differentiated by.
  [[nodiscard]] Parameters parameters() const;

  /// The noise of generate.seed, from which a Simulation of the config starts.
  void draw_noise(float* noise);

  /// The density contrast at time.end.
  void density(const float* noise, float* contrast, const Parameters& changes = {});

  /// The derivatives of the sum of cotangent times contrast. After density() of the same noise and
  /// parameters, it does not run forwards again.
  Gradient vjp(const float* noise, const float* cotangent, float* by_noise,
               const Parameters& changes = {}, bool with_parameters = true);

  /// The same two for particles. A null cotangent is zero.
  void particles(const float* noise, const ModelParticles<float>& seen,
                 const Parameters& changes = {});
  Gradient vjp(const float* noise, const ModelParticles<const float>& cotangents, float* by_noise,
               const Parameters& changes = {}, bool with_parameters = true);

  /// The stages of all calls so far, and the peak.
  [[nodiscard]] Timings timings();

  /// Those since the last call.
  [[nodiscard]] std::vector<std::string> take_warnings();

  /// As TOML, with every default filled in.
  [[nodiscard]] std::string config() const;

  /// From which from_toml() makes this model again: config(), but a flat universe is left flat.
  [[nodiscard]] std::string recipe() const;

 private:
  class State;
  explicit Model(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace gpusim::api
