#pragma once

#include "base/json.hpp"
#include "model/address.hpp"
#include "model/network.hpp"

namespace drover {

/// Has a create body join `network`, as `endpoint` says, in place of the networks that are `replaced`.
void move_onto(json::object& body, const std::string& network, json::object endpoint, const Strings& replaced);
/// Gives a create body further aliases on those of the networks that it joins.
void add_aliases(json::object& body, const NetworkAttachments& aliases);

bool mounts_resolv_conf(Peek body);
void mount_resolv_conf(json::object& body, const std::string& file, bool read_only);

}  // namespace drover
