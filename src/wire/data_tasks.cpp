#include "wire/data_tasks.hpp"

namespace drover::wire {

void DataTask::describe(Fields<DataTask>& fields) {
  fields.add("action", &DataTask::action);
  fields.add("volume", &DataTask::volume);
  fields.add("copy", &DataTask::copy);
  fields.add("generation", &DataTask::generation);
  fields.add("keptGeneration", &DataTask::kept_generation);
  fields.add("aside", &DataTask::aside);
  fields.add("labels", &DataTask::labels);
  fields.add("listens", &DataTask::listens);
  fields.add("rendezvous", &DataTask::rendezvous);
  fields.add("mustBeUnused", &DataTask::must_be_unused);
  fields.add("isFrozen", &DataTask::is_frozen);
  fields.add("volumes", &DataTask::volumes);
  fields.add("limit", &DataTask::limit);
  fields.add("repository", &DataTask::repository);
  fields.add("login", &DataTask::login);
  fields.add("snapshot", &DataTask::snapshot);
  fields.add("subject", &DataTask::subject);
  fields.add("tags", &DataTask::tags);
  fields.add("uid", &DataTask::uid);
  fields.add("container", &DataTask::container);
  fields.add("command", &DataTask::command);
  fields.add("bundle", &DataTask::bundle);
}

void DataNews::describe(Fields<DataNews>& fields) {
  fields.add("copiedBytes", &DataNews::copied_bytes);
  fields.add("totalBytes", &DataNews::total_bytes);
  fields.add("rendezvous", &DataNews::rendezvous);
}

void DataOutcome::describe(Fields<DataOutcome>& fields) {
  fields.add("failure", &DataOutcome::failure);
  fields.add("code", &DataOutcome::code);
  fields.add("isOutOfReach", &DataOutcome::is_out_of_reach);
  fields.add("wasStill", &DataOutcome::was_still);
  fields.add("hasAside", &DataOutcome::has_aside);
  fields.add("hasVolume", &DataOutcome::has_volume);
  fields.add("snapshot", &DataOutcome::snapshot);
}

Task<Result<>> send_data(Stream& tunnel, std::string_view bytes) {
  constexpr std::size_t most = 32'000;
  do {
    CO_TRY(co_await tunnel.write(encode_frame(static_cast<std::uint8_t>(DataChannel::data), bytes.substr(0, most))));
    bytes.remove_prefix(std::min(bytes.size(), most));
  } while (!bytes.empty());
  co_return {};
}

}  // namespace drover::wire
