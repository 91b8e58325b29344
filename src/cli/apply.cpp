#include "api/status.hpp"
#include "cli/awaiting.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/targets.hpp"
#include "model/job.hpp"

namespace drover {
namespace {

/// Puts file, line and column before each cause.
Error with_places(Error error, const std::vector<Document>& documents) {
  for (Cause& cause : error.causes) {
    if (cause.document < documents.size())
      cause.message = fmt::format("{}: {}", documents[cause.document].place_of(cause.field), cause.message);
  }
  return error;
}

}  // namespace

Exit run_apply(Client& client, ApplyOptions options) {
  CO_TRY_LET(documents, read_documents(client, options.files));
  json::object body;
  for (Document& document : documents) array_at(body, "items").emplace_back(std::move(document.body));
  Pairs query{{"namespace", client.ns()}};
  if (options.dry_run) query.emplace_back("dryRun", "All");
  Result<json::object> reply = co_await client.send("POST", "/apis/drover.dev/v1/apply", body, query);
  if (!reply) co_return Failure(with_places(reply.error(), documents));

  std::vector<Awaited> awaited;
  for (std::size_t i = 0; const Peek result : Peek(*reply)["results"].items()) {
    for (const Cause& warning : causes_from(result["warnings"])) {
      say_to_stderr(fmt::format("{}: warning: {}", documents.at(i).place_of(warning.field), warning.message));
    }
    ++i;
    const std::string name = result["name"].text();
    say(fmt::format("{}/{} {}{}", lowercase(result["kind"].text()), name, result["outcome"].text(),
                    options.dry_run ? " (dry run)" : ""));
    for (const Peek address : result["addresses"].items()) say("  " + address.text());
    const Kind* kind = client.kinds().of_document(result.members()).value_or(nullptr);
    if (kind == &Workload::info() || kind == &Job::info())
      awaited.push_back({{kind, result["namespace"].text(), name}, result["generation"].integer()});
  }
  for (const Peek reader : Peek(*reply)["rollouts"].items()) {
    awaited.push_back(
        {{&Workload::info(), reader["namespace"].text(), reader["name"].text()}, reader["generation"].integer()});
    say(fmt::format("{} gets the new values{}", awaited.back().target.title(), options.dry_run ? " (dry run)" : ""));
  }
  CO_TRY_LET(plans, decode<std::vector<Summary>>(to_json((*reply)["plans"]), "plans"));
  for (const Summary& plan : plans) print_plan(plan);
  if (options.wait.wanted) co_return co_await wait_until_ready(client, std::move(awaited), options.wait.timeout);
  co_return exit_code::done;
}

}  // namespace drover
