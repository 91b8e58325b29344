#include "model/usage_records.hpp"

#include "base/encoding.hpp"

namespace drover {

void UsageSpan::describe(Fields<UsageSpan>& fields) {
  fields.add("from", &UsageSpan::from);
  fields.add("to", &UsageSpan::to);
  fields.embed(&UsageSpan::used);
}

std::string UsageMeter::name_for(std::string_view ns, std::string_view user) {
  return short_hash(qualified(ns, user), 32);
}

const Kind& UsageMeter::info() {
  static const Kind kind{"drover.dev", "v1", "UsageMeter", "usagemeters", {}, false, "", make, true};
  return kind;
}

void UsageMeter::describe(Fields<UsageMeter>& fields) {
  fields.add("namespace", &UsageMeter::ns);
  fields.add("user", &UsageMeter::user);
  fields.add("held", &UsageMeter::held);
  fields.add("readAt", &UsageMeter::read_at);
  fields.add("decayed", &UsageMeter::decayed);
  fields.add("thisHour", &UsageMeter::this_hour);
}

const Kind& UsageHistory::info() {
  static const Kind kind{"drover.dev", "v1", "UsageHistory", "usagehistories", {}, false, "", make, true};
  return kind;
}

void UsageHistory::describe(Fields<UsageHistory>& fields) { fields.add("spans", &UsageHistory::spans).required(); }

}  // namespace drover
