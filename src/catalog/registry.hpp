#pragma once

#include "base/json.hpp"
#include "base/task.hpp"
#include "catalog/web.hpp"

namespace drover::catalog {

/// Reads what an OCI registry says of its images. It never fetches a layer.
class Registry {
 public:
  /// `host` may have a port. One on the loopback that has no TLS is spoken to in plain, as an engine does.
  Registry(std::string host, std::string username, std::string password, AddressGuard guard);

  /// The `config` of the image's configuration: its labels, ports, volumes and health check.
  Task<Result<json::object>> config_of(std::string repository, std::string reference);
  /// What a tag stands for now, by a HEAD request, which Docker Hub does not count as a pull. Empty if the registry
  /// does not say.
  Task<Result<std::string>> digest_of(std::string repository, std::string tag);
  Task<Result<Strings>> repositories();
  Task<Result<Strings>> tags_of(std::string repository);

  /// Set once the registry has refused with 429 and was not waited out: how long it asks to be left alone, or 0 if it
  /// does not say.
  const std::optional<Duration>& throttled_for() const { return throttled_for_; }

  bool is_plain = false;

 private:
  /// Sends one request, and repeats it after a 429 whose wait is short.
  Task<Result<WebReply>> send(std::string method, std::string url, Pairs headers);
  /// `target` is a path with its query. It signs in if the registry asks for that.
  Task<Result<WebReply>> ask(std::string method, std::string target);
  Task<Result<json::object>> get(std::string path);
  Task<Result<>> sign_in(std::string challenge);
  Task<Result<Strings>> list(std::string path, std::string field);

  std::string host_;
  std::string username_;
  std::string password_;
  AddressGuard guard_;
  std::string authorization_;
  std::optional<Duration> throttled_for_;
};

/// What an image is called inside its registry: the repository, and a tag or a digest.
std::pair<std::string, std::string> repository_and_reference(std::string_view image);

/// Of an image's `config`, what an entry can be completed with.
json::object gleanings_of(Peek config);

}  // namespace drover::catalog
