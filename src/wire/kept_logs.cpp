#include "wire/kept_logs.hpp"

namespace drover::wire {

void KeptLog::describe(Fields<KeptLog>& fields) {
  fields.add("id", &KeptLog::id);
  fields.add("namespaceUid", &KeptLog::namespace_uid);
  fields.add("stack", &KeptLog::stack);
  fields.add("workload", &KeptLog::workload);
  fields.add("revision", &KeptLog::revision);
  fields.add("replica", &KeptLog::replica);
  fields.add("container", &KeptLog::container);
  fields.add("init", &KeptLog::is_init);
  fields.add("node", &KeptLog::node);
  fields.add("firstLineAt", &KeptLog::first_line);
  fields.add("removedAt", &KeptLog::removed);
  fields.add("bytes", &KeptLog::bytes).always();
  fields.add("truncated", &KeptLog::is_truncated);
  fields.add("index", &KeptLog::index);
}

bool KeptLogQuery::matches(const KeptLog& log) const {
  if (log.namespace_uid != namespace_uid || (index && log.index != index)) return false;
  const auto is_asked_for = [](const std::string& asked, const std::string& own) {
    return !asked.empty() && asked == own;
  };
  return is_asked_for(id, log.id) || is_asked_for(stack, log.stack) || is_asked_for(replica, log.replica) ||
         std::ranges::count(workloads, log.workload) > 0;
}

void KeptLogQuery::describe(Fields<KeptLogQuery>& fields) {
  fields.add("namespaceUid", &KeptLogQuery::namespace_uid);
  fields.add("id", &KeptLogQuery::id);
  fields.add("stack", &KeptLogQuery::stack);
  fields.add("workloads", &KeptLogQuery::workloads);
  fields.add("replica", &KeptLogQuery::replica);
  fields.add("index", &KeptLogQuery::index);
}

void KeptLogList::describe(Fields<KeptLogList>& fields) {
  fields.add("items", &KeptLogList::items).always();
  fields.add("unreachableNodes", &KeptLogList::unreachable_nodes);
}

}  // namespace drover::wire
