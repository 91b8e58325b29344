#include "cli/nodes/traffic_faults.hpp"

#include "model/node.hpp"

namespace drover {
namespace {

constexpr std::size_t traffic_faults_shown = 5;

}  // namespace

NameMap<std::string> traffic_faults_in(Peek nodes) {
  NameMap<std::string> faults;
  for (const Peek node : nodes["items"].items()) {
    const Peek message = node["status"]["network"]["trafficMessage"];
    if (message.exists() && node["status"]["phase"].text() == "Ready")
      faults[node["metadata"]["name"].text()] = message.text();
  }
  return faults;
}

Task<NameMap<std::string>> traffic_faults_of_rows(Client& client, Peek table) {
  const Pairs only_faulty{{"fieldSelector", fmt::format("status.network.traffic!={},status.network.traffic!={}",
                                                        name_of(Traffic::flowing), name_of(Traffic::unknown))}};
  const json::object nodes = (co_await client.get(client.target(Node::info()), only_faulty)).value_or(json::object());
  const NameMap<std::string> all = traffic_faults_in(Peek(nodes));
  NameMap<std::string> faults;
  for (const Peek row : table["rows"].items()) {
    if (const auto fault = all.find(row["object"]["metadata"]["name"].text()); fault != all.end())
      faults.insert(*fault);
  }
  co_return faults;
}

Strings first_traffic_faults(const NameMap<std::string>& faults) {
  Strings lines;
  for (const auto& [node, message] : faults) {
    if (lines.size() == traffic_faults_shown) {
      lines.push_back(
          fmt::format("traffic fails on more nodes, {} in all; drover get nodes -o wide lists them", faults.size()));
      break;
    }
    lines.push_back(message);
  }
  return lines;
}

}  // namespace drover
