#pragma once

#include "base/json.hpp"
#include "formats/commands/batch_flags.hpp"

namespace drover {

/// What `drover run` was given.
struct RunFlags {
  std::string name;
  /// The image, then its command.
  Strings words;
  std::optional<std::string> entrypoint;
  std::string workdir;
  std::string user;
  /// Each as KEY=VALUE.
  Strings env;
  Strings labels;
  Strings volumes;
  Strings constraints;
  Strings after;
  std::string cpus;
  std::string memory;
  std::string shm_size;
  std::string gpus;
  Strings gpu_models;
  std::string gpu_memory;
  std::string pull;
  Strings pull_secrets;
  std::string network;
  std::string ipc;
  Strings capabilities;
  Strings ulimits;
  bool init = false;
  bool privileged = false;
  bool read_only = false;
  bool all_or_nothing = false;
  /// By the names of the Job's fields.
  NameMap<std::optional<std::int64_t>> counts;
  std::string deadline;
  std::string delete_after;
  BatchFlags batch;
};

/// The Job's document. What the server checks is left to it. An error names the flag.
Result<json::object> job_document(const RunFlags& flags);

/// The variables in the text of an `--env-file`, as KEY=VALUE or KEY.
Result<Strings> read_env_file(std::string_view bytes, std::string_view file);

}  // namespace drover
