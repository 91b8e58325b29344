#include "model/backup_target.hpp"

namespace drover {

void Retention::describe(Fields<Retention>& fields) {
  constexpr std::int64_t most = 10'000;
  fields.add("last", &Retention::last, "This many of the newest.").range(1, most);
  fields.add("hourly", &Retention::hourly, "The last of each hour, for this many hours that have one.").range(0, most);
  fields.add("daily", &Retention::daily, "The same for days.").range(0, most);
  fields.add("weekly", &Retention::weekly, "The same for weeks.").range(0, most);
  fields.add("monthly", &Retention::monthly, "The same for months.").range(0, most);
  fields.add("deleted", &Retention::of_deleted, "The backups of a deleted Volume go once the newest is this old.");
}

void BackupTargetSpec::describe(Fields<BackupTargetSpec>& fields) {
  fields
      .add("repository", &BackupTargetSpec::repository,
           "A folder that every host mounts, `sftp:USER@HOST:PATH`, `sftp://USER@HOST:PORT//PATH` or `s3:URL/BUCKET`.")
      .required();
  fields
      .add("secret", &BackupTargetSpec::secret,
           "A Secret in the namespace drover-system. It has `password`; for SFTP `sshKey` and `knownHosts`; for S3 "
           "`accessKeyId` and `secretAccessKey`, and if need be `region` and `caCertificate`.")
      .required()
      .check(check_name);
  fields.add("cron", &BackupTargetSpec::cron, "When to back up. The first time is at once.");
  fields.add("timeZone", &BackupTargetSpec::time_zone, "Of `cron`.");
  fields.add("keep", &BackupTargetSpec::keep, "Which backups of each Volume stay. One rule is enough to keep one.");
  fields.add("timeout", &BackupTargetSpec::timeout, "For one backup, one check or one pruning.");
  fields.add("verifyEvery", &BackupTargetSpec::verify_every, "How often the repository is checked. `0s` is never.");
  fields.add("verifyPercent", &BackupTargetSpec::verified_percent, "How much of its data each check reads, at random.")
      .range(0, 100);
  fields.add("clusterState", &BackupTargetSpec::has_cluster_state, "With `false`, it gets only Volumes.");
  fields.add("suspend", &BackupTargetSpec::is_suspended, "Add and remove nothing. Restores still work.");
  fields.rule([](const BackupTargetSpec& spec, ValidationErrors& faults) {
    check_schedule(spec.cron, spec.time_zone, faults);
    if (spec.timeout < 1s) faults.add("timeout", "must be 1s or more");
  });
}

void BackupTargetStatus::describe(Fields<BackupTargetStatus>& fields) {
  fields.add("repositoryId", &BackupTargetStatus::repository_id,
             "Once it has one, a repository that is missing is a failure, and is not made anew.");
  fields.add("failure", &BackupTargetStatus::failure, "Why the repository cannot be opened.");
  fields.add("round", &BackupTargetStatus::round, "What has no backup from this time on is due for one.");
  fields.add("requested", &BackupTargetStatus::requested, "When `drover backup --now` last asked for a round.");
  fields.add("completed", &BackupTargetStatus::completed, "The last `round` in which all that was due has been tried.");
  fields.add("clusterState", &BackupTargetStatus::cluster_state, "The last backup of the cluster's state.");
  fields.add("pruned", &BackupTargetStatus::pruned, "When `keep` was last applied.");
  fields.add("pruneFailure", &BackupTargetStatus::prune_failure, "Why that has failed since.");
  fields.add("verified", &BackupTargetStatus::verified, "When a check last found the repository sound.");
  fields.add("verifyFailure", &BackupTargetStatus::verify_failure, "What a check has found since.");
}

std::string_view BackupTarget::trouble() const {
  for (const std::string* failure :
       {&status.failure, &status.verify_failure, &status.cluster_state.failure, &status.prune_failure}) {
    if (!failure->empty()) return *failure;
  }
  return {};
}

const Kind& BackupTarget::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "BackupTarget",
                         "backuptargets",
                         {},
                         false,
                         "A restic repository, to which the cluster's state and its Volumes are backed up.",
                         make};
  return kind;
}

void BackupTarget::describe(Fields<BackupTarget>& fields) {
  fields.add("spec", &BackupTarget::spec, "Where, when, and for how long.").required();
  fields.add("status", &BackupTarget::status, "Written by Drover.").always();
}

}  // namespace drover
