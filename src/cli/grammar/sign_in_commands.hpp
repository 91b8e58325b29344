#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `logout`, `config login` and `audit`. Add the cluster's commands first.
void add_sign_in_commands(Grammar& grammar);
/// The server's `--audit-size`.
void add_audit_size(CLI::App& command, std::optional<std::int64_t>& bytes);

}  // namespace drover
