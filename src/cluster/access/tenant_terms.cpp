#include "cluster/access/tenant_terms.hpp"

#include "cluster/access/outbound.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// The longest time from SIGTERM to SIGKILL that the author has asked for. The default is cut down without a word.
Duration longest_timeout(const StopPolicy& stop, const Template& pod, Duration allowed) {
  Duration longest = stop.timeout == StopPolicy().timeout ? std::min(stop.timeout, allowed) : stop.timeout;
  for (const Container* container : pod.all_containers())
    longest = std::max(longest, container->docker.options().stop_timeout.value_or(0s));
  return longest;
}

FieldError check_stop_time(const State& state, std::string_view ns, const StopPolicy& stop, const Template& pod) {
  const Duration allowed = state.limits_of(ns).max_stop_time;
  const Duration asked = stop.wait + longest_timeout(stop, pod, allowed);
  if (asked <= allowed) return std::nullopt;
  return fmt::format(
      "the wait and the timeout of a stop come to {}, and a project's may take {}; an admin can raise "
      "maxStopTime in the namespace's Quota",
      format_duration(asked), format_duration(allowed));
}

/// Only an address can be judged now. A name is judged each time that it is looked up.
FieldError check_destination(const State& state, std::string_view ns, const std::string& url) {
  const Result<HookUrl> parsed = HookUrl::parse(url);
  if (!parsed) return std::nullopt;
  const Result<> open =
      AddressGuard(state, ns).check(parsed->host == "localhost" ? "127.0.0.1" : parsed->host, parsed->port);
  return open ? std::nullopt : FieldError(open.error().message);
}

/// An admin may write into a project's object what its project could not. That has no effect, so the admin is told.
void object_to(const Caller& caller, std::string_view field, const FieldError& objection, ValidationErrors& faults) {
  if (!objection) return;
  if (caller.is_project()) return faults.add(field, *objection);
  faults.warn(field, fmt::format("{}; or apply the whole object, so that it is no longer a project's", *objection));
}

}  // namespace

FieldError check_priority(const State& state, const Caller& caller, std::string_view ns,
                          std::optional<std::int64_t> priority) {
  if (!priority) return std::nullopt;
  const Quota* quota = state.quota_of(ns);
  const std::int64_t best = best_priority_for(&state.limits_of(ns));
  if (*priority >= best) return std::nullopt;
  if (quota != nullptr && quota->spec.best_priority)
    return fmt::format("{} is better than the {} that {} allows", *priority, best, quota->title());
  if (!caller.is_project()) return std::nullopt;
  return fmt::format(
      "{} is better than the {} that a project token may give; an admin can allow more with "
      "bestPriority in the namespace's Quota",
      *priority, best);
}

Result<> check_terms(const State& state, const Caller& caller, std::string_view ns, const SchedulingTerms& terms,
                     const Template& pod) {
  if (const FieldError objection = check_priority(state, caller, ns, terms.priority))
    return fail(Code::forbidden, "the priority {}", *objection);
  if (!caller.is_project()) return {};
  if (const FieldError objection = check_stop_time(state, ns, terms.stop, pod))
    return fail(Code::forbidden, "{}", *objection);
  if (const FieldError objection = check_destination(state, ns, terms.stop.hook))
    return fail(Code::forbidden, "the stop hook cannot be called: {}", *objection);
  return {};
}

void check_stop_terms(const State& state, const Caller& caller, const Object& object, const StopPolicy& stop,
                      const Template& pod, ValidationErrors& faults) {
  object_to(caller, "spec.stop", check_stop_time(state, object.meta.ns, stop, pod), faults);
  check_project_url(state, caller, object, "spec.stop.hook", stop.hook, faults);
}

void check_project_url(const State& state, const Caller& caller, const Object& object, std::string_view field,
                       const std::string& url, ValidationErrors& faults) {
  object_to(caller, field, check_destination(state, object.meta.ns, url), faults);
}

}  // namespace drover
