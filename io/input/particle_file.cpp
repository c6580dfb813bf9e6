#include "io/input/particle_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "io/hdf5/file.hpp"
#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/gadget/piece_set.hpp"
#include "io/input/old_reading.hpp"
#include "io/input/storage/raw_file.hpp"
#include "io/input/units/convert_units.hpp"
#include "io/text/line_reader.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

/// GADGET's users name a set of files by its stem; gpusim's, as one rank would have named it.
fs::path existing_file(const fs::path& name) {
  std::error_code error;
  if (fs::is_directory(name, error)) {
    const std::optional<std::string> format = name_foreign_folder(name);
    refuse("{}: input.file is a folder{}", name.string(), format ? ": " + *format : "");
  }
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

void for_each_array(ParticleBlock& block, const std::function<void(NumberArray&)>& visit) {
  for (NumberArray& array : block.position) visit(array);
  for (NumberArray& array : block.velocity) visit(array);
  if (block.mass) visit(*block.mass);
  if (block.id) visit(*block.id);
}

/// One of gpusim's snapshots in the arrays format, or a set of them.
ParticleFile open_own_arrays(const fs::path& name, InputConfig input, Remarks& remarks) {
  input.read_types = true;
  std::map<fs::path, std::vector<TypeRange>> types_of;
  ParticleFile set = join_pieces(name, remarks, [&](const fs::path& path) {
    const hdf5::File file = open_hdf5(path);
    Piece piece = read_own_piece(file);
    if (holds_no_particles(file)) return piece;
    const ParticleFile arrays = open_plain_arrays(file, input, remarks);
    piece.blocks = arrays.blocks;
    if (!arrays.facts.unread_types.empty()) throw InputError(arrays.facts.unread_types);
    types_of[path] = arrays.types;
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
    particles.facts.ids_may_have_flags = true;
  } else if (own_facts) {
    particles = open_own_arrays(name, input, remarks);
  } else {
    particles = open_plain_arrays(file, input, remarks);
    infer_conventions(particles);
  }
  if (own_facts) particles.facts = *own_facts;
  for (ParticleBlock& block : particles.blocks) {
    for_each_array(block, [&](NumberArray& array) {
      if (own_facts) array.unit.reset();  // They may be nominal.
      particles.linked_files.insert(array.linked_files.begin(), array.linked_files.end());
    });
  }
  return particles;
}

/// Applies "none" to a format whose fields have no names.
ParticleFile without_unread_fields(ParticleFile file, const InputConfig& input) {
  const bool drops_velocity = input.velocity == std::vector{std::string(unread)};
  if (!input.position.empty() || (!input.velocity.empty() && !drops_velocity) ||
      input.mass.value_or(std::string(unread)) != unread ||
      input.id.value_or(std::string(unread)) != unread) {
    refuse(
        "{}: a GADGET binary or Tipsy file has no datasets for input.position, input.velocity, "
        "input.mass or input.id to name",
        file.pieces.front().string());
  }
  for (ParticleBlock& block : file.blocks) {
    if (drops_velocity) block.velocity.clear();
    if (input.mass) block.mass.reset();
    if (input.mass) block.common_mass.reset();
    if (input.id) block.id.reset();
  }
  return file;
}

std::string first_bytes(const fs::path& name) {
  const RawFile file(name);
  std::string start(std::min<std::uint64_t>(file.size(), 1 << 16), '\0');
  file.read(0, start.size(), start.data());
  return start;
}

ParticleFile open_columns(const fs::path& name, std::string_view start, const InputConfig& input,
                          Remarks& remarks) {
  if (start.starts_with("PK\3\4")) return open_npz(name, input, remarks);
  if (start.starts_with("\x93NUMPY")) return open_npy(name, input, remarks);
  const std::string_view top = start.substr(0, 4096);
  if (const auto format = name_foreign_format(top)) refuse("{}: {}", name.string(), *format);
  if (!looks_like_text(top)) {
    refuse("{}: not an HDF5 file, nor a GADGET binary, Tipsy, NumPy or text file", name.string());
  }
  // Such as the error page that a failed download leaves.
  if (is_one_of(plain_name(name.extension().string()), {"h5", "hdf5"})) {
    refuse("{}: not an HDF5 file, but text; to have it read as a table, name it .txt or .csv",
           name.string());
  }
  const std::optional<std::string> format = name_foreign_text(start);
  if (format) remarks.doubt("{}: {}", name.string(), *format);
  try {
    return open_text_particles(name, input, remarks);
  } catch (const InputError&) {
    if (format) refuse("{}: {}", name.string(), *format);
    throw;
  }
}

ParticleFile open_by_contents(const InputConfig& input, Remarks& remarks) {
  const fs::path name = existing_file(input.file);
  check_readable(name);
  try {
    if (hdf5::File::has_signature(name)) return open_hdf5_particles(name, input, remarks);
  } catch (const hdf5::Error& error) {
    throw InputError(error.what());
  }
  const std::string start = first_bytes(name);
  if (input.group && !start.starts_with("PK\3\4")) {
    refuse("{}: not an HDF5 file, so it has no groups for input.group to name", name.string());
  }
  if (is_gadget_binary(name)) {
    const auto read_piece = [&](const fs::path& piece) {
      return read_binary_piece(piece, remarks);
    };
    return without_unread_fields(join_pieces(name, remarks, read_piece), input);
  }
  if (is_tipsy(start)) return without_unread_fields(open_tipsy(name, input, remarks), input);
  ParticleFile particles = open_columns(name, start, input, remarks);
  infer_conventions(particles);
  return particles;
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
  ParticleFile file = open_by_contents(input, remarks);
  if (!input.old_reading) return file;
  for (ParticleBlock& block : file.blocks) {
    for_each_array(block, [&](NumberArray& array) {
      legacy::read_unit_as_before(array, input.file.string(), remarks);
    });
  }
  return file;
}

}  // namespace gpusim
