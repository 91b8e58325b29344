#pragma once

#include "cluster/access/access.hpp"

// What a caller may put into the terms and the URLs of a namespace's objects.

namespace drover {

/// A Quota's `bestPriority` binds everyone. Without one, a project token gives nothing better than the default.
FieldError check_priority(const State& state, const Caller& caller, std::string_view ns,
                          std::optional<std::int64_t> priority);

/// For terms that come by `docker run` or `scale -f`, where there is no document whose fields could be named.
Result<> check_terms(const State& state, const Caller& caller, std::string_view ns, const SchedulingTerms& terms,
                     const Template& pod);

/// These are for a project's object that `caller` has just written. What the project may not ask for is a fault if the
/// project wrote it, and a warning if an admin did.
void check_stop_terms(const State& state, const Caller& caller, const Object& object, const StopPolicy& stop,
                      const Template& pod, ValidationErrors& faults);
void check_project_url(const State& state, const Caller& caller, const Object& object, std::string_view field,
                       const std::string& url, ValidationErrors& faults);

}  // namespace drover
