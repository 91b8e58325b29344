#pragma once

#include "base/json.hpp"
#include "base/task.hpp"
#include "model/registry_login.hpp"
#include "web/fetch.hpp"

namespace drover {

/// An image's manifest, or an index of those of several platforms.
struct Manifest {
  std::string digest;
  json::object contents;

  bool is_index() const { return contents.contains("manifests"); }
};

/// Reads images from an OCI registry.
class Registry {
 public:
  /// `host` may have a port. One on the loopback that has no TLS is spoken to in plain, as an engine does.
  Registry(std::string host, RegistryLogin login, WebDial dial);

  /// `reference` is a tag, or a digest that the manifest must then have.
  Task<Result<Manifest>> manifest_of(std::string repository, std::string reference);
  /// The same, but of an index it gives one platform's.
  Task<Result<Manifest>> image_manifest_of(std::string repository, std::string reference);
  /// A small blob, which must have that digest.
  Task<Result<std::string>> read_blob(std::string repository, std::string digest);
  /// A blob of any size. The caller checks it.
  Task<Result<StreamPtr>> open_blob(std::string repository, std::string digest);
  /// Fails unless the registry takes the login.
  Task<Result<>> check_login();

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
  /// Like one on the loopback, it is spoken to in plain if it has no TLS.
  bool may_be_plain = false;

 private:
  static constexpr std::size_t largest_reply = 4U << 20U;

  /// Sends one request, and repeats it after a 429 whose wait is short.
  Task<Result<WebReply>> send(WebRequest request);
  /// `target` is a path with its query. It signs in if the registry asks for that.
  Task<Result<WebReply>> ask(std::string method, std::string target, std::optional<std::size_t> limit = largest_reply);
  Task<Result<>> sign_in(std::string challenge);
  Task<Result<Strings>> list(std::string path, std::string field);

  std::string host_;
  RegistryLogin login_;
  WebDial dial_;
  std::string authorization_;
  std::optional<Duration> throttled_for_;
};

/// What an image is called inside its registry: the repository, and a tag or a digest.
std::pair<std::string, std::string> repository_and_reference(std::string_view image);

}  // namespace drover
