#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/group.hpp"
#include "io/input/gadget/piece_set.hpp"

// How each format is recognised and opened. open_particle_file() chooses among them.

namespace gpusim {

/// What the group /gpusim records, if there is one. It overrules the rest of the file, whose
/// units may be nominal for the sake of other readers.
std::optional<FileFacts> read_own_facts(const hdf5::Group& root);

/// Its place in a set of files in the arrays format, without its blocks.
Piece read_own_piece(const hdf5::Group& root);

/// A file of such a set may hold none.
bool holds_no_particles(const hdf5::Group& root);

/// Whether a file is laid out as GADGET's are, and input.group points nowhere else.
bool is_gadget_hdf5(const hdf5::Group& root, const InputConfig& input);

/// Reads such a file's header and checks it against the datasets. input.group may choose one type.
Piece read_hdf5_piece(const hdf5::Group& root, const InputConfig& input, Remarks& remarks);

/// Whether a file begins as GADGET's binary format 1 or 2 does, in either byte order.
bool is_gadget_binary(const std::filesystem::path& file);

/// Reads such a file's header, and finds its blocks of positions, velocities, ids and masses.
Piece read_binary_piece(const std::filesystem::path& file, Remarks& remarks);

/// Finds particles in an HDF5 file that follows no simulation code's layout, H5Part included.
ParticleFile open_plain_arrays(const hdf5::Group& root, const InputConfig& input, Remarks& remarks);

/// One array of numpy.save: a structured one, or a table without titles.
ParticleFile open_npy(const std::filesystem::path& file, const InputConfig& input,
                      Remarks& remarks);

/// The named arrays of numpy.savez or savez_compressed. input.group chooses one that is a table.
ParticleFile open_npz(const std::filesystem::path& file, const InputConfig& input,
                      Remarks& remarks);

/// Whether a file that begins with these bytes has Tipsy's header, in either byte order.
bool is_tipsy(std::string_view start);

/// Gas, dark matter and stars become the types 0, 1 and 4.
ParticleFile open_tipsy(const std::filesystem::path& file, const InputConfig& input,
                        Remarks& remarks);

/// Reads a whole text or CSV table, with a particle in each row, into memory.
ParticleFile open_text_particles(const std::filesystem::path& file, const InputConfig& input,
                                 Remarks& remarks);

/// For a format that is known but not read, by a file's first bytes: its name, and what to do.
std::optional<std::string> name_foreign_format(std::string_view start);

/// Likewise for the formats that are text, and might pass for a table.
std::optional<std::string> name_foreign_text(std::string_view start);

/// Likewise for the formats that are folders.
std::optional<std::string> name_foreign_folder(const std::filesystem::path& folder);

}  // namespace gpusim
