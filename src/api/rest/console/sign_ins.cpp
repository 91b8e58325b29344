#include "api/rest/console/sign_ins.hpp"

#include "api/common/status.hpp"
#include "cluster/sign_in/oidc_flows.hpp"
#include "cluster/sign_in/sessions.hpp"

namespace drover {
namespace {

HttpResponse sign_in_reply(const json::object& body) {
  HttpResponse response = json_response(to_json(body));
  response.headers.emplace_back("cache-control", "no-store");
  return response;
}

HttpResponse session_reply(const Token& token) {
  return sign_in_reply({{"token", token.status.token}, {"expires", format_time(token.status.expires)}});
}

/// A stranger's body is parsed on the writer, so it must be short.
Result<json::object> strangers_body(const Call& call) {
  constexpr std::size_t longest = 32U << 10U;
  TRY(call.allow_only({}));
  if (call.request.body.size() > longest)
    return fail(Code::too_large, "the body of this request is larger than the limit of {} KiB", longest >> 10U);
  return call.body();
}

}  // namespace

Result<HttpResponse> serve_sign_in_link(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(code, call.backends.sign_in_links.offer(call.caller));
  return sign_in_reply({{"path", "/console/#/signin/" + code}});
}

Result<HttpResponse> serve_sign_out(const Call& call) {
  TRY(call.allow_only({}));
  TRY(end_session(call.cluster, call.caller));
  return json_response("{}");
}

Result<HttpResponse> serve_link_session(const Call& call) {
  TRY_LET(body, strangers_body(call));
  return call.backends.sign_in_links.redeem(Peek(body)["code"].text()).map(session_reply);
}

Result<HttpResponse> serve_oidc_offer(const Call& call) {
  TRY(call.allow_only({}));
  const IdentityProvider* provider = identity_provider_of(call.cluster.state());
  if (provider == nullptr) return sign_in_reply({});
  return sign_in_reply({{"issuer", provider->spec.issuer}, {"pin", call.cluster.identity().pin}});
}

Task<Result<HttpResponse>> serve_device_start(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY_LET(start, co_await call.backends.oidc.begin_device());
  co_return sign_in_reply({{"handle", start.handle},
                           {"url", start.url},
                           {"completeUrl", start.complete_url},
                           {"userCode", start.user_code},
                           {"interval", format_duration(start.interval)},
                           {"lifetime", format_duration(start.lifetime)}});
}

Task<Result<HttpResponse>> serve_device_session(const Call& call) {
  CO_TRY_LET(body, strangers_body(call));
  CO_TRY_LET(progress, co_await call.backends.oidc.poll_device(Peek(body)["handle"].text()));
  if (progress.token) co_return session_reply(*progress.token);
  co_return sign_in_reply({{"pending", true}, {"slowDown", progress.should_slow_down}});
}

Task<Result<HttpResponse>> serve_browser_start(const Call& call) {
  CO_TRY_LET(body, strangers_body(call));
  CO_TRY_LET(start, co_await call.backends.oidc.begin_browser(Peek(body)["redirectUri"].text()));
  co_return sign_in_reply({{"handle", start.handle}, {"url", start.url}});
}

Task<Result<HttpResponse>> serve_browser_session(const Call& call) {
  CO_TRY_LET(body, strangers_body(call));
  const Peek given(body);
  CO_TRY_LET(token, co_await call.backends.oidc.finish_browser(
                        {given["handle"].text(), given["code"].text(), given["state"].text()}));
  co_return session_reply(token);
}

}  // namespace drover
