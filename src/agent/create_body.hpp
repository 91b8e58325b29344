#pragma once

#include "agent/host.hpp"

namespace drover {

/// The parts of a replica that are Drover's own containers. No container of a template can have these names.
inline constexpr std::string_view network_part = "_network";
inline constexpr std::string_view files_part = "_files";

/// The engine's create body for a container of the template. With `network_holder`, an id, it joins that one's network.
Result<json::object> container_body(const AssignmentContext& context, const Container& container, json::array mounts,
                                    std::string_view network_holder, std::string_view holders_address = {});

/// For a container from `docker run`: what its client sent, with our labels and its GPUs.
json::object manual_body(const AssignmentContext& context);

/// For the container that holds the network of a replica of several, with the ports and network settings of them all.
json::object network_holder_body(const AssignmentContext& context, std::string_view pause_image, json::array mounts);

/// For a container that is never started, through which files reach a volume.
json::object copy_helper_body(const AssignmentContext& context, std::string_view pause_image, json::array mounts);

}  // namespace drover
