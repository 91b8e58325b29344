#include "api/rest/actions/notifiers.hpp"

#include "api/common/status.hpp"
#include "controllers/notifiers/notifiers.hpp"

namespace drover {

Task<Result<HttpResponse>> serve_notifier_test(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY_LET(notifier, call.target());
  // The receiver's own trouble must not read as the server's, which would make a client try another.
  if (const Result<> sent = co_await call.backends.notifiers.test(notifier); !sent)
    co_return fail(Code::failed, "{} could not send: {}", notifier->title(), sent.error().message);
  co_return json_response("{}");
}

}  // namespace drover
