#include "api/rest/actions/job_actions.hpp"

#include "api/common/status.hpp"
#include "controllers/workloads/job_actions.hpp"

namespace drover {
namespace {

using JobAction = Result<JobActionOutcome> (*)(Transaction&, const Call&, const Job&, const std::optional<IndexSet>&);

Result<std::optional<IndexSet>> indexes_named_by(const Call& call) {
  const Strings given = call.request.query.all("indexes");
  if (given.empty()) return std::nullopt;
  const Result<IndexSet> indexes = IndexSet::parse(join(given, ","));
  if (!indexes) return fail(Code::bad_request, "indexes: {}", indexes.error().message);
  if (indexes->empty()) return fail(Code::bad_request, "indexes: it is empty; leave it out for the whole Job");
  return *indexes;
}

Result<HttpResponse> serve_job_action(const Call& call, JobAction act) {
  TRY(call.allow_only({"dryRun", "indexes"}));
  TRY_LET(dry_run, call.is_dry_run());
  TRY_LET(indexes, indexes_named_by(call));
  TRY_LET(target, call.target());
  Transaction transaction(call.cluster);
  TRY_LET(outcome, act(transaction, call, *target->as<Job>(), indexes));
  const JobPhase phase = transaction.state().get<Job>(call.ns, call.name)->status.phase;
  if (!dry_run) TRY(transaction.commit());
  return json_response(to_json(
      json::object{{"changed", outcome.has_changed}, {"indexes", outcome.indexes.text()}, {"phase", name_of(phase)}}));
}

Result<JobActionOutcome> cancel_as_asked(Transaction& transaction, const Call& call, const Job& job,
                                         const std::optional<IndexSet>& indexes) {
  return cancel_job(transaction, job, indexes, call.caller.user);
}

Result<JobActionOutcome> retry_as_asked(Transaction& transaction, const Call& call, const Job& job,
                                        const std::optional<IndexSet>& indexes) {
  TRY(check_reach(transaction.state(), call.caller, job));
  return retry_job(transaction, job, indexes);
}

}  // namespace

Result<HttpResponse> serve_job_cancel(const Call& call) { return serve_job_action(call, cancel_as_asked); }
Result<HttpResponse> serve_job_retry(const Call& call) { return serve_job_action(call, retry_as_asked); }

}  // namespace drover
