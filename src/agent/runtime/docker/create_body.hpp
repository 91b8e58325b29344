#pragma once

#include "agent/runtime/specs.hpp"

namespace drover {

/// The body of `POST /containers/create` for a container: its typed fields, with its `docker:` field laid over them.
json::object container_body(const ContainerSpec& spec);

/// The same for the container that is the sandbox of several, with the ports and network settings of them all.
json::object sandbox_body(const SandboxSpec& spec, std::string_view pause_image);

/// The same for any container that runs the pause program.
json::object pause_body(std::string_view pause_image, const Labels& labels, const std::vector<MountSpec>& mounts);

}  // namespace drover
