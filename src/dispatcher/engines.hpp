#pragma once

#include "dispatcher/dispatcher.hpp"
#include "io/http.hpp"

namespace drover::docker {

/// The version of the Docker API that Drover speaks: the number after "1.".
inline constexpr std::int64_t api_version = 44;

/// What it takes to reach the nodes' Docker engines, which is done through their agents.
struct Engines {
  Cluster& cluster;
  Dispatcher& nodes;

  const State& state() const { return cluster.state(); }
};

using Reply = Task<Result<HttpResponse>>;

/// The number after "1." in the version that is spoken with the node's engine.
std::int64_t version_with(const State& state, const std::string& node);

/// Sends a request, whose path has no version, to a node's engine. The reply is fit to pass on, whatever its status.
Reply pass_to(Dispatcher& nodes, const State& state, std::string node, HttpRequest request);

/// The engine's refusal as an error, or its reply.
Task<Result<HttpResponse>> accepted(Result<HttpResponse> reply);
/// The whole reply, which is null if it is empty.
Task<Result<json::value>> ask(const Engines& engines, std::string node, HttpRequest request);
/// Asks several at once, and waits no longer than `patience` for each. The answers are by node.
Task<NameMap<Result<json::value>>> ask_each(const Engines& engines, Strings nodes, HttpRequest request,
                                            Duration patience = 10s);
/// For an engine that has to walk its disk.
inline constexpr Duration patience_with_disk = 5min;
/// The connected nodes whose engines answer.
Strings ready_engines(const Engines& engines);

/// Has all the nodes report their volumes, images and networks as they are now.
Task<> refresh_nodes(Dispatcher& nodes, Strings which);

/// The node to ask when any will do: one that can build, and of those a server's own.
Result<std::string> any_engine(const Engines& engines);

}  // namespace drover::docker
