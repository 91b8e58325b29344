#include "controllers/workloads/summary.hpp"

namespace drover {

void Summary::Stopped::describe(Fields<Stopped>& fields) {
  fields.add("name", &Stopped::name);
  fields.add("node", &Stopped::node);
  fields.add("reason", &Stopped::reason);
}

void Summary::Moved::describe(Fields<Moved>& fields) {
  fields.add("name", &Moved::name);
  fields.add("from", &Moved::from);
  fields.add("to", &Moved::to);
  fields.add("cause", &Moved::cause);
}

void Summary::Seized::describe(Fields<Seized>& fields) {
  fields.add("namespace", &Seized::ns);
  fields.add("workload", &Seized::workload);
  fields.add("name", &Seized::name);
  fields.add("container", &Seized::container);
  fields.add("node", &Seized::node);
  fields.add("by", &Seized::by);
}

void Summary::describe(Fields<Summary>& fields) {
  fields.add("namespace", &Summary::ns);
  fields.add("name", &Summary::name);
  fields.add("desired", &Summary::desired).always();
  fields.add("bounded", &Summary::bounded).always();
  fields.add("placed", &Summary::placed).always();
  fields.add("ready", &Summary::ready).always();
  fields.add("outdated", &Summary::outdated).always();
  fields.add("starts", &Summary::starts);
  fields.add("stops", &Summary::stops);
  fields.add("moves", &Summary::moves);
  fields.add("seizures", &Summary::seizures);
  fields.add("volumes", &Summary::volumes);
  fields.add("adoptions", &Summary::adoptions);
  fields.add("releases", &Summary::releases);
  fields.add("obstacles", &Summary::blocked_reasons);
  fields.add("partial", &Summary::is_partial);
  fields.add("digest", &Summary::digest);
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

  // By who seizes, and from whom.
  std::map<std::pair<std::string, std::string>, Strings> taken;
  for (const Seized& one : seizures) {
    const std::string taker = one.by.starts_with(ns + '/') ? one.by.substr(ns.size() + 1) : one.by;
    taken[{taker, one.ns == ns ? one.workload : qualified(one.ns, one.workload)}].push_back(one.name + " on " +
                                                                                            one.node);
  }
  for (const auto& [parties, names] : taken) {
    const auto& [taker, victim] = parties;
    lines.emplace_back("Seize", fmt::format("{} {} from {}", taker.empty() ? "seize" : taker + " then seizes",
                                            join_some(names, 5), victim.empty() ? "no workload" : victim));
  }
  if (is_partial) lines.emplace_back("Seize", "perhaps seize more than a plan can foresee");
  std::map<ReplacementCause, Strings> by_cause;
  for (const Moved& move : moves)
    by_cause[move.cause].push_back(fmt::format("{} from {} to {}", move.name, move.from, move.to));
  for (const auto& [cause, words] : by_cause) lines.emplace_back(name_of(cause), "move " + join_some(words, 5));
  std::int64_t total = 0;
  Strings nodes;
  for (const auto& [node, count] : starts) {
    total += count;
    nodes.push_back(count == 1 || starts.size() == 1 ? node : fmt::format("{} ({})", node, count));
  }
  if (total > std::ssize(moves))
    lines.emplace_back("Start", fmt::format("start {} on {}", counted(total, "replica"), join_some(nodes, 5)));
  Strings contents;
  for (const auto& [volume, words] : volumes) contents.push_back(fmt::format("{} ({})", volume, words));
  if (!contents.empty()) lines.emplace_back("Data", "use the volume " + join_some(contents, 5));
  return lines;
}

}  // namespace drover
