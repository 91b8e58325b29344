#pragma once

#include "base/json.hpp"

namespace drover {

/// The `trafficMessage` of each Ready node in a NodeList that has one, by the node's name. Each message says what does
/// not pass, and after "; " how to mend it.
NameMap<std::string> traffic_faults_in(Peek nodes);

/// The same from a Table of nodes.
NameMap<std::string> traffic_faults_in_table(Peek table);

/// The first few of the messages, and a line that counts the rest.
Strings first_traffic_faults(const NameMap<std::string>& faults);

}  // namespace drover
