#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "layouts/interval.hpp"

namespace gpusim {

/// The values of generate.noise, by x, y and z: a NumPy array, a dataset or a caller's array.
class NoiseCube {
 public:
  /// Reads only the shape. Throws InputError unless that is a cube of numbers.
  explicit NoiseCube(const GenerateConfig& keys);

  [[nodiscard]] int side() const { return side_; }
  /// To begin a message.
  [[nodiscard]] const std::string& where() const { return where_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

  /// Planes of constant x, with z fastest, in rows that start `pitch` values apart.
  [[nodiscard]] std::vector<float> read(const Interval& planes, int pitch) const;

 private:
  void open_numpy(const std::filesystem::path& file);
  void open_hdf5(const std::filesystem::path& file);
  void set_shape(const std::vector<std::uint64_t>& shape);

  int side_ = 0;
  std::string where_;
  std::vector<std::filesystem::path> files_;
  std::function<void(std::int64_t plane, float* values)> read_plane_;  ///< As it is stored.
  bool is_x_fastest_ = false;
};

}  // namespace gpusim
