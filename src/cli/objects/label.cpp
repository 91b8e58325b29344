#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace drover {

Exit run_label(Client& client, Strings words) {
  json::object labels;
  Strings names;
  for (const std::string& word : words) {
    if (const auto halves = cut(word, '=')) {
      labels[halves->first] = halves->second;
    } else if (word.ends_with('-')) {
      labels[word.substr(0, word.size() - 1)] = nullptr;
    } else {
      names.push_back(word);
    }
  }
  co_await learn_kinds_in(client, names);
  CO_TRY_LET(targets, parse_targets(client, names));
  if (targets.front().name.empty())
    co_return fail(Code::bad_request, "say which {}", lowercase(targets.front().kind->name));
  if (labels.empty()) co_return fail(Code::bad_request, "give KEY=VALUE to set a label, or KEY- to remove one");

  json::object patch;
  object_at(patch, "metadata")["labels"] = labels;
  // Tried on all of them first, so that a misspelt name leaves the others as they were.
  for (const Target& target : targets) CO_TRY(co_await client.send("PATCH", target.path(), patch, {{"dryRun", "All"}}));
  for (const Target& target : targets) {
    CO_TRY(co_await client.send("PATCH", target.path(), patch));
    say(target.title() + " labeled");
  }
  co_return exit_code::done;
}

}  // namespace drover
