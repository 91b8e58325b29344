#pragma once

#include "base/subnet.hpp"
#include "model/type.hpp"

namespace drover {

DROVER_DECLARE_TYPE(Ipv4);
DROVER_DECLARE_TYPE(Subnet);

/// In a node's subnet: the node's own address there.
inline Ipv4 gateway_of(const Subnet& subnet) { return subnet.at(1); }
/// How many addresses at the start of a node's subnet are no replica's. Nor is the last.
inline constexpr std::int64_t kept_addresses = 4;
inline std::int64_t addresses_in(const Subnet& subnet) { return subnet.size() - kept_addresses - 1; }

}  // namespace drover
