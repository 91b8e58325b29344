#include "base/random.hpp"
#include "cli/admin/sign_in.hpp"
#include "cli/client/client.hpp"
#include "cli/client/contexts.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/terminal.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

Duration usual_lifetime(std::string_view role) {
  // Whoever joins a server gets every key.
  if (role == name_of(Role::server)) return 1h;
  return role == name_of(Role::node) ? 24h : 90 * 24h;
}

std::string_view command_that_takes(std::string_view role) {
  if (role == name_of(Role::server)) return "server --join";
  return role == name_of(Role::node) ? "join" : "login";
}

Result<Contexts> contexts_with(const std::string& name) {
  TRY_LET(contexts, Contexts::load());
  if (name == local_context || contexts.all.contains(name)) return contexts;
  return fail(Code::not_found, "there is no context {}; see drover context list", quote(name));
}

/// From the token of an earlier login. Empty if there was none.
std::string pin_known_for(const Contexts& contexts, const std::string& servers) {
  for (const auto& [name, context] : contexts.all) {
    if (context.servers == servers) return TokenText::parse(context.token).value_or(TokenText()).pin;
  }
  return "";
}

}  // namespace

Result<std::string> token_from(const std::string& flag) {
  if (flag.empty()) return environment_variable("DROVER_TOKEN").value_or("");
  if (flag != "-") return flag;
  TRY_LET(text, is_terminal(STDIN_FILENO) ? ask_in_secret("Token: ") : read_all(STDIN_FILENO, "standard input", 4096));
  return std::string(trim(text));
}

Task<Result<std::string>> create_token(Client& client, std::string name, json::object spec) {
  CO_TRY_LET(token, co_await client.send("POST", Token::info().path(),
                                         {{"apiVersion", Token::info().api_version()},
                                          {"kind", "Token"},
                                          {"metadata", json::object{{"name", name}}},
                                          {"spec", spec}}));
  co_return Peek(token)["status"]["token"].text();
}

Exit run_token_create(Client& client, TokenOptions options) {
  json::object spec{{"role", options.role}};
  if (client.was_given_namespace()) spec["namespace"] = client.ns();
  if (options.role == name_of(Role::project) && !client.was_given_namespace())
    co_return fail(Code::bad_request, "say which namespace the project token is for, with --namespace");
  if (options.ttl != "never") {
    const Result<Duration> lifetime = options.ttl.empty() ? usual_lifetime(options.role) : parse_duration(options.ttl);
    if (!lifetime || *lifetime <= 0s)
      co_return fail(Code::bad_request, "--ttl: {} is neither a time, such as 1h or 30d, nor never",
                     quote(options.ttl));
    spec["ttl"] = format_duration(*lifetime);
  }
  const std::string name =
      options.name.empty() ? fmt::format("{}-{}", options.role, Random::from_system().name_suffix()) : options.name;
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  CO_TRY_LET(token, co_await create_token(client, name, std::move(spec)));
  say(token);
  const std::vector<Peek> addresses = Peek(self)["addresses"].items();
  if (addresses.empty()) {
    say_to_stderr("warning: the server was started without --listen, so no other host can reach it");
  } else if (is_terminal(STDOUT_FILENO)) {
    say_to_stderr(fmt::format("This is {}, and is not shown again. On the other host: drover {} {} --token TOKEN", name,
                              command_that_takes(options.role), addresses.front().text()));
  }
  co_return exit_code::done;
}

Exit run_token_revoke(Client& client, Strings names) {
  RemoveOptions options{.words = {"token"}};
  // The token itself will do for its name.
  for (const std::string& name : names)
    options.words.push_back(TokenText::parse(name).map([](const TokenText& text) { return text.name; }).value_or(name));
  return run_delete(client, std::move(options));
}

Exit run_login(LoginOptions options) {
  const std::string name = options.name.empty() ? std::string(split(options.servers, ',').front()) : options.name;
  if (name == local_context) co_return fail(Code::bad_request, "--name: {} stands for the server on this host", name);
  CO_TRY_LET(contexts, Contexts::load());
  CO_TRY_LET(token, options.pin.empty() ? token_from(options.token) : "");
  const Context* earlier = lookup(contexts.all, options.servers);
  // A context is named after its first server, unless it was given a name.
  if (earlier != nullptr && (token.empty() || !Endpoint::parse(options.servers))) options.servers = earlier->servers;
  if (token.empty()) {
    const std::string pin = options.pin.empty() ? pin_known_for(contexts, options.servers) : options.pin;
    CO_TRY_LET(signed_in, co_await sign_in_by_device(options.servers, pin));
    token = signed_in;
    // Another command may have changed the file during the wait.
    CO_TRY_LET(present, Contexts::load());
    contexts = present;
  }
  CO_TRY_LET(client, Client::remote(options.servers, token, ""));
  CO_TRY_LET(self, co_await client->call({"GET", self_path}));
  const std::string user = Peek(self)["user"].text();
  Context context{options.servers, token, Peek(self)["role"].text(),
                  user.empty() ? Peek(self)["namespace"].text() : ""};
  context.learn(client->news());
  if (command_that_takes(context.role) != "login")
    co_return fail(Code::bad_request, "that token is for drover {}", command_that_takes(context.role));
  contexts.all[name] = context;
  contexts.current = name;
  CO_TRY(contexts.save());
  say(fmt::format("Logged in as {}{}. The context is {}.", user.empty() ? context.role : user,
                  context.ns.empty() ? "" : " of the namespace " + context.ns, name));
  co_return exit_code::done;
}

Exit run_context_list() {
  CO_TRY_LET(contexts, Contexts::load());
  json::object table;
  for (const char* column : {"Current", "Name", "Servers", "Role", "Namespace"})
    array_at(table, "columnDefinitions").push_back(json::object{{"name", column}});
  const auto add = [&](std::string_view name, bool is_current, const Context& context) {
    json::object row;
    row["cells"] = string_list({is_current ? "*" : " ", std::string(name),
                                with_learned(context.servers, context.learned), context.role, context.ns});
    array_at(table, "rows").emplace_back(std::move(row));
  };
  add(local_context, contexts.current.empty(), {local_server(), "", "admin"});
  for (const auto& [name, context] : contexts.all) add(name, name == contexts.current, context);
  TablePrinter({}).print(Peek(table));
  co_return exit_code::done;
}

Exit run_context_use(std::string name) {
  CO_TRY_LET(contexts, contexts_with(name));
  contexts.current = name == local_context ? "" : name;
  CO_TRY(contexts.save());
  say(fmt::format("The context is {}.", name));
  if (environment_variable("DROVER_HOST")) say_to_stderr("warning: DROVER_HOST is set, and comes before the context");
  co_return exit_code::done;
}

Exit run_context_delete(std::string name) {
  CO_TRY_LET(contexts, contexts_with(name));
  if (contexts.all.erase(name) == 0) co_return fail(Code::bad_request, "{} is always there", name);
  if (contexts.current == name) contexts.current.clear();
  CO_TRY(contexts.save());
  say(fmt::format("Forgot {}. Its token works until it is revoked.", name));
  co_return exit_code::done;
}

}  // namespace drover
