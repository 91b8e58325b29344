#include "cluster/access/footprint.hpp"

#include <algorithm>

#include "state/tenancy.hpp"

namespace drover {
namespace {

/// A Revision holds the template, and has a copy of each Secret and ConfigMap that the template reads.
void add_revision_of(const State& state, const Workload& workload, Footprint& footprint) {
  std::set<ObjectPtr> inputs;
  for (const Input& input : needs_of(workload.spec.replica_template).inputs) {
    ObjectPtr found = input.is_login ? nullptr : state.find(*input.kind, workload.meta.ns, input.name);
    if (found) inputs.insert(std::move(found));
  }
  footprint.objects += 1 + std::ssize(inputs);
  footprint.bytes += static_cast<std::int64_t>(workload.stored_size());
  // The copy is in base64.
  for (const ObjectPtr& input : inputs) footprint.bytes += static_cast<std::int64_t>(input->stored_size() * 4 / 3);
}

bool has_new_template(const State& state, const Workload& workload) {
  if (workload.spec.is_manual()) return false;
  return workload.status.revision.empty() ||
         !same(state.revision(workload.meta.ns, workload.status.revision).revision->spec.replica_template,
               workload.full_template());
}

Footprint revisions_due_after(const State& state, std::span<const Admitted> written) {
  NameMap<const Workload*> revised;
  for (const Admitted& admitted : written) {
    if (admitted.outcome == Outcome::unchanged) continue;
    const auto* workload = admitted.object->as<Workload>();
    if (workload != nullptr && has_new_template(state, *workload)) revised.emplace(workload->meta.name, workload);
    for (const Workload* reader : state.readers_of(*admitted.object)) revised.emplace(reader->meta.name, reader);
  }
  Footprint due;
  for (const auto& [name, workload] : revised) add_revision_of(state, *workload, due);
  return due;
}

Result<> check_room_in(const Transaction& transaction, const std::string& ns, Footprint due) {
  const State& state = transaction.state();
  const StoreRoom room = store_room_in(state, ns);
  if (room.objects >= due.objects && room.bytes >= due.bytes) return {};
  // A namespace that is over a limit, as after that was lowered, must stay free to change and to shrink.
  const Footprint growth = transaction.growth();
  const bool has_too_many = room.objects < due.objects && growth.objects + due.objects > 0;
  const bool is_too_large = room.bytes < due.bytes && growth.bytes + due.bytes > 0;
  if (!has_too_many && !is_too_large) return {};
  const StoreLimit limit = has_too_many ? StoreLimit::objects : StoreLimit::bytes;
  return fail(Code::forbidden, "{}; {}", words_for(state, ns, limit), advice_for(limit));
}

}  // namespace

Result<> check_footprint(const Transaction& transaction, const Caller& caller, std::span<const Admitted> written) {
  if (!caller.is_project()) return {};
  const Footprint due = revisions_due_after(transaction.state(), written);
  if (caller.namespaces.empty() || written.empty()) return check_room_in(transaction, caller.ns, due);
  for (const std::string& ns : caller.namespaces) {
    const auto is_there = [&](const Admitted& admitted) { return admitted.object->meta.ns == ns; };
    if (std::ranges::any_of(written, is_there)) TRY(check_room_in(transaction, ns, due));
  }
  return {};
}

Result<> check_footprint_in(const Transaction& transaction, const Caller& caller, const std::string& ns) {
  return caller.is_project() ? check_room_in(transaction, ns, {}) : Result<>();
}

}  // namespace drover
