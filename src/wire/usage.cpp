#include "wire/usage.hpp"

namespace drover::wire {

void UsageQuery::describe(Fields<UsageQuery>& fields) {
  fields.add("uids", &UsageQuery::uids);
  fields.add("metrics", &UsageQuery::metrics);
  fields.add("services", &UsageQuery::services);
  fields.add("awaitsRequest", &UsageQuery::awaits_request);
  fields.add("gpus", &UsageQuery::gpus);
  fields.add("idleLoad", &UsageQuery::idle_load);
}

void Reading::describe(Fields<Reading>& fields) {
  fields.add("millis", &Reading::millis);
  fields.add("counter", &Reading::is_counter);
  fields.add("taken", &Reading::taken);
  fields.add("error", &Reading::error);
}

}  // namespace drover::wire
