#include "cluster/access/reach.hpp"

#include <algorithm>

#include "cluster/access/ownership.hpp"

namespace drover {

Result<> forbid_if_any(const ValidationErrors& faults) {
  Result<> within = faults.result();
  if (!within) within.error().code = Code::forbidden;
  return within;
}

Result<> check_template_reach(const State& state, const Object& object, const Template& pod) {
  ValidationErrors faults(object.kind().name, Source::user);
  const ValidationErrors::Inside inside(faults, "spec.template");
  check_privileges(pod, state.limits_of(object.meta.ns).allow, faults, holdings_of(state, object.meta.ns));
  return forbid_if_any(faults);
}

Result<> check_revision_reach(const State& state, const Caller& caller, const RevisionView& view,
                              std::string_view action) {
  const Revision& revision = *view.revision;
  const std::string& ns = revision.meta.ns;
  ValidationErrors faults(revision.title(), Source::user);
  check_privileges(revision.spec.replica_template, state.limits_of(ns).allow, faults, holdings_of(state, ns));
  if (const Result<> within = faults.result(); !within)
    return forbid(caller, fmt::format("{}, because of {}", action, within.error().message));
  return {};
}

Result<> check_readers_reach(const State& state, const Caller& caller, const Object& input) {
  const auto is_this = [&](const Input& read) { return read.kind == &input.kind() && read.name == input.meta.name; };
  // Whoever writes a script or a variable has a hand in the work that reads it. A registry login gives no such hand.
  const auto check_reader = [&](const Object& reader, const Needs& needs) -> Result<> {
    const auto steers = [&](const Input& read) { return is_this(read) && !read.is_login; };
    if (std::ranges::none_of(needs.inputs, steers) || check_ownership(state, caller, reader)) return {};
    return forbid(caller, fmt::format("write {}, which is read by {} of somebody else", input.title(), reader.title()));
  };
  for (const ObjectPtr& revision : state.list(Revision::info(), input.meta.ns)) {
    const RevisionView& view = state.revision(input.meta.ns, revision->meta.name);
    if (!state.is_in_use(*view.revision) || std::ranges::none_of(view.needs.inputs, is_this)) continue;
    TRY(check_revision_reach(state, caller, view, "write " + input.title()));
    // A Job's Revision is still in use after the Job has ended.
    if (job_behind(state, *revision) == nullptr) TRY(check_reader(*revision, view.needs));
  }
  // A Job that has yet to start has no Revision.
  for (const ObjectPtr& object : state.list(Job::info(), input.meta.ns)) {
    const Job& job = *object->as<Job>();
    if (job.status.has_ended()) continue;
    const Needs needs = needs_of(job.spec.replica_template);
    if (std::ranges::none_of(needs.inputs, is_this)) continue;
    TRY(check_reader(job, needs));
    if (!check_template_reach(state, job, job.spec.replica_template))
      return forbid(caller, fmt::format("write {}, which {} reads", input.title(), job.title()));
  }
  return {};
}

}  // namespace drover
