#include "io/input/noise_cube.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "io/hdf5/file.hpp"
#include "io/input/fault.hpp"
#include "io/input/numpy/npy_header.hpp"
#include "io/input/numpy/zip_archive.hpp"
#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/hdf5_storage.hpp"
#include "io/input/storage/raw_file.hpp"

namespace gpusim {
namespace {

/// The datasets of three dimensions, down to `depth` groups below.
void find_cubes(const hdf5::Group& group, int depth, std::vector<std::string>& paths) {
  for (const std::string& name : group.link_names()) {
    const hdf5::LinkKind kind = group.kind_of(name);
    if (kind == hdf5::LinkKind::dataset && group.open_dataset(name).shape().size() == 3)
      paths.push_back(group.path_of(name));
    if (kind == hdf5::LinkKind::group && depth > 0)
      find_cubes(group.open_group(name), depth - 1, paths);
  }
}

const std::string& only_cube(const std::vector<std::string>& cubes, const std::string& where) {
  if (cubes.empty()) refuse("{}: no array in it has the shape of a cube", where);
  if (cubes.size() > 1)
    refuse("{}: it has several cubes, {}; call one noise", where, fmt::join(cubes, ", "));
  return cubes.front();
}

hdf5::Dataset noise_dataset(const hdf5::Group& root, const std::string& where) {
  if (root.kind_of("noise") == hdf5::LinkKind::dataset) return root.open_dataset("noise");
  std::vector<std::string> cubes;
  find_cubes(root, 2, cubes);
  return root.open_dataset(only_cube(cubes, where));
}

ZipMember noise_member(const std::filesystem::path& file, const std::string& where) {
  const std::vector<ZipMember> members = list_zip_members(file);
  std::vector<std::string> cubes;
  for (const ZipMember& member : members) {
    if (member.name == "noise.npy") return member;
    if (member.name.ends_with(".npy") &&
        read_npy_header(member.peek, member.size, where).shape.size() == 3)
      cubes.push_back(member.name);
  }
  return *std::ranges::find(members, only_cube(cubes, where), &ZipMember::name);
}

}  // namespace

NoiseCube::NoiseCube(const GenerateConfig& keys) {
  if (const std::span<const float> array = keys.noise_array; !array.empty()) {
    where_ = "noise";
    const std::uint64_t side = std::llround(std::cbrt(static_cast<double>(array.size())));
    if (side * side * side != array.size()) refuse("noise: {} values are no cube", array.size());
    set_shape({side, side, side});
    read_plane_ = [array, size = side * side](std::int64_t plane, float* values) {
      std::ranges::copy(array.subspan(plane * size, size), values);
    };
    return;
  }
  const std::filesystem::path& file = keys.noise.value();
  where_ = "generate.noise: " + file.string();
  files_ = {file};
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(file, unreadable))
    refuse("{}: there is no such file", where_);
  try {
    hdf5::File::has_signature(file) ? open_hdf5(file) : open_numpy(file);
  } catch (const hdf5::Error& fault) {
    refuse("generate.noise: {}", fault.what());
  }
}

void NoiseCube::set_shape(const std::vector<std::uint64_t>& shape) {
  if (shape.size() != 3 || shape[0] != shape[1] || shape[0] != shape[2] || shape[0] < 2 ||
      shape[0] > 4096) {
    refuse("{}: its shape is ({}), and must be a cube's, of 2 to 4096 a side", where_,
           fmt::join(shape, ", "));
  }
  side_ = static_cast<int>(shape[0]);
}

void NoiseCube::open_numpy(const std::filesystem::path& file) {
  const RawFile raw(file);
  std::string start(std::min<std::uint64_t>(raw.size(), 6), '\0');
  raw.read(0, start.size(), start.data());
  RawLocation location{file};
  NpyHeader header;
  if (start.starts_with("PK")) {
    const ZipMember member = noise_member(file, where_);
    header = read_npy_header(member.peek, member.size, where_);
    location.read = member.read;
  } else if (start == "\x93NUMPY") {
    header = read_npy_header(std::bind_front(&RawFile::read, &raw), raw.size(), where_);
  } else {
    refuse("{}: it is not .npy, .npz or HDF5", where_);
  }
  if (header.members.size() != 1 || !header.members[0].name.empty() || !header.members[0].type)
    refuse("{}: its values are not real numbers of 1 to 8 bytes", where_);
  set_shape(header.shape);
  is_x_fastest_ = header.fortran_order;
  location.offset = header.data_offset;
  location.row_bytes = header.element_bytes;
  location.swap_bytes = header.members[0].swap_bytes;
  const std::int64_t size = std::int64_t{side_} * side_;
  const NumberArray array{where_, size * side_, 1, *header.members[0].type, location};
  read_plane_ = [array, size](std::int64_t plane, float* values) {
    open_raw_reader(array)->read(plane * size, size, values);
  };
}

void NoiseCube::open_hdf5(const std::filesystem::path& file) {
  const auto dataset =
      std::make_shared<const hdf5::Dataset>(noise_dataset(hdf5::File::open(file), where_));
  where_ = "generate.noise: " + dataset->where();
  const hdf5::Shape shape = dataset->shape();
  set_shape({shape.begin(), shape.end()});
  if (const H5T_class_t kind = H5Tget_class(dataset->type().id());
      kind != H5T_FLOAT && kind != H5T_INTEGER)
    refuse("{}: its values are not real numbers", where_);
  is_x_fastest_ = dataset->has_attribute("MATLAB_class");  // MATLAB reverses the axes.
  std::ranges::copy(check_and_list_sources(*dataset), std::back_inserter(files_));
  // Whole chunks are kept, so that each is decompressed once.
  const hdf5::Shape chunk = dataset->chunk_shape();
  const std::int64_t depth = chunk.empty() ? 1 : static_cast<std::int64_t>(chunk[0]);
  read_plane_ = [dataset, depth, side = std::int64_t{side_}, held = Interval{},
                 slab = std::vector<float>()](std::int64_t plane, float* values) mutable {
    if (plane < held.first || plane >= held.end()) {
      held = Interval{plane / depth * depth, depth}.within({0, side});
      slab.resize(held.count * side * side);
      dataset->read_rows(held.first, held.count, slab.data());
    }
    std::copy_n(&slab[(plane - held.first) * side * side], side * side, values);
  };
}

std::vector<float> NoiseCube::read(const Interval& planes, int pitch) const try {
  const std::int64_t side = side_;
  std::vector<float> values(planes.count * side * pitch), plane(side * side);
  const Interval stored = is_x_fastest_ ? Interval{0, side} : planes;
  for (std::int64_t slowest = stored.first; slowest < stored.end(); ++slowest) {
    read_plane_(slowest, plane.data());
    for (std::int64_t y = 0; y < side; ++y) {
      const float* row = &plane[y * side];
      if (!is_x_fastest_) {
        std::copy_n(row, side, &values[((slowest - planes.first) * side + y) * pitch]);
        continue;
      }
      for (std::int64_t x = 0; x < planes.count; ++x)
        values[(x * side + y) * pitch + slowest] = row[planes.first + x];
    }
  }
  return values;
} catch (const hdf5::Error& fault) {
  refuse("generate.noise: {}", fault.what());
}

}  // namespace gpusim
