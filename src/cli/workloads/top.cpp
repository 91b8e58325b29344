#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace drover {
namespace {

/// For CPU and then for memory: what is used, and what part that is of `whole`.
void add_usage(Peek entry, std::string_view whole, Strings& row) {
  for (const std::string_view field : {"cpuMillis", "memoryBytes"}) {
    const Peek used = entry["used"][field];
    const std::int64_t all = entry[whole][field].integer();
    row.push_back(!used.exists()         ? ""
                  : field == "cpuMillis" ? fmt::format("{}m", used.integer())
                                         : fmt::format("{:.1f}Mi", static_cast<double>(used.integer()) / 0x1p20));
    row.push_back(used.exists() && all > 0 ? fmt::format("{}%", used.integer() * 100 / all) : "");
  }
}

bool any_has_gpus(Peek entries) {
  return std::ranges::any_of(entries.items(), [](Peek entry) { return entry["gpus"].exists(); });
}

/// The mean load of some GPUs, and the memory that is in use of all that they have. What is not known is left blank.
void add_gpu_usage(const std::vector<Peek>& gpus, Strings& row) {
  std::int64_t load = 0;
  std::int64_t loads = 0;
  std::int64_t used = 0;
  std::int64_t all = 0;
  for (const Peek gpu : gpus) {
    load += gpu["loadPercent"].integer();
    loads += gpu["loadPercent"].exists() ? 1 : 0;
    // The memory of a MIG instance is part of its GPU's.
    if (!gpu["usedBytes"].exists() || (gpus.size() > 1 && gpu["parent"].exists())) continue;
    used += gpu["usedBytes"].integer();
    all += gpu["memoryBytes"].integer();
  }
  row.push_back(loads == 0 ? "" : fmt::format("{}%", load / loads));
  row.push_back(all == 0 ? "" : fmt::format("{}Mi/{}Mi", used >> 20U, all >> 20U));
}

void print_gpus(Peek nodes) {
  std::vector<Strings> rows{{"Node", "GPU", "Model", "Load", "Memory", "Replicas"}};
  for (const Peek node : nodes.items()) {
    for (const Peek gpu : node["gpus"].items()) {
      Strings& row = rows.emplace_back(Strings{node["name"].text(), gpu["index"].text(), gpu["model"].text()});
      add_gpu_usage({gpu}, row);
      Strings holders;
      for (const Peek holder : gpu["replicas"].items()) holders.push_back(holder.text());
      row.push_back(join_some(holders));
    }
  }
  print_rows(rows);
}

void print_nodes(Peek nodes) {
  std::vector<Strings> rows{{"Node", "Replicas", "CPU", "CPU%", "Memory", "Memory%"}};
  const bool has_gpus = any_has_gpus(nodes);
  if (has_gpus) rows.front().insert(rows.front().end(), {"GPU-Load", "GPU-Memory"});
  for (const Peek node : nodes.items()) {
    add_usage(node, "allocatable",
              rows.emplace_back(Strings{node["name"].text(), std::to_string(node["replicas"].integer())}));
    if (has_gpus) add_gpu_usage(node["gpus"].items(), rows.back());
  }
  print_rows(rows);
}

/// With no `ns`, those of all namespaces.
void print_replicas(Peek replicas, const std::string& ns) {
  std::vector<Strings> rows{{"Replica", "Node", "CPU", "Of-Request", "Memory", "Of-Request"}};
  const bool has_gpus = any_has_gpus(replicas);
  if (has_gpus) rows.front().insert(rows.front().end(), {"GPU-Load", "GPU-Memory"});
  NameMap<Strings> unmeasured;
  for (const Peek replica : replicas.items()) {
    if (!ns.empty() && replica["namespace"].text() != ns) continue;
    const std::string name =
        ns.empty() ? qualified(replica["namespace"].text(), replica["name"].text()) : replica["name"].text();
    add_usage(replica, "requested", rows.emplace_back(Strings{name, replica["node"].text()}));
    if (has_gpus) add_gpu_usage({replica["gpus"]}, rows.back());
    if (replica["error"].exists()) unmeasured[replica["error"].text()].push_back(name);
  }
  print_rows(rows);
  for (const auto& [why, names] : unmeasured)
    say_to_stderr(fmt::format("No figures for {}: {}.", join_some(names), why));
}

}  // namespace

Exit run_top(Client& client, std::string what, bool all_namespaces) {
  const std::string ns = all_namespaces ? "" : client.ns();
  const auto ask = [&](const std::string& about) {
    return client.call({"GET", "/apis/drover.dev/v1/usage", {{"namespace", about}}});
  };
  bool has_nodes = !what.starts_with("replica");
  Result<json::object> usage = co_await ask(has_nodes ? "" : ns);
  // A project's token sees its replicas, and no nodes.
  if (!usage && usage.error().code == Code::forbidden && what.empty()) {
    has_nodes = false;
    usage = co_await ask(ns);
  }
  CO_TRY(usage);
  if (what.starts_with("gpu")) {
    print_gpus(Peek(*usage)["nodes"]);
    co_return exit_code::done;
  }
  if (has_nodes) print_nodes(Peek(*usage)["nodes"]);
  if (has_nodes && what.empty()) print("\n");
  if (!what.starts_with("node")) print_replicas(Peek(*usage)["replicas"], ns);
  co_return exit_code::done;
}

}  // namespace drover
