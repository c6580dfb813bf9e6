#include "io/input/particle_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "io/hdf5/file.hpp"
#include "io/input/fault.hpp"
#include "io/input/gadget/binary_piece.hpp"
#include "io/input/gadget/hdf5_piece.hpp"
#include "io/input/gadget/piece_set.hpp"
#include "io/input/own_snapshot.hpp"
#include "io/input/plain/plain_arrays.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

/// GADGET's users name a set of files by its stem; gpusim's, as one rank would have named it.
fs::path existing_file(const fs::path& name) {
  std::error_code error;
  if (fs::is_directory(name, error)) refuse("{}: input.file is a folder", name.string());
  if (fs::exists(name, error)) return name;
  const fs::path numbered = fs::path(name).replace_extension(".0" + name.extension().string());
  for (const std::string& piece :
       {name.string() + ".0.hdf5", name.string() + ".0", numbered.string()}) {
    if (fs::is_regular_file(piece, error)) return piece;
  }
  refuse("{}: no such file (input.file)", name.string());
}

void check_readable(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(file, error)) refuse("{}: not a regular file", file.string());
  if (!std::ifstream(file)) {
    refuse("{}: cannot open the file: {}", file.string(), std::generic_category().message(errno));
  }
  if (fs::file_size(file, error) == 0) refuse("{}: the file is empty", file.string());
}

hdf5::File open_hdf5(const fs::path& file) {
  try {
    return hdf5::File::open(file);
  } catch (const hdf5::Error& error) {
    refuse("{} (it is damaged, incomplete or still being written)", error.what());
  }
}

/// One of gpusim's snapshots in the arrays format, or a set of them.
ParticleFile open_own_arrays(const fs::path& name, const InputConfig& input, Remarks& remarks) {
  std::map<fs::path, std::vector<TypeRange>> types_of;
  ParticleFile set = join_pieces(name, remarks, [&](const fs::path& path) {
    const hdf5::File file = open_hdf5(path);
    Piece piece = read_own_piece(file);
    if (holds_no_particles(file)) return piece;
    const ParticleFile arrays = open_plain_arrays(file, input, remarks);
    piece.blocks = arrays.blocks;
    types_of[path] = read_own_types(file, arrays.count);
    return piece;
  });
  set.types.clear();
  for (const fs::path& path : set.pieces) {
    for (const TypeRange& range : types_of[path]) {
      if (set.types.empty() || set.types.back().type < range.type)
        set.types.push_back({range.type});
      if (set.types.back().type != range.type) refuse("{}: the types must ascend", path.string());
      set.types.back().count += range.count;
    }
  }
  return set;
}

ParticleFile open_hdf5_particles(const fs::path& name, const InputConfig& input, Remarks& remarks) {
  const hdf5::File file = open_hdf5(name);
  const std::optional<FileFacts> own_facts = read_own_facts(file);
  ParticleFile particles;
  if (is_gadget_hdf5(file, input)) {
    particles = join_pieces(name, remarks, [&](const fs::path& piece) {
      return read_hdf5_piece(open_hdf5(piece), input, remarks);
    });
  } else if (own_facts) {
    particles = open_own_arrays(name, input, remarks);
  } else {
    particles = open_plain_arrays(file, input, remarks);
  }
  if (own_facts) particles.facts = *own_facts;
  return particles;
}

ParticleFile open_binary_particles(const fs::path& name, const InputConfig& input,
                                   Remarks& remarks) {
  if (input.group || !input.position.empty() || !input.velocity.empty() || input.mass || input.id) {
    refuse(
        "{}: a GADGET binary file has no groups or datasets for input.group, input.position, "
        "input.velocity, input.mass or input.id to name",
        name.string());
  }
  return join_pieces(name, remarks,
                     [&](const fs::path& piece) { return read_binary_piece(piece, remarks); });
}

}  // namespace

void check_particle_count(double count, const std::string& where) {
  if (count == 0) refuse("{}: there are no particles", where);
  if (count > static_cast<double>(max_particles)) {
    refuse("{}: {:.0f} particles are too many: the limit is {} (2^37)", where, count,
           max_particles);
  }
}

void check_lengths(const ParticleBlock& block) {
  std::vector<NumberArray> arrays = block.position;
  arrays.insert(arrays.end(), block.velocity.begin(), block.velocity.end());
  if (block.mass) arrays.push_back(*block.mass);
  if (block.id) arrays.push_back(*block.id);
  for (const NumberArray& array : arrays) {
    if (array.rows == block.count) continue;
    const std::string& first = arrays.front().where;
    refuse("{}: the lengths differ: it has {} rows and {} has {}", array.where, array.rows,
           first.substr(first.rfind(": ") + 2), block.count);
  }
}

ParticleFile open_particle_file(const InputConfig& input, Remarks& remarks) {
  const fs::path name = existing_file(input.file);
  check_readable(name);
  try {
    if (hdf5::File::has_signature(name)) return open_hdf5_particles(name, input, remarks);
  } catch (const hdf5::Error& error) {
    throw InputError(error.what());
  }
  if (is_gadget_binary(name)) return open_binary_particles(name, input, remarks);
  refuse("{}: not an HDF5 file, nor a GADGET binary file with the usual 256-byte header",
         name.string());
}

}  // namespace gpusim
