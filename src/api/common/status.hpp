#pragma once

#include "base/json.hpp"
#include "io/http.hpp"
#include "model/object.hpp"

namespace drover {

/// An error as Kubernetes' `Status` object, and back.
json::object status_json(const Error& error);
Error error_from_status(const json::object& status);

HttpResponse json_response(std::string body, int status = 200);
inline HttpResponse all_is_well() { return {200, {{"content-type", "text/plain"}}, "ok\n"}; }
HttpResponse error_response(const Error& error);
/// With the details by which kubectl says what it was about.
HttpResponse refusal_about(const Kind& kind, const std::string& name, const Error& error);
/// On each reply to a token, so that a saved context learns of new servers and of a new authority.
inline constexpr const char* servers_header = "x-drover-servers";
inline constexpr const char* pin_header = "x-drover-pin";

Pairs upgrade_headers(std::string_view protocol);
HttpResponse upgrade_response(std::string_view protocol, StreamPtr stream);

json::array causes_json(const std::vector<Cause>& causes);
std::vector<Cause> causes_from(Peek causes);

}  // namespace drover
