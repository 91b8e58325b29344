#pragma once

#include "base/json.hpp"
#include "io/http.hpp"

namespace drover {

/// Requests to a Docker Engine, in the newest version of the API that both sides know.
/// A reply of 400 or more becomes an error in the engine's own words.
class DockerApi {
 public:
  using Dial = std::function<Task<Result<StreamPtr>>()>;

  explicit DockerApi(const std::string& socket_path);
  /// For an engine that is reached through a tunnel.
  explicit DockerApi(Dial dial) : dial_(std::move(dial)) {}

  /// Call it first, and again whenever the engine may have been replaced.
  Task<Result<>> negotiate();
  /// Has no time limit.
  Task<Result<>> ping();
  /// The number after "1." in the version that is spoken.
  std::int64_t version() const { return version_; }
  Task<Result<StreamPtr>> connect();
  /// Gives the reply as a stream, with no time limit.
  Task<Result<StreamPtr>> open(HttpRequest request);
  /// Gives the whole reply, which is null if it is empty.
  Task<Result<json::value>> call(HttpRequest request, Duration limit = 2min);
  /// `call`, for a reply that is not needed.
  Task<Result<>> command(HttpRequest request);
  /// A `command` that also succeeds if the engine has no such thing.
  Task<Result<>> command_unless_gone(HttpRequest request, Duration limit = 2min);

 private:
  Task<Result<HttpResponse>> send(HttpRequest request);
  Task<Result<json::value>> call_without_limit(HttpRequest request);

  Dial dial_;
  std::int64_t version_ = 0;
};

HttpRequest json_request(std::string method, std::string path, const json::object& body);

/// `action` is empty, or starts with a slash.
std::string container_path(std::string_view id, std::string_view action = "");
std::string network_path(std::string_view name);
/// The value of the query parameter `filters` that selects by these labels.
std::string label_filter(const NameMap<std::string>& having);

}  // namespace drover
