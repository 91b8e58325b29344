#include "model/audit.hpp"

namespace drover {

const Kind& AuditPage::info() {
  static const Kind kind{"drover.dev", "v1", "AuditPage", "auditpages", {}, false, "", make, true};
  return kind;
}

void AuditPage::describe(Fields<AuditPage>& fields) {
  fields.add("account", &AuditPage::account);
  fields.add("lastSequence", &AuditPage::last_sequence);
  fields.add("lastTime", &AuditPage::last_time);
  fields.add("lines", &AuditPage::lines);
}

}  // namespace drover
