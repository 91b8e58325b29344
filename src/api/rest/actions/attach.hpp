#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// What a client must ask to upgrade to for `exec` and `attach`. The frames are those of `wire::ExecChannel`.
inline constexpr std::string_view exec_protocol = "drover-exec.v1";

/// The same for `portforward`. After the upgrade, the connection carries the bytes of one TCP connection as they are.
inline constexpr std::string_view port_forward_protocol = "drover-portforward.v1";

/// A replica's `log`, `exec`, `attach` and `portforward`, passed through to its node.
Task<Result<HttpResponse>> serve_log(const Call& call);
Task<Result<HttpResponse>> serve_exec(const Call& call);
Task<Result<HttpResponse>> serve_terminal(const Call& call);
Task<Result<HttpResponse>> serve_port_forward(const Call& call);

/// Reads the parameters `follow`, `timestamps`, `tailLines`, `sinceTime` and `untilTime`.
Result<wire::LogOptions> log_options_of(const Call& call);
HttpResponse log_response(StreamPtr log);

}  // namespace drover
