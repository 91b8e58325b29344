#include "api/rest/views/decision.hpp"

#include "api/common/status.hpp"
#include "controllers/autoscaling/autoscalers.hpp"

namespace drover {

Result<HttpResponse> serve_decision(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(autoscaler, call.target());
  const Decision* decision = call.backends.autoscalers.last_decision(*autoscaler);
  return json_response(decision == nullptr ? "{}" : encode(*decision));
}

}  // namespace drover
