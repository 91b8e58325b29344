#include "cli/grammar/job_commands.hpp"

#include "model/job.hpp"

namespace drover {
namespace {

/// An empty word is passed on, so that it is refused with advice, and not taken for a flag that was left out.
CLI::Option* add_optional_text(CLI::App& command, const std::string& flag, std::optional<std::string>& text,
                               const std::string& summary) {
  return command.add_option_function<std::string>(flag, [&text](const std::string& given) { text = given; }, summary);
}

}  // namespace

void add_batch_flags(CLI::App& command, RunFlags& flags) {
  add_optional_text(command, "--time", flags.batch.time, "The limit for each run, such as 90m, 1:30:00 or 2-00:00:00")
      ->type_name("TIME");
  CLI::Option* array =
      add_optional_text(command, "--array", flags.batch.array, "Indexes that run and fail apart, such as 0-99%8")
          ->type_name("INDEXES");
  add_count(command, "--nodes", flags.counts["nodes"], most_gang_nodes,
            "Run on this many nodes as one gang, with torchrun's variables set")
      ->excludes(array);
  add_optional_text(command, "--signal", flags.batch.signal,
                    "The signal to checkpoint on, and how long before the kill it comes, such as USR1@90s")
      ->type_name("SIGNAL@TIME");
}

}  // namespace drover
