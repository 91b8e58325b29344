#include "model/data_protection.hpp"

namespace drover {

void BackupPolicy::describe(Fields<BackupPolicy>& fields) {
  fields.add("enabled", &BackupPolicy::is_enabled, "With `false`, the Volumes that it mounts are not backed up.");
  fields.add("container", &BackupPolicy::container, "Where the commands run. Default: the first container.");
  fields.add("volume", &BackupPolicy::volume, "The template's volume that the commands are for. Default: all.");
  fields.add("before", &BackupPolicy::before, "A command to run before the files are read.");
  fields.add("after", &BackupPolicy::after, "A command to run afterwards, whether or not the backup was made.");
  fields.add("dump", &BackupPolicy::dump, "A command whose output is the backup, in place of the files.");
  fields.add(
      "load", &BackupPolicy::load,
      "A command that reads a dump on its input. A restore runs it once the container is ready on an empty volume.");
  fields.add("timeout", &BackupPolicy::timeout, "How long `before` and `after` may each take.");
  fields.rule([](const BackupPolicy& policy, ValidationErrors& faults) {
    if (!policy.dump.empty() && policy.load.empty()) faults.add("load", "a dump could not be restored without it");
    if (policy.timeout <= 0s) faults.add("timeout", "it must be above 0");
  });
}

void BackupRecord::describe(Fields<BackupRecord>& fields) {
  fields.add("taken", &BackupRecord::taken, "When the last good backup began.");
  fields.add("snapshot", &BackupRecord::snapshot, "Its id in restic.");
  fields.add("consistency", &BackupRecord::consistency, "What moment it shows. A `live` one shows none.").always();
  fields.add("tried", &BackupRecord::tried, "When the last try began.");
  fields.add("failure", &BackupRecord::failure, "Why that failed, if it did.");
  fields.add("failures", &BackupRecord::failures, "How many have failed in a row.");
  fields.add("owesAfter", &BackupRecord::owes_after, "The workload's `before` has begun, and its `after` is to come.");
}

void StandbyPolicy::describe(Fields<StandbyPolicy>& fields) {
  fields.add("every", &StandbyPolicy::every, "How often the copy is refreshed.").pinned();
  fields.add("node", &StandbyPolicy::node, "Where to keep it. Default: a node that could run the workload.")
      .check(check_name);
  fields.add("maxPause", &StandbyPolicy::longest_pause,
             "How long its containers may be frozen for the last changes. With `0s` they never are, and the copy is "
             "`live`, which is not fit for a database.");
  fields.add("failover", &StandbyPolicy::failover,
             "`onFence` starts from the copy once its node is fenced. `manual` waits for `drover volume failover`.");
  fields.add("maxAge", &StandbyPolicy::oldest, "`onFence` leaves an older copy than this to you. Default: no limit.");
  fields.rule([](const StandbyPolicy& policy, ValidationErrors& faults) {
    if (policy.every < 1s) faults.add("every", "it must be 1s or more");
    if (policy.longest_pause > 10min) faults.add("maxPause", "it must be 10m or less");
  });
}

void StandbyStatus::describe(Fields<StandbyStatus>& fields) {
  fields.add("node", &StandbyStatus::node, "Where the copy is.");
  fields.add("taken", &StandbyStatus::taken, "It has all that was written before this time.");
  fields.add("consistency", &StandbyStatus::consistency, "What moment it shows. A `live` one shows none.").always();
  fields.add("generation", &StandbyStatus::generation, "Which of the node's copies it is.");
  fields.add("failure", &StandbyStatus::failure, "Why the last refresh failed, if it did.");
}

}  // namespace drover
