#include "io/input/plain/tables.hpp"

#include <cstring>
#include <set>

namespace gpusim {
namespace {

using hdf5::LinkKind;

/// Equal for two names of one object.
std::string identity(const hdf5::Object& object) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info;
  hdf5::check(H5Oget_info3(object.id(), &info, H5O_INFO_BASIC), object.where(), "examine it");
  const auto& address = info.token;
#else
  H5O_info_t info;
  hdf5::check(H5Oget_info2(object.id(), &info, H5O_INFO_BASIC), object.where(), "examine it");
  const auto& address = info.addr;
#endif
  std::string bytes(sizeof(address), '\0');
  std::memcpy(bytes.data(), &address, sizeof(address));
  return bytes + std::to_string(info.fileno);
}

class TableWalk {
 public:
  TableWalk(const hdf5::Group& root, const std::function<bool(const std::string&)>& is_vector,
            const std::function<void(const Table&)>& visit)
      : root_(root), is_vector_(is_vector), visit_(visit) {}

  void walk(const std::string& path, int depth) {
    constexpr int deepest = 16;  // External links can form circles that identity() misses.
    if (depth > deepest) return;
    Table table{path, {}};
    std::vector<std::string> children;
    if (root_.kind_of(path) == LinkKind::group) {
      const hdf5::Group group = root_.open_group(path);
      if (!seen_.insert(identity(group)).second) return;
      add_group(group, "", table, children);
    } else {
      if (!seen_.insert(identity(root_.open_dataset(path))).second) return;
      add_members({"", path, {}}, table);
    }
    visit_(table);
    for (const std::string& child : children) walk(child, depth + 1);
  }

 private:
  void add_group(const hdf5::Group& group, const std::string& prefix, Table& table,
                 std::vector<std::string>& children) const {
    for (const std::string& name : group.link_names()) {
      const TableEntry entry{prefix + name, group.path_of(name), {}};
      const LinkKind kind = group.kind_of(name);
      const bool lends = prefix.empty() && is_vector_(name);
      const bool is_compound =
          kind == LinkKind::dataset && !member_names(open_entry(root_, entry)).empty();
      if (kind == LinkKind::group && lends) {
        add_group(group.open_group(name), name + '/', table, children);
      } else if (is_compound && lends) {
        add_members(entry, table);
      } else if (kind == LinkKind::group || is_compound) {
        children.push_back(entry.dataset);
      } else if (kind != LinkKind::other) {
        table.entries.push_back(entry);  // A broken link too: it is a fault if it is needed.
      }
    }
  }

  void add_members(const TableEntry& outer, Table& table) const {
    const std::vector<std::string> names = member_names(open_entry(root_, outer));
    if (names.empty()) table.entries.push_back(outer);
    for (const std::string& name : names) {
      TableEntry inner = outer;
      inner.name += (outer.name.empty() ? "" : "/") + name;
      inner.members.push_back(name);
      add_members(inner, table);
    }
  }

  const hdf5::Group& root_;
  const std::function<bool(const std::string&)>& is_vector_;
  const std::function<void(const Table&)>& visit_;
  std::set<std::string> seen_;
};

}  // namespace

void visit_tables(const hdf5::Group& root, const std::string& path,
                  const std::function<bool(const std::string&)>& is_vector,
                  const std::function<void(const Table&)>& visit) {
  TableWalk(root, is_vector, visit).walk(path, 0);
}

}  // namespace gpusim
