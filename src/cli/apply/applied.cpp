#include "cli/apply/applied.hpp"

#include "cli/output.hpp"
#include "model/job.hpp"
#include "model/oam/application.hpp"

namespace drover {

std::string title_in(Peek entry) { return qualified(lowercase(entry["kind"].text()), entry["name"].text()); }

std::vector<WaitTarget> report_applied(const Client& client, Peek reply, bool dry_run, StackReport stack_report) {
  const auto tell = [dry_run](Peek entry, std::string_view words) {
    say(fmt::format("{} {}{}", title_in(entry), words, dry_run ? " (dry run)" : ""));
  };
  std::vector<WaitTarget> awaited;
  for (const Peek result : reply["results"].items()) {
    tell(result, result["outcome"].text());
    for (const Peek address : result["addresses"].items()) say("  " + address.text());
    const Kind* kind = client.kinds().of_document(result.members()).value_or(nullptr);
    if (kind == &Workload::info() || kind == &Job::info() || kind == &oam::Application::info() ||
        (kind != nullptr && kind->oam_part == "workload"))
      awaited.push_back({{kind, result["namespace"].text(), result["name"].text()}, result["generation"].integer()});
  }
  for (const Peek reader : reply["rollouts"].items()) {
    awaited.push_back(
        {{&Workload::info(), reader["namespace"].text(), reader["name"].text()}, reader["generation"].integer()});
    tell(reader, "gets the new values");
  }
  for (const Peek moved : reply["images"].items())
    tell(moved,
         fmt::format("gets {} at {}, in place of {}", moved["image"].text(), moved["to"].text(), moved["from"].text()));
  for (const Peek dependent : reply["restarts"].items()) {
    awaited.push_back({{&Workload::info(), dependent["namespace"].text(), dependent["name"].text()},
                       dependent["generation"].integer()});
    tell(dependent, "restarts after what it depends on");
  }
  for (const Peek stack : stack_report == StackReport::all ? reply["stacks"].items() : std::vector<Peek>())
    tell(stack, stack["outcome"].text());
  for (const Peek member : reply["pruned"].items())
    tell(member, member["dataOn"].exists() ? fmt::format("is kept, with its data on {}, and is no longer in the Stack",
                                                         member["dataOn"].text())
                                           : "pruned");
  Strings left;
  for (const Peek member : stack_report == StackReport::all ? reply["left"].items() : std::vector<Peek>())
    left.push_back(title_in(member));
  if (!left.empty())
    say_to_stderr(fmt::format("note: the files no longer have {}; --prune removes that", join_some(left)));
  return awaited;
}

}  // namespace drover
