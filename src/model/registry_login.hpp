#pragma once

#include <functional>

#include "model/container.hpp"

namespace drover {

struct RegistryLogin {
  std::string server;
  std::string username;
  std::string password;
  std::string identity_token;

  /// The login as the body of the Docker API's `POST /auth`.
  json::object for_engine() const;
  /// The value of the header X-Registry-Auth.
  std::string header() const;
};

/// The host, with its port, of a registry that is written as a host or as a URL.
std::string host_of_server(std::string_view server);
/// The name of the Secret in which `drover registry login` keeps a namespace's login for a registry.
std::string login_secret_name(std::string_view registry);
/// The host of an image's registry, with its port if it has one.
std::string registry_of(std::string_view image);
/// The login for the image's registry among the values of a Secret, if there is one.
Result<std::optional<RegistryLogin>> login_for(std::string_view image, std::string_view secret,
                                               const NameMap<Bytes>& values);

/// The values of a Secret of the namespace, or null if there is none of that name.
using SecretValues = std::function<const NameMap<Bytes>*(const std::string& name)>;
/// The login that a template's image is pulled with: from its `imagePullSecrets`, or else the namespace's own.
Result<std::optional<RegistryLogin>> login_among(std::string_view image, const std::vector<NameReference>& pull_secrets,
                                                 const SecretValues& values_of);

}  // namespace drover
