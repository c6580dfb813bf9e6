#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <zlib.h>

#include "io/input/label_reader.hpp"
#include "io/input/units/convert_units.hpp"
#include "io/input/vector_reader.hpp"
#include "tests/io/input/binary_fixture.hpp"

// Small particle files for fuzzing to start from.

namespace gpusim::test {

inline std::string little(std::uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

inline std::string npy(const std::string& descr, const std::string& shape, int bytes) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
  return "\x93NUMPY" + little(1, 2) + little(header.size(), 2) + header +
         std::string(bytes, '\x3C');
}

inline std::string raw_deflate(const std::string& bytes) {
  std::string packed(compressBound(bytes.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return packed.substr(2, size - 6);
}

/// The members' sizes are given as ZIP64 gives them.
inline std::string npz(const std::map<std::string, std::string>& members, bool deflated) {
  std::string locals;
  std::string entries;
  for (const auto& [name, member] : members) {
    const std::string data = deflated ? raw_deflate(member) : member;
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(member.data()), member.size());
    const std::string facts = little(45, 4) + little(deflated ? 8 : 0, 6) + little(checksum, 4) +
                              little(data.size(), 4) + little(~0U, 4) + little(name.size(), 2);
    entries += fmt::format("PK\1\2{}{}{}{}{}", little(45, 2), facts,
                           little(12, 8) + little(0, 4) + little(locals.size(), 4), name,
                           little(0x80001, 4) + little(member.size(), 8));
    locals += fmt::format("PK\3\4{}{}{}{}", facts, little(0, 2), name, data);
  }
  return locals + entries + "PK\5\6" + little(0, 4) + little(0x10001 * members.size(), 4) +
         little(entries.size(), 4) + little(locals.size(), 6);
}

/// By format.
inline std::multimap<std::string, std::string> sound_files() {
  using namespace std::string_literals;
  const std::string vectors = npy("'<f4'", "(3, 4)", 48);
  std::string untitled = "9\n";
  for (int row = 1; row <= 9; ++row) untitled += fmt::format("{0} 0.5 {0}.5 2 3 -1 -{0} -3\n", row);
  const std::string tipsy =
      little(0, 8) + little(3, 4) + little(3, 4) + little(1, 4) + little(1, 4) + little(1, 8);
  return {
      {"text",
       "A title\n# G = 2\nid,x [kpc],y (1e3 pc),z_kpc,m/Msun\n1,1.5,2,3,4\r\n2,\"-1\",2D0,3e1,4\n"},
      {"text", "x;y;z;vx;vy;vz\nh^{-1} Mpc;Mpc/h;Mpc h-1;km.s**-1;(10+3m)/s;km/s\n1,5;2;3;4;5;6\n"},
      {"text", "\xFF\xFEx\0\t\0y\0\t\0z\0\n\0001\0\t\0002\0\t\0003\0"s},
      {"text",
       "name\t\tx\ty\tz\tZ\ttype\n(1) (2) (3) (4) (5) "
       "(6)\n\"a\nb\"\t1\t2\t3\t4\t0\n#2\t1\t2\t3\t4\t1\n"},
      {"text", "1\n3\n0.0\n1.0\n1 2 3\n4 5 6\n"},
      {"text", untitled},
      {"ecsv",
       "# %ECSV\n# datatype:\n# - {name: x, unit: 'pc'}\n# - name: y\n#   unit: au\nx y z\n0 1 2 "
       "3\n"},
      {"ecsv",
       "# %ECSV\n# datatype:\n# - {name: pos, unit: mpc}\n# - {name: vel, unit: km / s}\npos "
       "vel\n[1,2,3] [4,5,6]\n"},
      {"npy", npy("'>f2'", "(4, 6)", 48)},
      {"npy", npy("[('pos', '<f8', (3,)), ('', '|V3'), (('t', 'id'), '|u1'), ('v', [('x', '<i2'), "
                  "('y', '>i4'), ('z', '<f4')])]",
                  "(2,)", 76)},
      {"zip", npz({{"pos.npy", vectors}}, false)},
      {"zip", npz({{"pos.npy", vectors}}, true)},
      {"zip",
       npz({{"w.npy", npy("'<f2'", "(2, 6)", 24)}, {"m.npy", npy("'<f2'", "(2,)", 4)}}, false)},
      {"tipsy", tipsy + std::string(4 * (12 + 9 + 11), '\x3C')},
      {"tipsy", tipsy + std::string(4 * (15 + 12 + 14), '\x3C')},
      {"gadget", BinarySnapshot{}.bytes().substr(0, 264 + 8 + 48)},
      {"gadget", BinarySnapshot{.counts = {1, 2}, .labelled = true, .swapped = true}.bytes()}};
}

/// Reads every value of a small file.
inline void read_whole(const std::filesystem::path& path) {
  InputConfig input;
  input.file = path;
  Remarks remarks;
  ParticleFile file = open_particle_file(input, remarks);
  UnitTarget target;
  target.keys.mass_g = 1;
  convert_units(file, target, remarks);
  if (file.count <= 0 || file.count > 10'000)
    throw std::logic_error("a small file cannot hold that number of particles");
  std::vector<float> values(file.count);
  for (const auto field : {&ParticleBlock::position, &ParticleBlock::velocity}) {
    VectorReader(file, field)
        .read(0, file.count, {}, {values.data(), values.data(), values.data()});
  }
  ParticleLabels labels;
  if (has_masses(file)) read_masses(file, 1, labels);
  read_ids(file, labels);
}

}  // namespace gpusim::test
