#pragma once

#include "base/json.hpp"
#include "base/task.hpp"
#include "cluster/outbound.hpp"

namespace drover::catalog {

/// Reads what an OCI registry says of its images. It never fetches a layer.
class Registry {
 public:
  /// `host` may have a port. One on the loopback that has no TLS is spoken to in plain, as an engine does.
  Registry(std::string host, std::string username, std::string password, AddressGuard guard);

  /// The `config` of the image's configuration: its labels, ports, volumes and health check.
  Task<Result<json::object>> config_of(std::string repository, std::string reference);
  Task<Result<Strings>> repositories();
  Task<Result<Strings>> tags_of(std::string repository);

  bool is_plain = false;

 private:
  Task<Result<json::object>> get(std::string path);
  Task<Result<>> sign_in(std::string challenge);
  Task<Result<Strings>> list(std::string path, std::string field);

  std::string host_;
  std::string username_;
  std::string password_;
  AddressGuard guard_;
  std::string authorization_;
};

/// What an image is called inside its registry: the repository, and a tag or a digest.
std::pair<std::string, std::string> repository_and_reference(std::string_view image);

/// Of an image's `config`, what an entry can be completed with.
json::object gleanings_of(Peek config);

}  // namespace drover::catalog
