#pragma once

#include "model/docker_body.hpp"
#include "model/object.hpp"

namespace drover {

struct NetworkSpec {
  std::string engine_name;
  json::object docker;

  static void describe(Fields<NetworkSpec>& fields);
};

struct Network : Resource<Network> {
  NetworkSpec spec;

  /// What Docker's clients know it by, whatever it is on each node.
  std::string docker_id() const;
  static const Kind& info();
  static void describe(Fields<Network>& fields);
};

/// Whether every engine has a network of this name, or it is none at all.
bool is_built_in_network(std::string_view name);

}  // namespace drover
