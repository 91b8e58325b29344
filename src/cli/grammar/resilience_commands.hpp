#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// Adds `move`, `standby`, `failover`, `backup`, `backups` and `restore` under `volume`.
void add_volume_protection_commands(Grammar& grammar, CLI::App& volume);
/// Adds `cluster`.
void add_server_commands(Grammar& grammar);
/// Adds `--join` and `--restore-from` to `server`, with the flags that go with them. Add its other flags first.
void add_server_origins(CLI::App& server, ServerOptions& options);

}  // namespace drover
