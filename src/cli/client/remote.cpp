#include "cli/client/remote.hpp"

#include "base/waiting.hpp"

namespace drover {

Result<Remote> Remote::to(std::string_view servers, std::string pin, Credential own) {
  constexpr std::string_view scheme = "https://";
  Remote remote;
  TRY_LET(endpoints, Endpoint::parse_list(servers.substr(servers.starts_with(scheme) ? scheme.size() : 0)));
  TRY_LET(tls, Tls::with({std::move(own), "", std::move(pin)}));
  remote.servers_ = std::move(endpoints);
  remote.tls_ = std::move(tls);
  return remote;
}

Task<Result<StreamPtr>> Remote::connect() {
  Strings failures;
  Code code = Code::unavailable;
  for (std::size_t tried = 0; tried < servers_.size(); ++tried, try_next_server()) {
    const Endpoint server = servers_[current_];
    const Duration limit = servers_.size() == 1 ? 5s : 2s;
    Result<StreamPtr> connection = co_await unless(
        sleep(limit),
        {Code::unavailable, fmt::format("{} did not answer within {}", server.text(), format_duration(limit))},
        tls_.connect(server));
    if (connection) co_return connection;
    failures.push_back(connection.error().message);
    code = connection.error().code;
  }
  co_return fail(code, "{}", join(failures, "; "));
}

}  // namespace drover
