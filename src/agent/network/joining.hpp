#pragma once

#include "base/json.hpp"
#include "model/address.hpp"

namespace drover {

/// Has a create body join `network`, as `endpoint` says, in place of the networks that are `replaced`.
void move_onto(json::object& body, const std::string& network, json::object endpoint, const Strings& replaced);

/// Whether it names other containers through links, or mounts its own /etc/resolv.conf.
bool has_own_names(Peek body);
void mount_resolv_conf(json::object& body, const std::string& file);

}  // namespace drover
