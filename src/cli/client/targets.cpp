#include "cli/client/targets.hpp"

#include "model/job.hpp"
#include "model/stack.hpp"
#include "model/workload.hpp"

namespace drover {
namespace {

Result<Target> named_target(const Client& client, std::string_view kind_word, std::string_view name) {
  TRY_LET(kind, client.kinds().called(kind_word));
  if (const FieldError objection = check_name(name)) return fail(Code::bad_request, "{}", *objection);
  return client.target(*kind, std::string(name));
}

}  // namespace

Result<std::vector<Target>> parse_targets(const Client& client, const Strings& words) {
  std::vector<Target> targets;
  if (words.empty()) return fail(Code::bad_request, "say what: KIND NAME, or KIND/NAME");
  if (cut(words.front(), '/')) {
    for (const std::string& word : words) {
      const auto halves = cut(word, '/');
      if (!halves) return fail(Code::bad_request, "write {} as KIND/NAME, like the first", quote(word));
      TRY_LET(target, named_target(client, halves->first, halves->second));
      targets.push_back(target);
    }
    return targets;
  }
  for (const std::string_view kind_word : split(words.front(), ',')) {
    TRY_LET(kind, client.kinds().called(kind_word));
    if (words.size() == 1) targets.push_back(client.target(*kind));
    for (const std::string& name : std::span(words).subspan(1)) {
      TRY_LET(target, named_target(client, kind_word, name));
      targets.push_back(target);
    }
  }
  return targets;
}

Pairs selector_query(const std::string& labels, const std::string& fields) {
  Pairs query;
  if (!labels.empty()) query.emplace_back("labelSelector", labels);
  if (!fields.empty()) query.emplace_back("fieldSelector", fields);
  return query;
}

Task<Result<std::vector<Target>>> expand_targets(Client& client, std::vector<Target> targets, Pairs query) {
  std::vector<Target> named;
  for (const Target& target : targets) {
    if (!target.name.empty()) {
      if (!query.empty()) co_return fail(Code::bad_request, "give names or a selector, not both");
      named.push_back(target);
      continue;
    }
    CO_TRY_LET(list, co_await client.get(target, query));
    for (const Peek item : Peek(list)["items"].items())
      named.push_back({target.kind, target.ns, item["metadata"]["name"].text()});
  }
  co_return named;
}

Result<Target> workload_called(const Client& client, const std::string& word) {
  TRY_LET(targets, parse_targets(client, cut(word, '/') ? Strings{word} : Strings{"workload", word}));
  if (targets.front().kind != &Workload::info()) return fail(Code::bad_request, "{} is not a workload", quote(word));
  return targets.front();
}

Result<Target> stack_called(const Client& client, std::string_view word) {
  if (word.starts_with("stack/")) word.remove_prefix(6);
  if (const FieldError objection = check_short_name(word))
    return fail(Code::bad_request, "the Stack's name: {}", *objection);
  return client.target(Stack::info(), std::string(word));
}

Task<> learn_kinds_in(Client& client, const Strings& words) {
  // Whatever else is wrong with them is told again when they are read.
  if (!words.empty() && !parse_targets(client, words)) (void)co_await client.learn_kinds();
}

Task<Result<Target>> find_workload_or_replica(Client& client, std::string word) {
  const bool has_kind = cut(word, '/').has_value();
  CO_TRY_LET(targets, parse_targets(client, has_kind ? Strings{word} : Strings{"workload,replica,job", word}));
  for (const Target& target : targets) {
    if (target.kind != &Workload::info() && target.kind != &Replica::info() && target.kind != &Job::info())
      co_return fail(Code::bad_request, "{} is neither a workload nor a replica nor a job", quote(word));
    const Result<json::object> found = co_await client.get(target);
    if (found && target.kind == &Job::info()) {
      const Peek status = Peek(*found)["status"];
      if (status["lastJob"].exists())
        co_return co_await find_workload_or_replica(client, "job/" + status["lastJob"].text());
      if (status["workload"].exists()) co_return client.target(Workload::info(), status["workload"].text());
      co_return fail(Code::conflict, "{} has run nothing. {}", target.title(), status["message"].text());
    }
    if (found) co_return target;
    if (has_kind || found.error().code != Code::not_found) co_return Failure(found.error());
  }
  co_return fail(Code::not_found, "there is no workload or replica {} in the namespace {}", quote(word),
                 quote(client.ns()));
}

Task<Result<std::vector<json::object>>> replicas_of(Client& client, Target target) {
  const std::string_view field = target.kind == &Workload::info() ? owner_field : "metadata.name";
  CO_TRY_LET(list, co_await client.get({&Replica::info(), target.ns},
                                       selector_query("", fmt::format("{}={}", field, target.name))));
  std::vector<json::object> replicas;
  for (json::value& item : array_at(list, "items")) replicas.push_back(std::move(item.as_object()));
  std::ranges::stable_partition(replicas,
                                [](const json::object& replica) { return Peek(replica)["status"]["ready"].is_true(); });
  co_return replicas;
}

Task<Result<std::vector<std::shared_ptr<const Replica>>>> current_replicas_of(Client& client, Target target) {
  CO_TRY_LET(documents, co_await replicas_of(client, target));
  std::vector<std::shared_ptr<const Replica>> replicas;
  for (json::object& document : documents) {
    CO_TRY_LET(replica, typed<Replica>(std::move(document)));
    // A Job has ended a moment before its last replica's stop has, and that replica stays, with its files.
    const bool stays = !replica->is_stopping() || (replica->spec.run && replica->spec.stop->remains == Remains::kept);
    if (stays || target.kind == &Replica::info()) replicas.push_back(replica);
  }
  co_return replicas;
}

}  // namespace drover
