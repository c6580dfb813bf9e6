#include "io/output/noise_file.hpp"

#include <bit>
#include <fstream>
#include <stdexcept>

#include <fmt/format.h>

#include "io/hdf5/file.hpp"
#include "io/output/atomic_file.hpp"

namespace gpusim {
namespace {

void write_npy_cube(const std::filesystem::path& file, const std::vector<float>& values, int side) {
  constexpr std::string_view kStart{"\x93NUMPY\1\0\x76\0", 10};  // Version 1.0; 118 bytes follow.
  const std::string fields =
      fmt::format("{{'descr': '{1}f4', 'fortran_order': False, 'shape': ({0}, {0}, {0})}}", side,
                  std::endian::native == std::endian::little ? '<' : '>');
  std::ofstream stream(file, std::ios::binary);
  stream << kStart << fmt::format("{:117}\n", fields);
  stream.write(reinterpret_cast<const char*>(values.data()),
               static_cast<std::streamsize>(values.size() * sizeof(float)));
  stream.close();
  if (!stream) throw std::runtime_error(file.string() + ": cannot write");
}

}  // namespace

void write_noise(const std::filesystem::path& file, const std::vector<float>& values, int side) {
  const PartialFile partial(file);
  if (file.extension() == ".npy") {
    write_npy_cube(partial.path(), values, side);
  } else {
    hdf5::File root = hdf5::File::create(partial.path());
    root.create_dataset<float>("noise", hdf5::Shape(3, side)).write_rows(0, side, values.data());
    root.close();
  }
  partial.commit();
}

}  // namespace gpusim
