#include "sim/trees/tree_record.hpp"

#include "io/checkpoint/entries.hpp"

namespace gpusim {

static_assert(sizeof(TreeEntry) == 104);

void TreeRecord::open(RunFiles* files) {
  nodes_.emplace(files, kNodeSpool, node_count() * sizeof(TreeEntry));
  mergers_.emplace(files, kMergerSpool, merger_count_ * sizeof(Merger));
}

void TreeRecord::add(const HaloCatalogue& halos, const LinkedCatalogue& linked) {
  const auto in = [](double unit, double value) { return static_cast<float>(unit * value); };
  const auto vector_in = [&](double unit, const std::array<double, 3>& x) {
    return TreeEntry::Vector{in(unit, x[0]), in(unit, x[1]), in(unit, x[2])};
  };
  const std::vector<Subhalo>& subhalos = halos.subhalos.value();
  std::vector<TreeEntry> nodes(subhalos.size());
  for (std::size_t row = 0; row < subhalos.size(); ++row) {
    const Subhalo& subhalo = subhalos[row];
    const Branch& branch = linked.branches[row];
    const bool has_sphere = halos.spheres && branch.is_central != 0;
    TreeEntry& node = nodes[branch.node - node_count()] = {
        .main_progenitor = linked.main_progenitors[row],
        .most_bound_id = subhalo.most_bound_id,
        .catalogue = catalogues(),
        .group = static_cast<std::int32_t>(subhalo.halo),
        .subhalo = static_cast<std::int32_t>(row),
        .length = static_cast<std::int32_t>(subhalo.length),
        .is_central = branch.is_central,
        .mass = in(units_.mass, subhalo.mass),
        .group_mass = in(units_.mass, has_sphere ? (*halos.spheres)[subhalo.halo].masses[0] : 0),
        .position = vector_in(units_.length, subhalo.position),
        .velocity = vector_in(units_.velocity, subhalo.velocity),
        .spin = vector_in(units_.length * units_.velocity, subhalo.spin),
        .velocity_dispersion = in(units_.velocity, subhalo.velocity_dispersion),
        .vmax = in(units_.velocity, subhalo.vmax),
        .vmax_radius = in(units_.length, subhalo.vmax_radius),
        .half_mass_radius = in(units_.length, subhalo.half_mass_radius),
        .peak_mass = in(units_.mass, branch.peak_mass),
        .peak_vmax = in(units_.velocity, branch.peak_vmax)};
    for (float& x : node.position) x = x < units_.universe.box_size ? x : 0;
  }
  nodes_.value().append<TreeEntry>(nodes);
  mergers_.value().append<Merger>(linked.mergers);
  merger_count_ += std::ssize(linked.mergers);
  times_.push_back(halos.time);
  starts_.push_back(node_count() + std::ssize(nodes));
}

void TreeRecord::read_nodes(int catalogue, std::vector<TreeEntry>& nodes) {
  nodes.resize(starts_[catalogue + 1] - starts_[catalogue]);
  nodes_.value().read<TreeEntry>(starts_[catalogue], nodes);
}

TreeEntry TreeRecord::read_node(std::int64_t node) {
  TreeEntry found{};
  nodes_.value().read<TreeEntry>(node, {&found, 1});
  return found;
}

std::vector<Merger> TreeRecord::read_mergers() {
  std::vector<Merger> mergers(merger_count_);
  mergers_.value().read<Merger>(0, mergers);
  return mergers;
}

void TreeRecord::save(Entries& entries) {
  entries.update({{"times", times_}, {"starts", starts_}, {"mergers", merger_count_}});
  if (nodes_) nodes_->mark_for_sync();
  if (mergers_) mergers_->mark_for_sync();
}

void TreeRecord::load(const Entries& entries) {
  load_entry(entries, "times", times_);
  load_entry(entries, "starts", starts_);
  load_entry(entries, "mergers", merger_count_);
}

void TreeRecord::require_spools(const std::filesystem::path& folder) const {
  Spool::require(folder / kNodeSpool.name(), node_count() * sizeof(TreeEntry));
  Spool::require(folder / kMergerSpool.name(), merger_count_ * sizeof(Merger));
}

}  // namespace gpusim
