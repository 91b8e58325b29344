#pragma once

#include "base/stream.hpp"
#include "wire/messages.hpp"

namespace drover::wire {

/// What a server can have a node do with a volume's data. Each is safe to repeat, and ends when its tunnel closes.
///
/// A node builds a copy in a Docker volume of its own, `DataTask::copy`, which no replica mounts. That holds up to two
/// generations, so that a standby stays whole while it is refreshed.
enum class DataAction : std::uint8_t {
  /// These two are the ends of one pass, which makes the next generation equal to the volume.
  send,
  receive,
  /// Freezes the containers that mount `volumes`, until the server ends its data or `limit` has passed. News says
  /// when they are frozen.
  pause,
  /// Makes `generation` the volume. What the volume held goes to `aside`.
  adopt,
  /// The same with no generation, so the volume is empty or missing afterwards.
  set_aside,
  /// Undoes `set_aside`.
  put_back,
  /// Removes the Docker volume.
  drop,
  /// Saves the volume's files in the repository, or the output of `command`.
  back_up,
  /// Makes `snapshot` the next generation.
  fetch,
  /// Runs `command`. If there is a `generation`, that is a dump, and the command's input.
  run,
  /// Gets the images of `bundle`, so that a replica which follows its data starts at once.
  get_images,
};
constexpr std::array<std::string_view, 11> names_of(DataAction /*unused*/) {
  return {"send", "receive", "pause", "adopt", "setAside", "putBack", "drop", "backUp", "fetch", "run", "getImages"};
}

struct DataTask {
  DataAction action = DataAction::send;
  VolumeSpec volume;
  std::string copy;
  /// Empty for a pass whose result is not to be used.
  std::string generation;
  /// The generation that a pass must leave whole.
  std::string kept_generation;
  std::string aside;
  /// For a Docker volume that `adopt` has to make.
  Labels labels;
  /// For `receive`: offer a Rendezvous. Without one, the pass goes through the server.
  bool listens = false;
  std::optional<Rendezvous> rendezvous;
  /// For `send`: fail if a container is running on the volume.
  bool must_be_unused = false;
  /// For `receive`: the sender's containers are frozen, so no file changes but those that it lists.
  bool is_frozen = false;
  Strings volumes;
  Duration limit = 0s;
  std::string repository;
  NameMap<std::string> login;
  std::string snapshot;
  /// What restic files the snapshot under.
  std::string subject;
  Strings tags;
  /// The uid of the replica in which `command` runs.
  std::string uid;
  std::string container;
  Strings command;
  Boxed<Bundle> bundle;

  static void describe(Fields<DataTask>& fields);
};

struct DataNews {
  std::int64_t copied_bytes = 0;
  std::int64_t total_bytes = 0;
  /// In the first news of `receive`, if it listens.
  std::optional<Rendezvous> rendezvous;

  static void describe(Fields<DataNews>& fields);
};

struct DataOutcome {
  std::string failure;
  /// The number of the failure's Code.
  std::int64_t code = 0;
  /// `send` could not reach the Rendezvous, and has done nothing.
  bool is_out_of_reach = false;
  /// No file changed during `send`.
  bool was_still = false;
  /// After `adopt` or `set_aside`: whether `aside` holds data, and whether the Docker volume exists.
  bool has_aside = false;
  bool has_volume = false;
  std::string snapshot;

  static void describe(Fields<DataOutcome>& fields);
};

enum class DataChannel : std::uint8_t {
  /// The first frame from the server.
  task,
  news,
  /// The last frame from the node.
  outcome,
  /// Bytes for or from the other node of a pass. An empty frame ends them.
  data,
};

/// Each frame goes in one piece of the tunnel, so several tasks may send at once.
Task<Result<>> send_data(Stream& tunnel, std::string_view bytes);

template <class Message>
std::string data_frame(DataChannel channel, const Message& message) {
  return encode_frame(static_cast<std::uint8_t>(channel), encode(message));
}

}  // namespace drover::wire
