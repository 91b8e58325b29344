#include "cli/syncs/sync_commands.hpp"

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/sealing.hpp"
#include "base/yaml.hpp"
#include "cli/apply/awaiting.hpp"
#include "cli/apply/sources.hpp"
#include "cli/client/client.hpp"
#include "cli/output.hpp"
#include "model/sync.hpp"

namespace drover {
namespace {

Result<Target> sync_called(const Client& client, std::string_view word) {
  const std::string name(word.substr(word.starts_with("sync/") ? 5 : 0));
  if (const FieldError objection = check_short_name(name))
    return fail(Code::bad_request, "the Sync's name: {}", *objection);
  return client.target(Sync::info(), name);
}

std::string webhook_secret_of(const Target& sync) { return sync.name + ".webhook"; }

Result<json::object> sync_document(const SyncOptions& options, const Target& target) {
  json::object spec{{"url", options.url},
                    {"paths", string_list(options.paths)},
                    {"profiles", string_list(options.profiles)},
                    {"selfHeal", options.heals_drift}};
  for (const auto& [field, text] : NameMap<std::string>{{"ref", options.ref},
                                                        {"secret", options.secret},
                                                        {"interval", options.interval},
                                                        {"variablesFrom", options.variables}}) {
    if (!text.empty()) spec[field] = text;
  }
  NameMap<std::string> arguments;
  TRY(take_settings(options.settings, arguments));
  spec["set"] = string_map(arguments);
  if (options.wants_webhook) spec["webhookSecret"] = webhook_secret_of(target);
  return json::object{{"apiVersion", Sync::info().api_version()},
                      {"kind", Sync::info().name},
                      {"metadata", json::object{{"name", target.name}}},
                      {"spec", spec}};
}

/// The Secret belongs to the Sync, and goes with it.
Task<Result<>> add_webhook(Client& client, const Sync& sync, const Target& target) {
  const std::string secret = to_hex(secure_bytes(24));
  json::object document{{"apiVersion", Secret::info().api_version()}, {"kind", Secret::info().name}};
  slot_at(document, "metadata.name") = webhook_secret_of(target);
  append_at(document, "metadata.ownerReferences", parse_json(encode(sync.as_owner())).value());
  object_at(document, "stringData")[webhook_secret_key] = secret;
  CO_TRY(co_await client.send("POST", Secret::info().path(target.ns), document));
  say(fmt::format("Webhook: POST https://SERVER/hooks/sync/{}/{}", target.ns, target.name));
  say("Its secret: " + secret);
  co_return {};
}

/// Has the commit applied, and fails with the cause if it was not.
Task<Result<std::shared_ptr<const Sync>>> apply_now(Client& client, const Target& target, bool forces) {
  CO_TRY_LET(sync, (co_await client.call({"POST", target.path() + "/now", forces ? Pairs{{"force", "true"}} : Pairs()}))
                       .and_then(typed<Sync>));
  const SyncStatus& status = sync->status;
  if (status.phase == SyncPhase::rolled_back)
    co_return fail(Code::failed, "{}: {}; push a new commit, or try this one again with --force", target.title(),
                   status.message);
  if (status.phase == SyncPhase::failed) co_return fail(Code::failed, "{}: {}", target.title(), status.message);
  for (const std::string& warning : status.warnings) say_to_stderr(warning);
  co_return sync;
}

Exit report_commit(Client& client, const Sync& sync, WaitOptions wait) {
  say(fmt::format("stack/{} is at {}: {}", sync.meta.name, short_commit(sync.status.commit), sync.status.subject));
  if (!wait.wanted) co_return exit_code::done;
  std::vector<WaitTarget> awaited;
  for (const auto& [key, revision] : sync.status.revisions) {
    const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
    awaited.push_back({{&Workload::info(), std::string(ns), std::string(name)}, 0, WaitGoal::last_rollout});
  }
  co_return co_await wait_until_ready(client, std::move(awaited), wait.timeout);
}

Task<Result<json::object>> set_paused(Client& client, const Target& target, bool is_paused) {
  return client.call({"PATCH",
                      target.path(),
                      {},
                      {{"content-type", "application/merge-patch+json"}},
                      to_json(json::object{{"spec", json::object{{"paused", is_paused}}}})});
}

}  // namespace

Exit run_sync_add(Client& client, SyncOptions options) {
  CO_TRY_LET(target, sync_called(client, options.name));
  CO_TRY_LET(document, sync_document(options, target));
  CO_TRY(co_await client.send("POST", Sync::info().path(target.ns), document));
  const Result<std::shared_ptr<const Sync>> sync = co_await apply_now(client, target, options.forces);
  if (!sync) {
    CO_TRY(co_await client.call({"DELETE", target.path()}));
    co_return fail(Code::failed, "{}; it was not added", sync.error().message);
  }
  say(target.title() + " added");
  if (options.wants_webhook) CO_TRY(co_await add_webhook(client, **sync, target));
  co_return co_await report_commit(client, **sync, options.wait);
}

Exit run_sync_list(Client& client, std::string output) {
  CO_TRY_LET(list, co_await client.get(client.target(Sync::info())));
  if (!output.empty()) {
    print(output == "json" ? to_indented_json(list["items"]) : to_yaml(list["items"]));
    co_return exit_code::done;
  }
  const Time now = (co_await CurrentLoop()).now();
  std::vector<Strings> rows{{"NAME", "STATUS", "COMMIT", "APPLIED", "REF", "URL"}};
  Strings troubles;
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(sync, typed<Sync>(item.members()));
    const SyncStatus& status = sync->status;
    rows.push_back({sync->meta.name, std::string(sync->standing()), short_commit(status.commit),
                    status.applied == Time() ? "never" : format_age(std::max(now - status.applied, 0ms)),
                    sync->spec.ref, sync->spec.url});
    if (!status.message.empty()) troubles.push_back(fmt::format("{}: {}", sync->meta.name, status.message));
    for (const std::string& line : status.drift) troubles.push_back(fmt::format("{}: {}", sync->meta.name, line));
  }
  if (rows.size() == 1) say_to_stderr(fmt::format("No syncs found in the namespace {}.", client.ns()));
  if (rows.size() > 1) print_rows(rows);
  for (const std::string& line : troubles) say(line);
  co_return exit_code::done;
}

Exit run_sync_now(Client& client, std::string name, bool forces, WaitOptions wait) {
  CO_TRY_LET(target, sync_called(client, name));
  CO_TRY_LET(sync, co_await apply_now(client, target, forces));
  co_return co_await report_commit(client, *sync, wait);
}

Exit run_sync_pause(Client& client, std::string name) {
  CO_TRY_LET(target, sync_called(client, name));
  CO_TRY(co_await set_paused(client, target, true));
  say(target.title() + " paused");
  co_return exit_code::done;
}

Exit run_sync_resume(Client& client, std::string name, bool takes_over) {
  CO_TRY_LET(target, sync_called(client, name));
  if (takes_over) CO_TRY(co_await client.call({"POST", target.path() + "/takeover"}));
  CO_TRY_LET(sync, (co_await set_paused(client, target, false)).and_then(typed<Sync>));
  say(fmt::format("{} resumed, with the rights of {}", target.title(), sync->status.author.in_words()));
  co_return exit_code::done;
}

Exit run_sync_remove(Client& client, std::string name) {
  CO_TRY_LET(target, sync_called(client, name));
  CO_TRY(co_await client.call({"DELETE", target.path()}));
  say(fmt::format("{0} removed; stack/{1} runs on, until you run: drover delete stack {1}", target.title(),
                  target.name));
  co_return exit_code::done;
}

}  // namespace drover
