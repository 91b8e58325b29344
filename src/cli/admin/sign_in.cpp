#include "cli/admin/sign_in.hpp"

#include <unistd.h>

#include <iostream>

#include "base/waiting.hpp"
#include "cli/client/client.hpp"
#include "cli/client/contexts.hpp"
#include "cli/output.hpp"
#include "io/terminal.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

constexpr const char* oidc_path = "/oidc";

Failure token_is_needed(std::string_view why) {
  return fail(Code::bad_request, "give a token with --token, or in DROVER_TOKEN; {}", why);
}

/// Asks a server that is not trusted yet, so nothing secret may be sent, and the answer is only a claim.
Task<Result<json::object>> ask_stranger_for_offer(Endpoint server) {
  constexpr std::size_t largest_offer = 64U << 10U;
  CO_TRY_LET(tls, Tls::with({.accepts_any_server = true}));
  CO_TRY_LET(connection, co_await tls.connect(std::move(server)));
  CO_TRY_LET(response, co_await send_request(std::move(connection), {"GET", oidc_path}));
  CO_TRY_LET(body, co_await read_to_end(*response.stream, largest_offer));
  if (response.status != 200) co_return fail(Code::unavailable, "it answered {}", response.status);
  co_return parse_json_object(body);
}

Task<Result<json::object>> first_offer_of(Remote servers) {
  Result<json::object> offer = fail(Code::unavailable, "there is no server");
  for (std::size_t tried = 0; tried < servers.size() && !offer; ++tried, servers.try_next_server())
    offer = co_await with_timeout(10s, ask_stranger_for_offer(servers.current()));
  co_return offer;
}

bool is_whole_pin(std::string_view pin) {
  return pin.size() == 32 && pin.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// As ssh does with a host that it has not met.
Result<> confirm_pin(const std::string& servers, const std::string& pin) {
  if (!is_terminal(STDIN_FILENO))
    return fail(Code::bad_request,
                "nothing shows yet that {} is your cluster. If `drover config login` there prints the same, run: "
                "drover login {} --pin {}",
                servers, servers, pin);
  say_to_stderr(fmt::format("{} says that its pin is {}.", servers, pin));
  print_to_stderr("Is that the pin that your admin gave you? [y/N] ");
  std::string answer;
  std::getline(std::cin, answer);
  if (is_among(lowercase(trim(answer)), "y yes")) return {};
  return fail(Code::bad_request, "nothing was done; an admin sees the pin with: drover config login");
}

Task<Result<std::string>> await_device_session(Client& client, json::object start) {
  const Loop& loop = co_await CurrentLoop();
  Duration interval = parse_duration(Peek(start)["interval"].text()).value_or(5s);
  const Duration deadline = loop.uptime() + parse_duration(Peek(start)["lifetime"].text()).value_or(15min);
  const json::object question{{"handle", Peek(start)["handle"].text()}};
  std::string last_trouble;
  while (loop.uptime() < deadline) {
    co_await sleep(interval);
    const Result<json::object> reply = co_await client.send("POST", "/oidc/device/session", question);
    if (!reply && reply.error().code != Code::unavailable) co_return Failure(reply.error());
    if (!reply) {
      if (std::exchange(last_trouble, reply.error().message) != reply.error().message)
        say_to_stderr(fmt::format("warning: {}; trying again", last_trouble));
      continue;
    }
    if (std::string token = Peek(*reply)["token"].text(); !token.empty()) {
      say_to_stderr(fmt::format("This sign-in lasts until {}.", Peek(*reply)["expires"].text()));
      co_return token;
    }
    // RFC 8628 sets the amount.
    if (Peek(*reply)["slowDown"].is_true()) interval += 5s;
  }
  co_return fail(Code::unauthorized, "the code was not entered in time; run drover login again");
}

}  // namespace

Task<Result<std::string>> sign_in_by_device(std::string servers, std::string pin) {
  if (!pin.empty() && !is_whole_pin(pin))
    co_return fail(Code::bad_request, "--pin: {} is not the 32 hex digits that drover config login prints", quote(pin));
  CO_TRY_LET(unchecked, Remote::to(servers, "unknown"));
  const Result<json::object> offer = co_await first_offer_of(unchecked);
  if (!offer)
    co_return token_is_needed(fmt::format("{} cannot be asked for a sign-in: {}", servers, offer.error().message));
  const std::string shown = Peek(*offer)["pin"].text();
  if (!is_whole_pin(shown)) co_return token_is_needed("this cluster has no identity provider to sign in through");
  if (pin.empty()) CO_TRY(confirm_pin(servers, shown));

  CO_TRY_LET(remote, Remote::to(servers, pin.empty() ? shown : pin));
  Client client(std::move(remote), "", "");
  CO_TRY_LET(start, co_await client.call({"POST", "/oidc/device"}));
  const Peek given(start);
  const bool has_code_in_url = !given["completeUrl"].text().empty();
  say_to_stderr("Open this address in a browser, on any machine:");
  say_to_stderr("  " + given[has_code_in_url ? "completeUrl" : "url"].text());
  say_to_stderr(fmt::format("{} {}. Waiting...", has_code_in_url ? "Check that it shows the code" : "Enter the code",
                            given["userCode"].text()));
  co_return co_await await_device_session(client, start);
}

Exit run_logout(std::string context) {
  CO_TRY_LET(contexts, Contexts::load());
  if (context.empty()) context = contexts.current;
  const Context* saved = lookup(contexts.all, context);
  if (context.empty()) co_return fail(Code::not_found, "you are not logged in; see drover context list");
  if (saved == nullptr)
    co_return fail(Code::not_found, "there is no context {}; see drover context list", quote(context));
  CO_TRY_LET(client, Client::remote(saved->servers, saved->token, ""));
  const Result<json::object> ended = co_await client->call({"POST", "/apis/drover.dev/v1/signout"});
  const bool is_no_session = !ended && ended.error().code == Code::bad_request;
  // A token that the server no longer knows has ended already.
  if (!ended && !is_no_session && ended.error().code != Code::unauthorized) co_return Failure(ended.error());
  contexts.all.erase(context);
  if (contexts.current == context) contexts.current.clear();
  CO_TRY(contexts.save());
  say(is_no_session ? fmt::format("Forgot {}. Its token works until it is revoked.", context)
                    : fmt::format("Logged out of {}.", context));
  co_return exit_code::done;
}

Exit run_config_login(Client& client) {
  CO_TRY_LET(offer, co_await client.call({"GET", oidc_path}));
  if (!Peek(offer)["pin"].exists())
    co_return fail(Code::not_found, "people cannot sign in without a token until you apply an IdentityProvider");
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  const std::vector<Peek> addresses = Peek(self)["addresses"].items();
  const Remote* servers = std::get_if<Remote>(&client.transport());
  if (servers == nullptr && addresses.empty())
    co_return fail(Code::bad_request, "the server was started without --listen, so nobody can reach it to sign in");
  say(fmt::format("drover login {} --pin {}", servers != nullptr ? servers->current().text() : addresses.front().text(),
                  Peek(offer)["pin"].text()));
  co_return exit_code::done;
}

}  // namespace drover
