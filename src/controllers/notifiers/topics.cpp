#include "controllers/notifiers/topics.hpp"

#include <algorithm>

#include "model/selector.hpp"

namespace drover {
namespace {

bool is_about(NotifierTopic topic, const Event& event) {
  const auto is = [&](std::string_view kinds, std::string_view reasons) {
    return is_among(event.subject.kind, kinds) && is_among(event.reason, reasons);
  };
  // A topic says what Drover has seen, so a client's Event must not pass for one.
  if (event.is_reported && topic != NotifierTopic::warning) return false;
  switch (topic) {
    case NotifierTopic::rollback:
      return is("Workload", "RolloutFailed RollingBack NotRolledBack");
    case NotifierTopic::node_lost:
      return is("Node", "Lost");
    case NotifierTopic::backup_failed:
      return is("Volume BackupTarget", "BackupFailed VerifyFailed PruneFailed");
    case NotifierTopic::certificate_expiring:
      return is("Service", "CertificateExpiring");
    case NotifierTopic::job_ended:
      return is("Job", "Succeeded Failed Cancelled");
    case NotifierTopic::job_failed:
      return is("Job", "Failed");
    case NotifierTopic::sync_failed:
      return is("Sync", "SyncFailed CommitRolledBack");
    case NotifierTopic::upgrade_failed:
      return is("Stack", "UpgradeFailed");
    case NotifierTopic::warning:
      return event.severity == Severity::warning;
  }
  return false;
}

bool is_within_reach(const Notifier& notifier, const Event& event) {
  if (notifier.spec.covers_all_namespaces) return true;
  // Nodes and BackupTargets are in no namespace, and are the admins' concern.
  return event.subject.ns.empty() && !event.is_reported ? !notifier.meta.by_project : event.meta.ns == notifier.meta.ns;
}

}  // namespace

bool is_wanted_by(const Notifier& notifier, const Event& event, const Object* subject) {
  static const std::vector usual_topics{NotifierTopic::rollback,      NotifierTopic::node_lost,
                                        NotifierTopic::backup_failed, NotifierTopic::certificate_expiring,
                                        NotifierTopic::job_failed,    NotifierTopic::sync_failed,
                                        NotifierTopic::upgrade_failed};
  const NotifierSpec& spec = notifier.spec;
  // Its own failure would only fail to be sent, and so cause another.
  if (!is_within_reach(notifier, event) || event.subject.uid == notifier.meta.uid) return false;
  if (!spec.selector.empty() && (subject == nullptr || !has_labels(*subject->meta.labels, spec.selector))) return false;
  return std::ranges::count(spec.reasons, event.reason) > 0 ||
         std::ranges::any_of(spec.topics.empty() && spec.reasons.empty() ? usual_topics : spec.topics,
                             [&](NotifierTopic topic) { return is_about(topic, event); });
}

}  // namespace drover
