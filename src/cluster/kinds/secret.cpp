#include "base/encoding.hpp"
#include "cluster/access/principals.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

/// A Sync or a Notifier that acts with an admin's rights on what the Secret says, or null.
const Object* admins_reader_of(const State& state, const Secret& secret) {
  const std::string& name = secret.meta.name;
  for (const Sync* sync : state.view<Sync>(secret.meta.ns)) {
    const bool is_admins = caller_for(state, sync->status.author, Time()).map(&Caller::role) == Role::admin;
    if (is_admins && (sync->spec.variables == name || sync->spec.secret == name)) return sync;
  }
  for (const Notifier* notifier : state.view<Notifier>(secret.meta.ns)) {
    if (!notifier->meta.by_project && notifier->spec.secret == name) return notifier;
  }
  return nullptr;
}

class SecretStrategy final : public StrategyFor<Secret> {
 public:
  KindTraits traits() const override {
    return {.readers = Readers::namespace_members_but_viewers, .takes_finalizers = true};
  }

  /// Moves `stringData` into `data`.
  Result<> normalize_document(json::object& document) const override {
    if (!Peek(document)["stringData"].exists()) return {};
    // Read by itself first, so that a fault is told at the place where it was written.
    Secret given;
    ValidationErrors faults(Secret::info().name, Source::user);
    given.read_body(json::object{{"stringData", document["stringData"]}}, faults);
    if (Peek(document)["data"].exists() && !document["data"].is_object()) faults.add("data", "expected a mapping");
    TRY(faults.result());
    document.erase("stringData");
    for (const auto& [key, text] : given.string_data) object_at(document, "data")[key] = to_base64(text);
    return {};
  }

  Result<> authorize_reach(const State& state, const Caller& caller, const Secret& secret) const override {
    if (const Object* reader = admins_reader_of(state, secret))
      return forbid(caller, fmt::format("change {}, which an admin's {} goes by", secret.title(), reader->title()));
    return check_readers_reach(state, caller, secret);
  }

  Cells cells(const Secret& secret, const RowContext& /*context*/) const override {
    return {{"Type", secret.type}, {"Keys", std::to_string(secret.data.size())}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Secret> /*unused*/) { return instance_of<SecretStrategy>(); }

}  // namespace drover
