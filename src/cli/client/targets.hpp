#pragma once

#include "cli/client/client.hpp"
#include "model/replica.hpp"

namespace drover {

/// Reads `KIND`, `KIND,KIND`, `KIND NAME...` and `KIND/NAME...`.
Result<std::vector<Target>> parse_targets(const Client& client, const Strings& words);

/// Replaces each target that has no name with the objects that the query finds.
Task<Result<std::vector<Target>>> expand_targets(Client& client, std::vector<Target> targets, Pairs query);

/// Reads `NAME`, `workload/NAME` and `replica/NAME`, and checks that there is one. A workload wins over a replica.
/// A Job, which comes last, stands for its workload, and one with a schedule for the newest that it has made.
Task<Result<Target>> find_workload_or_replica(Client& client, std::string word);

/// Reads `NAME` and `workload/NAME`.
Result<Target> workload_called(const Client& client, const std::string& word);

/// The replicas of a workload, or the one replica, the ready ones first.
Task<Result<std::vector<json::object>>> replicas_of(Client& client, Target target);

/// Like `replicas_of`, but leaves out a workload's replicas that are on their way out.
Task<Result<std::vector<std::shared_ptr<const Replica>>>> current_replicas_of(Client& client, Target target);

/// Gets the object of this name in the client's namespace.
template <class T>
Task<Result<std::shared_ptr<const T>>> fetch_typed(Client& client, std::string name) {
  CO_TRY_LET(document, co_await client.get(client.target(T::info(), std::move(name))));
  co_return typed<T>(std::move(document));
}

/// The selectors that are not empty, as query parameters.
Pairs selector_query(const std::string& labels, const std::string& fields = {});

Result<Target> stack_called(const Client& client, std::string_view word);

/// Fetches the cluster's custom kinds if the words may name one. Call this before `parse_targets`.
Task<> learn_kinds_in(Client& client, const Strings& words);

}  // namespace drover
