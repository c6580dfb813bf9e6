#pragma once

#include <string>
#include <vector>

#include "io/config/config.hpp"

namespace gpusim {

namespace config {
struct Key;
}

/// Whether the key says what is simulated, as opposed to how, and has a constant default. Such a
/// default never changes, so another value in a folder is one that the user has since removed.
bool states_the_problem(const config::Key& key);

/// Gives each other key that `config` leaves to a default, and that a resume may not change, the
/// value that the `earlier` run wrote. So a run keeps its physics when a default changes. Nothing
/// is taken from a run of another kind, as one of another gravity.method; changed_physics() then
/// says how they differ.
///
/// Unless the earlier run `has_state`, nothing shows that the input file is still the same, and no
/// number is taken, since it may have come from that file.
///
/// A key of [cosmology] among `once_given`, the earlier run's given_cosmology(), is not taken
/// either: the user has deleted it, and means the input's value or the default.
///
/// Returns "table.key = value" for each key that thus departs from a constant default, and for a
/// method or an integrator that the plan would have chosen. Throws InputError if the keys then do
/// not go together.
std::vector<std::string> take_earlier_defaults(Config& config, const Config& earlier,
                                               bool has_state,
                                               const std::vector<std::string>& once_given = {});

/// The keys of [cosmology] that the user gave.
std::vector<std::string> given_cosmology(const Config& config);

}  // namespace gpusim
