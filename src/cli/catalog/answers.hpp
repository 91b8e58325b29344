#pragma once

#include "catalog/installer.hpp"
#include "cli/catalog/catalog_commands.hpp"
#include "cli/client/client.hpp"

namespace drover {

/// Builds the install order from the flags and the values files.
Result<catalog::Order> order_from(const InstallOptions& options);

enum class PromptMode : std::uint8_t { everything, only_invalid };

/// Asks on the terminal for what the order does not say. `path` is where it will be sent.
Task<Result<>> ask_questions(Client& client, std::string path, catalog::Order& order, PromptMode prompt_mode);
Result<bool> ask_yes_or_no(const std::string& question, bool usual);

}  // namespace drover
