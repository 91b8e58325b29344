#include "cli/traffic_faults.hpp"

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

NameMap<std::string> traffic_faults_in_table(Peek table) {
  Strings columns;
  for (const Peek column : table["columnDefinitions"].items()) columns.push_back(column["name"].text());
  NameMap<std::string> faults;
  for (const Peek row : table["rows"].items()) {
    NameMap<std::string> cells;
    for (std::size_t i = 0; const Peek cell : row["cells"].items()) {
      if (i < columns.size()) cells[columns[i++]] = cell.text();
    }
    if (cells["Status"].ends_with("Traffic")) faults[cells["Name"]] = cells["Message"];
  }
  return faults;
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
