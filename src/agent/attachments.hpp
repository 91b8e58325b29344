#pragma once

#include "agent/host.hpp"

namespace drover {

/// Answers a request for a container's log or for a command in it, and serves the tunnel to its end. Of a
/// container that the agent has not inspected since it started, only `last_id` is known.
Task<> serve_attachment(Runtime& runtime, Result<ContainerFacts> container, std::string last_id, wire::Attach request,
                        StreamPtr tunnel);

/// Lists the kept logs that the request selects, or sends the one that it names. `archive` may be null.
Task<> serve_from_archive(const LogArchive* archive, wire::Attach request, StreamPtr tunnel);

/// Joins the tunnel to a port of a replica. The first of its `running` containers is its sandbox.
Task<> serve_port(Runtime& runtime, std::vector<ContainerFacts> running, std::int64_t port, StreamPtr tunnel);

Task<> serve_interfaces(Result<ContainerFacts> container, StreamPtr tunnel);

/// Joins the tunnel to the runtime's Docker API.
Task<> serve_docker_api(Runtime& runtime, StreamPtr tunnel);
Task<> serve_network(Host& host, wire::NetworkOrders network, StreamPtr tunnel);

}  // namespace drover
