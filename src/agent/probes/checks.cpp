#include "agent/probes/checks.hpp"

#include "agent/probes/grpc_health.hpp"
#include "base/version.hpp"
#include "io/http.hpp"
#include "io/tls.hpp"

namespace drover {
namespace {

Task<Result<>> check_http(StreamPtr connection, const HttpCheck& check) {
  if (check.scheme == Scheme::https) {
    CO_TRY_LET(tls, Tls::with({.accepts_any_server = true}));
    CO_TRY_LET(secured, co_await tls.secure(std::move(connection), {.host = "localhost"}));
    connection = std::move(secured);
  }
  HttpRequest request{.path = check.path};
  for (const HttpHeader& header : check.headers) request.headers.emplace_back(lowercase(header.name), header.value);
  if (request.headers.get("user-agent").empty())
    request.headers.emplace_back("user-agent", fmt::format("drover-probe/{}", version()));
  request.headers.emplace_back("connection", "close");
  CO_TRY_LET(response, co_await send_request(std::move(connection), std::move(request)));
  if (response.status < 200 || response.status >= 400)
    co_return fail(Code::failed, "GET {} was answered with {}", check.path, response.status);
  co_return {};
}

Task<Result<>> check_command(Runtime& runtime, const std::string& id, const ExecCheck& check) {
  CO_TRY_LET(session, co_await runtime.exec(id, {.command = check.command, .user = check.user}));
  // The output is not kept: it could hold a secret, and messages are shown and stored in the clear.
  co_await drain(*session.stream);
  CO_TRY_LET(code, co_await runtime.exit_code(session.id));
  if (code != 0) co_return fail(Code::failed, "its command exited with code {}", code);
  co_return {};
}

Task<Result<>> check_port(Runtime& runtime, const ContainerFacts& sandbox, const Probe& probe, std::uint16_t port) {
  CO_TRY_LET(connection, co_await runtime.dial(sandbox, port, DialTarget::address));
  if (probe.http) co_return co_await check_http(std::move(connection), *probe.http);
  if (probe.grpc) co_return co_await check_grpc_health(*connection, probe.grpc->service);
  co_return {};
}

}  // namespace

Task<Result<>> run_check(Runtime& runtime, std::string id, ContainerFacts sandbox, Probe probe, std::uint16_t port) {
  if (!runtime.capabilities().runs_processes) co_return {};
  if (probe.exec) co_return co_await check_command(runtime, id, *probe.exec);
  Result<> outcome = co_await check_port(runtime, sandbox, probe, port);
  // A refused connection is the container's fault, and must not be taken for a runtime that is away.
  if (!outcome) outcome.error().code = Code::failed;
  co_return outcome;
}

}  // namespace drover
