#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace drover {

Exit run_patch(Client& client, Strings words, std::string patch, bool is_list, bool dry_run) {
  const Result<json::value> parsed = parse_json(patch);
  if (!parsed) co_return fail(Code::bad_request, "--patch: {}", parsed.error().message);
  if (is_list ? !parsed->is_array() : !parsed->is_object())
    co_return fail(Code::bad_request, "--patch: give a JSON object, or with --type=json a list of operations");
  co_await learn_kinds_in(client, words);
  CO_TRY_LET(targets, parse_targets(client, words));
  if (targets.size() != 1 || targets.front().name.empty())
    co_return fail(Code::bad_request, "name one object, as KIND/NAME");
  const Pairs headers{{"content-type", is_list ? "application/json-patch+json" : "application/merge-patch+json"}};
  const Pairs query = dry_run ? Pairs{{"dryRun", "All"}} : Pairs();
  CO_TRY(co_await client.call({"PATCH", targets.front().path(), query, headers, std::move(patch)}));
  say(fmt::format("{} patched{}", targets.front().title(), dry_run ? " (dry run)" : ""));
  co_return exit_code::done;
}

}  // namespace drover
