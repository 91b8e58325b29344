#pragma once

#include "agent/runtime/native/record.hpp"

namespace drover {

/// The folders of the Container Device Interface's specifications. The later one wins.
inline const Strings cdi_folders{"/etc/cdi", "/var/run/cdi"};

/// The full names, such as `nvidia.com/gpu=0`, of the devices in those folders.
Strings cdi_devices_in(const Strings& folders);

/// Adds to an OCI configuration the devices that the container may use, with what their CDI specifications ask for.
Result<> add_devices(const ContainerRecord& container, const Strings& folders, json::object& spec);

}  // namespace drover
