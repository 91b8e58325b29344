#include "cli/admin/users.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/yaml.hpp"
#include "cli/output.hpp"
#include "io/terminal.hpp"
#include "model/user.hpp"

namespace drover {
namespace {

Result<Strings> namespaces_named_in(const UserOptions& options) {
  Strings names;
  for (const std::string& word : options.namespaces) {
    for (const std::string_view name : split(word, ',')) {
      if (const FieldError objection = check_short_name(name))
        return fail(Code::bad_request, "--namespace: {}", *objection);
      if (std::ranges::count(names, name) == 0) names.emplace_back(name);
    }
  }
  return names;
}

Result<Target> user_named_in(const UserOptions& options) {
  if (const FieldError objection = check_name(options.name))
    return fail(Code::bad_request, "the user's name: {}", *objection);
  return Target{&User::info(), "", options.name};
}

/// Standard output gets only the token, so that it can go into a file.
Task<> hand_over_user_token(Client& client, std::string name, std::string token) {
  say(token);
  const json::object self = (co_await client.call({"GET", self_path})).value_or(json::object());
  const std::vector<Peek> addresses = Peek(self)["addresses"].items();
  if (addresses.empty()) {
    say_to_stderr("warning: the server was started without --listen, so no other host can reach it");
  } else if (is_terminal(STDOUT_FILENO)) {
    say_to_stderr(fmt::format("It is not shown again. {} logs in with: drover login {} --token TOKEN", name,
                              addresses.front().text()));
  }
}

Exit leave_namespaces(Client& client, Target target, Strings names, bool only_lead) {
  CO_TRY_LET(document, co_await client.get(target));
  CO_TRY_LET(user, typed<User>(document));
  User next = *user;
  for (const std::string& name : names) {
    const bool led = std::erase(next.spec.leads, name) > 0;
    if (only_lead && !led) co_return fail(Code::not_found, "{} does not lead {}", target.title(), name);
    if (!only_lead && std::erase(next.spec.namespaces, name) == 0)
      co_return fail(Code::not_found, "{} is not in {}", target.title(), name);
  }
  CO_TRY(co_await client.send("PUT", target.path(), object_json(next)));
  say(fmt::format("{} {} {}", target.title(), only_lead ? "no longer leads" : "is no longer in", join(names, ", ")));
  co_return exit_code::done;
}

Strings texts_in(Peek list) {
  Strings texts;
  for (const Peek item : list.items()) texts.push_back(item.text());
  return texts;
}

}  // namespace

Exit run_user_add(Client& client, UserOptions options) {
  CO_TRY_LET(target, user_named_in(options));
  CO_TRY_LET(names, namespaces_named_in(options));
  Pairs query{{"lead", options.is_lead ? "true" : ""}, {"ttl", options.ttl}};
  for (const std::string& name : names) query.emplace_back("namespace", name);
  if (options.uid) query.emplace_back("uid", std::to_string(*options.uid));
  if (options.gid) query.emplace_back("gid", std::to_string(*options.gid));
  CO_TRY_LET(reply, co_await client.call({"POST", target.path() + "/add", query}));
  for (const Peek name : Peek(reply)["madeNamespaces"].items())
    say_to_stderr(fmt::format("namespace/{} created", name.text()));
  const std::string outcome = Peek(reply)["outcome"].text();
  say_to_stderr(
      fmt::format("{} {}{}", target.title(), outcome, outcome == "created" ? "" : "; their earlier tokens work too"));
  for (const Peek warning : Peek(reply)["warnings"].items()) say_to_stderr("warning: " + warning["message"].text());
  co_await hand_over_user_token(client, options.name, Peek(reply)["token"].text());
  co_return exit_code::done;
}

Exit run_user_token(Client& client, UserOptions options) {
  CO_TRY_LET(target, user_named_in(options));
  const Pairs query{{"keep", options.keeps_tokens ? "true" : ""}, {"ttl", options.ttl}};
  CO_TRY_LET(reply, co_await client.call({"POST", target.path() + "/token", query}));
  if (const std::int64_t revoked = Peek(reply)["revoked"].integer(); revoked > 0)
    say_to_stderr(fmt::format("{} revoked", counted(revoked, "earlier token")));
  co_await hand_over_user_token(client, options.name, Peek(reply)["token"].text());
  co_return exit_code::done;
}

Exit run_user_remove(Client& client, UserOptions options) {
  CO_TRY_LET(target, user_named_in(options));
  CO_TRY_LET(names, namespaces_named_in(options));
  if (!names.empty()) co_return co_await leave_namespaces(client, target, names, options.is_lead);
  CO_TRY(co_await client.call({"DELETE", target.path()}));
  say(fmt::format("{} removed. Their tokens have ended, and their schedules are paused.", target.title()));
  say(fmt::format("Their other Jobs go on. To see them: drover get jobs -A --field-selector spec.user={}",
                  target.name));
  co_return exit_code::done;
}

Exit run_whoami(Client& client, std::string format) {
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  json::object who;
  for (const char* key : {"user", "role", "namespaces", "leads", "uid", "gid", "token", "expires"}) {
    if (const json::value* value = self.if_contains(key)) who[key] = *value;
  }
  if (!format.empty()) {
    print(format == "json" ? to_json(who) + "\n" : to_yaml(who));
    co_return exit_code::done;
  }
  const auto line = [](std::string_view label, const std::string& value) {
    if (!value.empty()) say(fmt::format("{:<12}{}", label, value));
  };
  const Peek facts(who);
  const Strings namespaces = texts_in(facts["namespaces"]);
  line("User:", facts["user"].text());
  line("Role:", facts["role"].text());
  line("Namespaces:", namespaces.empty() ? "all" : join(namespaces, ", "));
  line("Leads:", join(texts_in(facts["leads"]), ", "));
  if (facts["uid"].exists()) line("Runs as:", fmt::format("{}:{}", facts["uid"].integer(), facts["gid"].integer()));
  line("Token:", facts["token"].text());
  line("Expires:", facts["expires"].text());
  co_return exit_code::done;
}

}  // namespace drover
