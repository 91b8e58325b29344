#pragma once

#include "cli/client/known_servers.hpp"
#include "model/fields.hpp"

namespace drover {

/// The name that stands for the server on this host.
inline constexpr std::string_view local_context = "local";

/// Where this user's settings are kept. Empty if there is no such place.
std::string settings_folder();

struct Context {
  std::string servers;
  std::string token;
  std::string role;
  std::string ns;
  Strings learned;

  /// Takes in the servers, and puts the pin into the token.
  void learn(const ClusterNews& news);
  static void describe(Fields<Context>& fields);
};

/// The clusters that this user has logged in to.
struct Contexts {
  /// Empty for the local server.
  std::string current;
  NameMap<Context> all;

  static Result<Contexts> load();
  Result<> save() const;

  static void describe(Fields<Contexts>& fields);
};

}  // namespace drover
