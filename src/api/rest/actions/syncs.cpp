#include "api/rest/actions/syncs.hpp"

#include "api/common/status.hpp"
#include "base/encoding.hpp"
#include "base/sealing.hpp"
#include "cluster/access/principals.hpp"
#include "cluster/transaction.hpp"
#include "controllers/syncs/syncs.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// GitHub, Gitea, Forgejo and Bitbucket sign the body. GitLab sends the secret itself.
bool is_signed_with(const HttpRequest& request, std::string_view secret) {
  const std::string signature = "sha256=" + to_hex(hmac_sha256(secret, request.body));
  return !secret.empty() && (are_equal_secrets(request.headers.get("x-hub-signature-256"), signature) ||
                             are_equal_secrets(request.headers.get("x-hub-signature"), signature) ||
                             are_equal_secrets(request.headers.get("x-gitlab-token"), secret));
}

}  // namespace

Task<Result<HttpResponse>> serve_sync_now(const Call& call) {
  CO_TRY(call.allow_only({"force"}));
  CO_TRY_LET(forces, call.flag("force"));
  CO_TRY_LET(before, call.target());
  const Sync& sync = *before->as<Sync>();
  if (sync.spec.is_paused)
    co_return fail(Code::conflict, "{} is paused; run: drover sync resume {}", sync.title(), sync.meta.name);
  co_await call.backends.syncs.carry_out(sync, forces ? SyncOrder::force : SyncOrder::apply);
  CO_TRY_LET(after, call.target());
  co_return json_response(object_text(*after));
}

Result<HttpResponse> serve_sync_takeover(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(sync, call.target());
  TRY_LET(author, principal_of(call.cluster.state(), call.caller));
  Transaction transaction(call.cluster);
  // A new generation ends the look that is under way with the former author's rights.
  const Sync& taken = transaction.edit(*sync->as<Sync>(), [&](Sync& next) {
    next.status.author = author;
    ++next.meta.generation;
  });
  TRY(transaction.commit());
  return json_response(object_text(taken));
}

Result<HttpResponse> serve_sync_webhook(const Call& call) {
  const State& state = call.cluster.state();
  const auto* sync = state.get<Sync>(call.ns, call.name);
  const auto* secret = sync == nullptr ? nullptr : state.get<Secret>(call.ns, sync->spec.webhook_secret);
  const Bytes* key = secret == nullptr ? nullptr : lookup(secret->data, webhook_secret_key);
  // The same words for all, so that nobody learns which Syncs there are.
  if (key == nullptr || !is_signed_with(call.request, trim(key->raw)))
    return fail(Code::unauthorized, "the request is not signed with the secret of such a Sync's webhook");
  call.backends.syncs.look_soon(*sync);
  return json_response("{}", 202);
}

}  // namespace drover
