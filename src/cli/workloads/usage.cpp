#include "base/csv.hpp"
#include "cli/client/client.hpp"
#include "cli/output.hpp"
#include "cli/workloads/reports.hpp"

namespace drover {
namespace {

double figure_at(Peek entry, std::string_view key) {
  const json::value* value = entry.members().if_contains(key);
  return value != nullptr && value->is_number() ? value->to_number<double>() : 0;
}

/// Below an hour there are more decimals, so that a short Job does not show as nothing.
std::string hours_cell(double hours) { return fmt::format("{:.{}f}", hours, hours > 0 && hours < 1 ? 4 : 2); }

/// The user and the namespaces, or the namespace and its weight.
Strings account_cells(Peek entry, bool is_by_user, std::string_view separator) {
  if (!is_by_user) return {entry["namespace"].text(), std::to_string(entry["weight"].integer())};
  Strings namespaces;
  for (const Peek ns : entry["namespaces"].items()) namespaces.push_back(ns.text());
  return {entry["user"].text(), join(namespaces, separator)};
}

void print_usage_table(Peek reply, bool is_by_user) {
  std::vector<Strings> rows{{is_by_user ? "User" : "Namespace", is_by_user ? "Namespaces" : "Weight", "GPU-Hours",
                             "CPU-Hours", "Memory-GiB-Hours", "Share", "Fair-Share"}};
  for (const Peek entry : reply["items"].items()) {
    Strings& row = rows.emplace_back(account_cells(entry, is_by_user, ","));
    if (row.front().empty()) row.front() = "(nobody)";
    for (const std::string_view key : {"gpuHours", "cpuHours", "memoryGiBHours"})
      row.push_back(hours_cell(figure_at(entry, key)));
    for (const std::string_view key : {"share", "fairShare"})
      row.push_back(fmt::format("{:.1f}%", figure_at(entry, key) * 100));
  }
  if (rows.size() > 1) return print_rows(rows);
  say_to_stderr(fmt::format("Nothing was used from {} to {}.", reply["since"].text(), reply["until"].text()));
}

void print_usage_csv(Peek reply, bool is_by_user) {
  print(csv_record({is_by_user ? "user" : "namespace", is_by_user ? "namespaces" : "weight", "gpu_hours", "cpu_hours",
                    "memory_gib_hours", "share", "fair_share"}) +
        "\n");
  for (const Peek entry : reply["items"].items()) {
    Strings row = account_cells(entry, is_by_user, " ");
    for (const std::string_view key : {"gpuHours", "cpuHours", "memoryGiBHours", "share", "fairShare"})
      row.push_back(fmt::format("{:.6f}", figure_at(entry, key)));
    print(csv_record(row) + "\n");
  }
}

}  // namespace

Exit run_usage(Client& client, UsageOptions options) {
  const Pairs query{{"namespace", client.was_given_namespace() ? client.ns() : ""},
                    {"since", options.since},
                    {"until", options.until},
                    {"by", options.by}};
  CO_TRY_LET(reply, co_await client.call({"GET", "/apis/drover.dev/v1/accounting", query}));
  if (options.output == "json") {
    print(to_json(reply) + "\n");
  } else if (options.output == "csv") {
    print_usage_csv(Peek(reply), options.by == "user");
  } else {
    print_usage_table(Peek(reply), options.by == "user");
  }
  co_return exit_code::done;
}

}  // namespace drover
