#pragma once

#include "model/type.hpp"

namespace drover {

struct RegistryLogin {
  std::string server;
  std::string username;
  std::string password;
  std::string identity_token;
};

/// With its port, if it has one.
std::string registry_of(std::string_view image);
/// The login for the image's registry among the values of a Secret, if there is one.
Result<std::optional<RegistryLogin>> login_for(std::string_view image, std::string_view secret,
                                               const NameMap<Bytes>& values);

}  // namespace drover
