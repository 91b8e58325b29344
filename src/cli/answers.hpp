#pragma once

#include "catalog/installer.hpp"
#include "cli/catalog_commands.hpp"
#include "cli/client.hpp"

namespace drover {

/// From the flags and the files of values.
Result<catalog::Order> order_from(const InstallOptions& options);

enum class Asking : std::uint8_t { everything, what_is_amiss };

/// Asks on the terminal for what the order does not say. `path` is where it will be sent.
Task<Result<>> ask_questions(Client& client, std::string path, catalog::Order& order, Asking asking);
Result<bool> ask_yes_or_no(const std::string& question, bool usual);

}  // namespace drover
