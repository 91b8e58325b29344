#pragma once

#include <deque>

#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "formats/document.hpp"
#include "model/registry_login.hpp"

namespace drover {

struct RegistryLoginOptions {
  std::string registry{default_registry};
  std::string username;
  bool reads_password = false;
  bool skips_check = false;
};
Exit run_registry_login(Client& client, RegistryLoginOptions options);
Exit run_registry_logout(Client& client, std::string registry);
Exit run_registry_list(Client& client);

/// Adds a Secret to `documents` for each login that Docker has on this machine for a registry of their images, in the
/// namespace that uses the image. They are what `drover registry login` would make.
Task<Result<>> add_dockers_logins(std::deque<Document>& documents, std::string usual_namespace);

/// The login that Docker has on this machine for a registry, or an empty one.
Task<Result<RegistryLogin>> dockers_login_at(std::string registry);

}  // namespace drover
