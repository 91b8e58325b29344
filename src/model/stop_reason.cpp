#include "model/stop_reason.hpp"

#include <array>
#include <utility>

namespace drover {
namespace {

/// Stores hold these words, so they must not change.
constexpr auto stop_cause_words = std::to_array<std::pair<StopCause, std::string_view>>({
    {StopCause::update, "replaced by a newer template"},
    {StopCause::node_lost, "its node was lost"},
    {StopCause::drain, "its node is draining"},
    {StopCause::placement, "its placement no longer allows its node"},
    {StopCause::rebalance, "moved to even out the nodes"},
    {StopCause::scaled_down, "scaled down"},
    {StopCause::seized, "seized by "},
    {StopCause::slice_over, "its time slice is over"},
    {StopCause::deleted, "deleted"},
    {StopCause::workload_deleted, "its workload was deleted"},
    {StopCause::stack_stopped, "its Stack was stopped"},
    {StopCause::removed_by_docker, "removed through Docker"},
    {StopCause::data_transfer, "its data is being moved or restored"},
    {StopCause::start_failed, "its node could not start it"},
    {StopCause::failed_and_reapplied, "it had failed, and was applied again"},
    {StopCause::predecessor_stays, "the replica that it was to replace can stay"},
    {StopCause::predecessor_done, "the replica that it was to replace is done"},
    {StopCause::predecessor_leaves, "the replica that it stood by for has to go"},
    {StopCause::standby_unused, "the rollout has no use for it"},
    {StopCause::node_gone, "its node has gone"},
    {StopCause::run_succeeded, "it has succeeded"},
    {StopCause::run_failed, "it has failed"},
    {StopCause::run_superseded, "an earlier run of its completion has succeeded"},
    {StopCause::job_ended, "its job has ended"},
    {StopCause::job_suspended, "its job was suspended"},
    {StopCause::log_expired, "its job keeps no more logs"},
    {StopCause::time_limit, "it reached its time limit"},
    {StopCause::cancelled, "it was cancelled"},
    {StopCause::gang_broken, "another replica of its gang was stopped"},
    {StopCause::gpu_withdrawn, "its GPU was withdrawn"},
});

struct StopReasonType final : ScalarType<StopReason, StopReasonType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    std::string text;
    type_of<std::string>().read(given, &text, faults);
    in(value) = StopReason::from_text(text);
  }
  void write(const void* value, JsonWriter& out) const override { out.string(in(value).text()); }
  json::object schema() const override { return type_of<std::string>().schema(); }
};

}  // namespace

StopReason StopReason::from_text(std::string_view text) {
  for (const auto& [known, words] : stop_cause_words) {
    if (text == words) return known;
    if (known == StopCause::seized && text.starts_with(words)) return {known, std::string(text.substr(words.size()))};
  }
  return {StopCause::other, std::string(text)};
}

std::string StopReason::text() const {
  for (const auto& [known, words] : stop_cause_words) {
    if (known == cause) return std::string(words) + detail;
  }
  return detail;
}

const Type& TypeOf<StopReason>::get() { return StopReasonType::get(); }

}  // namespace drover
