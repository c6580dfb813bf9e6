#include "io/input/gadget/group_catalogue.hpp"

#include "io/input/fault.hpp"
#include "io/input/gadget/hdf5_header.hpp"
#include "io/input/gadget/own_record.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/input/storage/hdf5_arrays.hpp"

namespace gpusim {
namespace {

/// "Group" or "Subhalo", unless the config points elsewhere.
std::string catalogue_table(const InputConfig& input) {
  std::string name = input.group.value_or(input.position.empty() ? "" : input.position.front());
  std::erase(name, '/');
  if (input.group && !name.empty()) return name;
  return name.starts_with("Subhalo") ? "Subhalo" : "Group";
}

FileFacts read_catalogue_facts(const hdf5::Group& root, Remarks& remarks) {
  const hdf5::Group header = root.open_group("Header");
  FileFacts facts =
      header.has_attribute("G") ? read_own_record(header) : read_hdf5_facts(root, remarks);
  facts.format = "halo catalogue";
  facts.velocity_convention = VelocityConvention::peculiar;
  facts.is_evolved = facts.holds_halos = true;
  return facts;
}

}  // namespace

bool is_group_catalogue(const hdf5::Group& root, const InputConfig& input) {
  const std::optional<hdf5::Group> header = root.find_group("Header");
  const std::string table = catalogue_table(input);
  return header && header->has_attribute("Ngroups_Total") && root.find_group("Group") &&
         (table == "Group" || table == "Subhalo") && input.position.size() <= 1 &&
         input.velocity.size() <= 1;
}

Piece read_catalogue_piece(const hdf5::Group& root, const InputConfig& input, Remarks& remarks) {
  const hdf5::Group header = root.open_group("Header");
  const std::string table = catalogue_table(input);
  const auto count = [&](const std::string& ending) {
    if (table == "Group") return header.number("Ngroups" + ending).value_or(0);
    return header.number("Nsubhalos" + ending)
        .value_or(header.number("Nsubgroups" + ending).value_or(0));
  };
  const double files = header.number("NumFiles").value_or(1), total = count("_Total");
  if (!(files >= 1 && files < 1e9)) refuse("{}: NumFiles is {}", header.where(), files);
  if (!(total >= 1)) refuse("{}: the catalogue has no rows in /{}", root.where(), table);
  check_particle_count(total, header.where());
  ParticleBlock block;
  Piece piece{read_catalogue_facts(root, remarks),
              {},
              static_cast<std::int64_t>(files),
              {{block.type, static_cast<std::int64_t>(total)}}};
  if (count("_ThisFile") == 0) return piece;

  const auto field = [&](const std::string& name) {
    const bool is_path = name.find('/') != std::string::npos;
    return Hdf5Field{root.open_dataset(is_path ? name : table + '/' + name), {}};
  };
  block.position =
      describe_vectors(field(input.position.empty() ? table + "Pos" : input.position[0]));
  block.count = block.position.front().rows;
  const std::string velocity = input.velocity.empty() ? table + "Vel" : input.velocity[0];
  if (velocity != unread) block.velocity = describe_vectors(field(velocity));
  const Comoving comoving = piece.facts.comoving;
  if (velocity.ends_with("GroupVel") &&
      (comoving == Comoving::yes || comoving == Comoving::likely)) {
    // It alone is a times the peculiar velocity.
    for (NumberArray& array : block.velocity)
      array = scaled(array, 1 / piece.facts.time.value_or(1));
  }
  if (input.mass != unread)
    block.mass = describe_column(field(input.mass.value_or(table + "Mass")));
  if (input.id && input.id != unread) block.id = describe_column(field(*input.id));
  check_lengths(block);
  piece.blocks = {block};
  return piece;
}

}  // namespace gpusim
