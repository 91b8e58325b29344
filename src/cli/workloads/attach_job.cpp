#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/workloads/follow/following.hpp"

namespace drover {

Exit run_attach(Client& client, AttachOptions options) {
  CO_TRY_LET(keys, DetachKeys::parse(options.following.detach_keys));
  std::string name = options.job;
  if (const auto halves = cut(options.job, '/')) {
    if (client.kinds().called(halves->first) != &Job::info())
      co_return fail(Code::bad_request, "{} is not a Job; for a shell in it, use drover exec -it", quote(options.job));
    name = halves->second;
  }
  if (const FieldError objection = check_name(name)) co_return fail(Code::bad_request, "{}", *objection);
  CO_TRY_LET(job, co_await fetch_typed<Job>(client, name));
  if (job->spec.schedule)
    co_return fail(Code::bad_request, "{} has a schedule; name one of the Jobs that it has made", job->title());
  const JobSpec& spec = job->spec;
  if (options.index && (spec.array ? !spec.array->indexes.contains(*options.index) : *options.index >= spec.wanted()))
    co_return fail(Code::bad_request, "--index: {} has no index {}", job->title(), *options.index);
  CO_TRY_LET(ports, ForwardedPorts::listen(co_await CurrentLoop(), options.following.forwards));
  co_return co_await follow_job(client, *job,
                                {.index = options.index, .keys = std::move(keys), .ports = std::move(ports)});
}

}  // namespace drover
