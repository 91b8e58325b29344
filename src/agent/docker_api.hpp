#pragma once

#include "base/json.hpp"
#include "io/http.hpp"

namespace drover {

/// Requests to a Docker Engine over its Unix socket, in the newest version of the API that both sides know.
/// A reply of 400 or more becomes an error in the engine's own words.
class DockerApi {
 public:
  explicit DockerApi(std::string socket_path) : socket_path_(std::move(socket_path)) {}

  /// Call it first, and again whenever the engine may have been replaced.
  Task<Result<>> negotiate();
  /// Gives the reply as a stream, with no time limit.
  Task<Result<StreamPtr>> open(HttpRequest request, Stream* upload = nullptr);
  /// Gives the whole reply, which is null if it is empty.
  Task<Result<json::value>> call(HttpRequest request, Duration limit = 2min);

 private:
  Task<Result<HttpResponse>> send(HttpRequest request, Stream* upload = nullptr);
  Task<Result<json::value>> call_without_limit(HttpRequest request);

  std::string socket_path_;
  std::string prefix_;
};

HttpRequest json_request(std::string method, std::string path, const json::object& body);

}  // namespace drover
