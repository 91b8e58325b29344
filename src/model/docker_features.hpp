#pragma once

#include <array>

#include "model/docker_body.hpp"

namespace drover {

/// What a Docker Engine does, and the native runtime does not. A node's status lists those that it lacks.
enum class DockerFeature : std::uint8_t { docker_run, builds, engine_fields, engine_networks, volume_drivers };
constexpr std::array<std::string_view, 5> names_of(DockerFeature /*unused*/) {
  return {"dockerRun", "builds", "engineFields", "engineNetworks", "volumeDrivers"};
}

/// The first part of a `docker:` field that needs `DockerFeature::engine_fields`, such as `HostConfig.Runtime`. Empty
/// if the native runtime honours all of it.
std::string engine_field_in(const DockerBody& body);

}  // namespace drover
