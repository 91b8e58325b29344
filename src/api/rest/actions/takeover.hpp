#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

inline constexpr std::string_view engine_protocol = "drover-engine.v1";

/// Gives an admin a connection to a node's own engine, where the containers that are not Drover's can be reached.
Task<Result<HttpResponse>> serve_node_engine(const Call& call);

/// For a trial apply with `takeOver=NODE`: goes on as if the containers that `stopping` names had been stopped there.
Result<> suppose_taken_over(Transaction& transaction, const Call& call);

/// Two copies of a Compose project would fight over its ports and its data.
Result<> check_not_run_by_compose(const State& state, const StackRequest& claim);

}  // namespace drover
