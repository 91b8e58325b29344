#include "cli/admin/audit.hpp"

#include "cli/client/client.hpp"
#include "cli/output.hpp"

namespace drover {
namespace {

constexpr std::int64_t usual_audit_tail = 100;

void print_audit_table(const std::vector<Peek>& entries, bool is_wide) {
  std::vector<Strings> rows{{"TIME", "USER", "VERB", "NAMESPACE", "OBJECT", "RESULT"}};
  if (is_wide) rows.front().emplace_back("TOKEN");
  for (const Peek entry : entries) {
    const Time time = parse_time(entry["time"].text()).value_or(Time());
    std::string result = entry["result"].text();
    if (result != "ok") result += fmt::format(" ({})", entry["status"].integer());
    Strings row{format_time(std::chrono::floor<std::chrono::seconds>(time)),
                entry["user"].text(),
                entry["verb"].text(),
                entry["namespace"].text(),
                entry["object"].text(),
                result};
    if (is_wide) row.push_back(entry["token"].text());
    for (std::string& cell : row) {
      if (cell.empty()) cell = "-";
    }
    rows.push_back(std::move(row));
  }
  print_rows(rows);
}

}  // namespace

Exit run_audit(Client& client, AuditOptions options) {
  const bool is_cut_short = !options.tail && options.since.empty() && options.output != "json";
  if (is_cut_short) options.tail = usual_audit_tail;
  Pairs query{{"since", options.since}, {"user", options.user}};
  if (client.was_given_namespace()) query.emplace_back("namespace", client.ns());
  if (options.tail) query.emplace_back("tail", std::to_string(*options.tail));
  CO_TRY_LET(reply, co_await client.call({"GET", "/apis/drover.dev/v1/audit", query}));
  const std::vector<Peek> entries = Peek(reply)["items"].items();
  if (options.output == "json") {
    for (const Peek entry : entries) print(to_json(entry.members()) + '\n');
    co_return exit_code::done;
  }
  if (entries.empty()) {
    say_to_stderr("The audit log has no such entries.");
    co_return exit_code::done;
  }
  print_audit_table(entries, options.output == "wide");
  if (is_cut_short && std::ssize(entries) == usual_audit_tail)
    say_to_stderr(fmt::format("These are the last {}. For more, give --since or --tail.", usual_audit_tail));
  co_return exit_code::done;
}

}  // namespace drover
