#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/stream.hpp"
#include "base/text.hpp"

namespace drover {

class TransferBudget;

inline constexpr std::size_t largest_request = 32U << 20U;

/// Names and values in order. A name may repeat.
class Pairs : public std::vector<std::pair<std::string, std::string>> {
 public:
  using vector::vector;
  /// The first value under `name`, or an empty one.
  std::string get(std::string_view name) const;
  Strings all(std::string_view name) const;
};

struct HttpRequest {
  std::string method = "GET";
  /// The path as it is sent: each part that comes from a user must go through `escape_segment`.
  std::string path;
  /// The query's names and values, not escaped.
  Pairs query;
  /// Names are in lower case.
  Pairs headers;
  std::string body;
  /// A body of any size, in place of `body`. On a server, the stream lasts until the handler returns.
  Stream* upload = nullptr;
};

struct HttpResponse {
  int status = 200;
  /// Names are in lower case.
  Pairs headers;
  /// A server sends `body`, or what it reads from `stream`. A client always gets a `stream`.
  /// With the status 101 the stream goes both ways.
  std::string body;
  StreamPtr stream;
};

std::string escape_segment(std::string_view text);
/// The parts of a path between its slashes, unescaped.
Strings path_segments(std::string_view path);

/// Sends one request and reads the head of the reply. The connection goes with the reply's stream.
Task<Result<HttpResponse>> send_request(StreamPtr connection, HttpRequest request);
/// Makes a reply that was received fit to be sent on.
Task<Result<HttpResponse>> for_relaying(HttpResponse response);

/// A request that could not be read comes as an error, to be answered before the connection is closed.
using HttpHandler = std::function<Task<HttpResponse>(Result<HttpRequest>)>;

struct HttpServerOptions {
  /// Says which requests' bodies are left for the handler to read as a stream.
  bool (*is_upload)(const HttpRequest&) = nullptr;
  /// For a port that strangers can reach: checks a request's head before a large body is taken into memory.
  std::function<Result<>(const HttpRequest&)> screen;
  /// The budget that request and reply bodies are charged to, if any.
  TransferBudget* budget = nullptr;
};

/// Answers requests until the client closes the connection, or is too slow in sending one or in taking a whole reply.
/// Uploads and streams have no time limit.
Task<> serve_connection(StreamPtr connection, HttpHandler handler, HttpServerOptions options = {});

}  // namespace drover
