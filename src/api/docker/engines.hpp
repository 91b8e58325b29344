#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// The number after "1." in the version that is spoken with the node's engine.
std::int64_t version_with(const State& state, const std::string& node);

/// Sends a request, whose path has no version, to a node's engine. The reply is fit to pass on, whatever its status.
Reply pass_to(NodeHub& nodes, const State& state, std::string node, HttpRequest request);
/// The same with the client's own request, at another path.
Reply pass_on(const Call& call, std::string node, std::string path);

/// The engine's refusal as an error, or its reply.
Task<Result<HttpResponse>> accepted(Result<HttpResponse> reply);
/// The whole reply, which is null if it is empty.
Task<Result<json::value>> ask(const Call& call, std::string node, HttpRequest request);
/// Asks several at once, and waits no longer than `patience` for each. The answers are by node.
Task<NameMap<Result<json::value>>> ask_each(const Call& call, Strings nodes, HttpRequest request,
                                            Duration patience = 10s);
/// For an engine that has to walk its disk.
inline constexpr Duration patience_with_disk = 5min;
/// The connected nodes whose engines answer.
Strings ready_engines(const Call& call);

/// Has all the nodes report their volumes, images and networks as they are now.
Task<> refresh_nodes(NodeHub& nodes, Strings which);

/// The node to ask when any will do: a server's own, if there is one.
Result<std::string> any_engine(const Call& call);

}  // namespace drover::docker
