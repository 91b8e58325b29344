#include "control/summary.hpp"

namespace drover {

void Summary::Stopped::describe(Fields<Stopped>& fields) {
  fields.add("name", &Stopped::name);
  fields.add("node", &Stopped::node);
  fields.add("reason", &Stopped::reason);
}

void Summary::describe(Fields<Summary>& fields) {
  fields.add("namespace", &Summary::ns);
  fields.add("name", &Summary::name);
  fields.add("desired", &Summary::desired).always();
  fields.add("placed", &Summary::placed).always();
  fields.add("ready", &Summary::ready).always();
  fields.add("outdated", &Summary::outdated).always();
  fields.add("starts", &Summary::starts);
  fields.add("stops", &Summary::stops);
  fields.add("adoptions", &Summary::adoptions);
  fields.add("releases", &Summary::releases);
  fields.add("obstacles", &Summary::obstacles);
}

std::vector<std::pair<std::string_view, std::string>> Summary::actions() const {
  std::vector<std::pair<std::string_view, std::string>> lines;
  if (!adoptions.empty()) lines.emplace_back("Adopt", "adopt " + join_some(adoptions));
  if (!releases.empty()) lines.emplace_back("Release", "release " + join_some(releases));

  NameMap<Strings> by_reason;
  for (const Stopped& stop : stops)
    by_reason[stop.reason].push_back(stop.node.empty() ? stop.name : stop.name + " on " + stop.node);
  for (const auto& [reason, names] : by_reason)
    lines.emplace_back("Stop", fmt::format("stop {}: {}", join_some(names), reason));

  std::int64_t total = 0;
  Strings nodes;
  for (const auto& [node, count] : starts) {
    total += count;
    nodes.push_back(count == 1 || starts.size() == 1 ? node : fmt::format("{} ({})", node, count));
  }
  if (total > 0)
    lines.emplace_back("Start", fmt::format("start {} on {}", counted(total, "replica"), join_some(nodes, 5)));
  return lines;
}

}  // namespace drover
