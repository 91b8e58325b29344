#pragma once

#include <optional>

#include "model/object.hpp"

namespace drover {

/// What people want to hear of. Each stands for the Events with certain reasons.
enum class NotifierTopic : std::uint8_t {
  rollback,
  node_lost,
  backup_failed,
  certificate_expiring,
  job_ended,
  job_failed,
  sync_failed,
  upgrade_failed,
  warning
};
constexpr std::array<std::string_view, 9> names_of(NotifierTopic /*unused*/) {
  return {"Rollback",   "NodeLost",      "BackupFailed", "CertificateExpiring", "JobEnded", "JobFailed",
          "SyncFailed", "UpgradeFailed", "Warning"};
}

struct UrlReceiver {
  /// Empty if it is in the Notifier's Secret.
  std::string url;

  static void describe(Fields<UrlReceiver>& fields);
};

enum class MailSecurity : std::uint8_t { start_tls, tls, none };
constexpr std::array<std::string_view, 3> names_of(MailSecurity /*unused*/) { return {"starttls", "tls", "none"}; }

struct MailReceiver {
  std::string host;
  std::optional<std::int64_t> port;
  MailSecurity security = MailSecurity::start_tls;
  std::string from;
  Strings to;

  /// `port`, or the usual one for its security.
  std::uint16_t usual_port() const;

  static void describe(Fields<MailReceiver>& fields);
};

struct NotifierSpec {
  std::vector<NotifierTopic> topics;
  Strings reasons;
  Labels selector;
  bool covers_all_namespaces = false;
  std::optional<UrlReceiver> webhook;
  std::optional<UrlReceiver> slack;
  std::optional<MailReceiver> email;
  std::string secret;
  Duration group_wait = 10s;
  Duration repeat_after = 1h;

  /// Null for email.
  const UrlReceiver* url_receiver() const;

  static void describe(Fields<NotifierSpec>& fields);
};

struct NotifierStatus {
  Time through;
  Time repeats_from;
  Time sent;
  std::string failure;
  std::int64_t dropped = 0;

  static void describe(Fields<NotifierStatus>& fields);
};

struct Notifier : Resource<Notifier> {
  NotifierSpec spec;
  NotifierStatus status;

  static const Kind& info();
  static void describe(Fields<Notifier>& fields);
};

}  // namespace drover
