#include "cli/workloads/run_from.hpp"

#include "cli/client/targets.hpp"
#include "model/replica.hpp"
#include "model/stack.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

Task<bool> is_of_compose_project(Client& client, const Object& member) {
  if (stack_of(member).empty()) co_return false;
  const auto stack = co_await fetch_typed<Stack>(client, std::string(stack_of(member)));
  co_return stack && (*stack)->spec.format == Format::compose;
}

Task<Result<OneOffOrigin>> origin_in_job(Client& client, std::string name) {
  CO_TRY_LET(job, co_await fetch_typed<Job>(client, std::move(name)));
  co_return OneOffOrigin{.workload = job->workload_name(),
                         .replica_template = job->spec.replica_template,
                         .images_of = job->title(),
                         .placement = job->spec.placement,
                         .has_service_variables = job->spec.has_service_variables,
                         .keeps_entrypoint = co_await is_of_compose_project(client, *job)};
}

Task<Result<OneOffOrigin>> origin_in_workload(Client& client, Target target) {
  CO_TRY_LET(replicas, co_await current_replicas_of(client, target));
  const bool names_replica = target.kind == &Replica::info();
  if (names_replica && (replicas.empty() || replicas.front()->owner() == nullptr))
    co_return fail(Code::bad_request, "{} is of no workload", target.title());
  CO_TRY_LET(workload,
             co_await fetch_typed<Workload>(client, names_replica ? replicas.front()->owner()->name : target.name));
  if (workload->spec.is_manual())
    co_return fail(Code::bad_request, "{} was made by docker run, so use that for a one-off too", workload->title());

  OneOffOrigin origin{.workload = workload->meta.name,
                      .replica_template = workload->spec.replica_template,
                      .placement = workload->spec.placement,
                      .has_service_variables = workload->spec.has_service_variables,
                      .keeps_entrypoint = co_await is_of_compose_project(client, *workload)};
  // After a rollback, the Workload's own template is not what its replicas run.
  const std::string& revision_name = names_replica ? replicas.front()->spec.revision : workload->status.revision;
  if (!revision_name.empty()) {
    CO_TRY_LET(revision, co_await fetch_typed<Revision>(client, revision_name));
    origin.replica_template = revision->spec.replica_template;
    origin.images_of = revision->title();
  }
  if (!replicas.empty()) origin.node = replicas.front()->spec.node;
  if (replicas.size() == 1) origin.identity_slot = replicas.front()->spec.identity_slot;
  co_return origin;
}

Task<Result<OneOffOrigin>> origin_named(Client& client, std::string word) {
  const bool has_kind = cut(word, '/').has_value();
  CO_TRY_LET(targets, parse_targets(client, has_kind ? Strings{word} : Strings{"workload,replica,job", word}));
  for (const Target& target : targets) {
    if (target.kind != &Workload::info() && target.kind != &Replica::info() && target.kind != &Job::info())
      co_return fail(Code::bad_request, "--from: {} is not a workload, a replica or a job", quote(word));
    const Result<json::object> found = co_await client.get(target);
    if (found)
      co_return co_await (target.kind == &Job::info() ? origin_in_job(client, target.name)
                                                      : origin_in_workload(client, target));
    if (has_kind || found.error().code != Code::not_found) co_return Failure(found.error());
  }
  co_return fail(Code::not_found, "--from: there is no workload {} in the namespace {}", quote(word),
                 quote(client.ns()));
}

}  // namespace

Task<Result<OneOffOrigin>> find_one_off_origin(Client& client, std::string word) {
  CO_TRY_LET(origin, co_await origin_named(client, std::move(word)));
  if (!origin.replica_template.run_as) co_return std::move(origin);
  // Only an admin may run under the origin's ids. Anyone else's Job gets their own, as they are today.
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  if (Peek(self)["role"].text() != name_of(Role::admin)) origin.replica_template.run_as.reset();
  co_return std::move(origin);
}

}  // namespace drover
