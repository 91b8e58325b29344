#pragma once

#include "cli/client/client.hpp"

namespace drover {

/// The `trafficMessage` of each Ready node in a NodeList that has one, by the node's name.
NameMap<std::string> traffic_faults_in(Peek nodes);

/// Fetches the traffic faults of the nodes that a Table lists.
Task<NameMap<std::string>> traffic_faults_of_rows(Client& client, Peek table);

/// The first few of the messages, and a line that counts the rest.
Strings first_traffic_faults(const NameMap<std::string>& faults);

}  // namespace drover
