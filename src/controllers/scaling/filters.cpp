#include "controllers/scaling/filters.hpp"

#include <algorithm>

#include "controllers/workloads/containers.hpp"
#include "state/docker_view.hpp"

namespace drover {
namespace {

/// `origin` is the name of the container that it is a copy of, by which it goes too.
bool all_hold(const std::vector<Rule>& filters, std::string_view ns, const Neighbour& subject,
              std::string_view origin) {
  const auto is_meant = [&](const Rule& filter) {
    if (filter.key() == "name")
      return filter.matches(subject.name) || filter.matches(subject.workload) ||
             (!origin.empty() && filter.matches(origin));
    if (filter.key() == workload_filter) return filter.matches(subject.workload);
    return (filter.key() == "namespace" && filter.matches(ns)) ||
           (subject.is_meant_by(filter) && (filter.key() != "namespace" || subject.labels.contains("namespace")));
  };
  return std::ranges::all_of(filters, [&](const Rule& filter) { return is_meant(filter) != filter.is_negated(); });
}

}  // namespace

bool matches(const State& state, const std::vector<Rule>& filters, const Replica& replica) {
  return all_hold(filters, replica.meta.ns, neighbour_of(state, replica), replica.spec.manual.or_default().origin);
}

bool matches_template(const std::vector<Rule>& filters, const Workload& workload) {
  const Template pod = workload.spec.is_manual() ? workload.spec.replica_template : workload.full_template();
  const std::string* name = lookup(workload.meta.annotations, name_annotation);
  return all_hold(filters, workload.meta.ns,
                  {name == nullptr ? workload.meta.name : *name, workload.meta.name, pod.labels, pod}, "");
}

Result<std::vector<Strings>> find_matches(const State& state, const std::string& ns, const std::vector<Rule>& filters) {
  std::vector<const Workload*> found;
  for (const ObjectPtr& object : state.list(Workload::info(), ns)) {
    const Workload& workload = *object->as<Workload>();
    const auto is_match = [&](const Replica* replica) {
      return !replica->meta.is_being_deleted() && matches(state, filters, *replica);
    };
    if (!workload.meta.is_being_deleted() && !workload.spec.is_job() &&
        (matches_template(filters, workload) || std::ranges::any_of(state.replicas_of(workload).members(), is_match)))
      found.push_back(&workload);
  }
  std::ranges::stable_sort(found, {}, [&](const Workload* workload) {
    return state.priority_of(ns, workload->spec.is_manual()
                                     ? state.terms_for(workload, state.revision(ns, workload->status.revision), "")
                                     : workload->spec);
  });

  std::vector<Strings> entries;
  std::optional<std::size_t> loners;
  for (const Workload* workload : found) {
    const bool stands_alone = workload->spec.is_manual() && !workload->meta.annotations.contains(group_annotation);
    if (stands_alone && !loners) loners = entries.size();
    if (!stands_alone || loners == entries.size()) entries.emplace_back();
    entries[stands_alone ? loners.value_or(0) : entries.size() - 1].push_back(workload->meta.name);
  }
  if (!entries.empty()) return entries;
  Strings words(filters.size());
  std::ranges::transform(filters, words.begin(), &Rule::text);
  return fail(Code::not_found, "nothing in the namespace {} matches {}", quote(ns), join(words, " and "));
}

}  // namespace drover
