#include "plan/blocked_reason.hpp"

#include <algorithm>

namespace drover {

void Help::describe(Fields<Help>& fields) {
  fields.add("words", &Help::words);
  fields.add("commands", &Help::commands);
}

void BlockedReason::describe(Fields<BlockedReason>& fields) {
  fields.add("reason", &BlockedReason::cause);
  fields.add("message", &BlockedReason::message);
  fields.add("stalls", &BlockedReason::stalls).always();
  fields.add("help", &BlockedReason::help);
  fields.add("advice", &BlockedReason::advice);
}

BlockedCause cause_of_trouble(const ReplicaStatus& status) {
  switch (status.reason) {
    case ReplicaReason::pulling:
      return BlockedCause::pulling;
    case ReplicaReason::pull_failed:
      return BlockedCause::pull_failed;
    case ReplicaReason::start_failed:
      return BlockedCause::start_failed;
    case ReplicaReason::stop_failed:
      return BlockedCause::stop_failed;
    case ReplicaReason::initializing:
      return BlockedCause::initializing;
    case ReplicaReason::restarting:
      return BlockedCause::restarting;
    case ReplicaReason::crash_loop:
      return BlockedCause::crash_loop;
    case ReplicaReason::not_ready:
      return BlockedCause::not_ready;
    case ReplicaReason::node_not_ready:
      return BlockedCause::node_not_ready;
    case ReplicaReason::removed:
      return BlockedCause::removed;
    case ReplicaReason::exited:
      return BlockedCause::exited;
    default:
      return BlockedCause::replica_failed;
  }
}

}  // namespace drover
