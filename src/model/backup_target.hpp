#pragma once

#include "model/data_protection.hpp"

namespace drover {

/// Holds the BackupTargets' Secrets. A repository's password opens all data and all keys, so no project belongs here.
inline constexpr std::string_view system_namespace = "drover-system";

struct Retention {
  std::int64_t last = 3;
  std::int64_t hourly = 0;
  std::int64_t daily = 7;
  std::int64_t weekly = 4;
  std::int64_t monthly = 6;
  Duration of_deleted = 90 * 24h;

  static void describe(Fields<Retention>& fields);
};

struct BackupTargetSpec {
  std::string repository;
  std::string secret;
  std::string cron = "0 3 * * *";
  std::string time_zone = "UTC";
  Retention keep;
  Duration timeout = 12h;
  Duration verify_every = 7 * 24h;
  std::int64_t verified_percent = 10;
  bool has_cluster_state = true;
  bool is_suspended = false;

  static void describe(Fields<BackupTargetSpec>& fields);
};

struct BackupTargetStatus {
  std::string repository_id;
  std::string failure;
  Time round;
  Time requested;
  Time completed;
  BackupRecord cluster_state;
  Time pruned;
  std::string prune_failure;
  Time verified;
  std::string verify_failure;

  static void describe(Fields<BackupTargetStatus>& fields);
};

struct BackupTarget : Resource<BackupTarget> {
  BackupTargetSpec spec;
  BackupTargetStatus status;

  /// The most pressing of its failures, or nothing.
  std::string_view trouble() const;
  static const Kind& info();
  static void describe(Fields<BackupTarget>& fields);
};

}  // namespace drover
