#include "cluster/storage/prepared_change.hpp"

#include "cluster/kinds/strategy.hpp"
#include "cluster/relations.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// Checking a rival passes over its kind.
constexpr std::size_t most_rivals = 10;
/// A larger record may have tens of thousands of parts, and just after a fork each part's memory costs a page fault.
constexpr std::size_t largest_record_in_place = 64U << 10U;

Failure overtaken() {
  return fail(Code::conflict, "what this change is about has kept changing while it was prepared; try again");
}

/// Whether the checks of other objects could now come out otherwise.
bool bears_on_checks(const Change& change) {
  if (!change.before || !change.after) return true;
  const Metadata& before = change.before->meta;
  const Metadata& after = change.after->meta;
  return before.deleted != after.deleted || *before.labels != *after.labels ||
         strategy_of(*change.after).affects_checks(*change.before, *change.after);
}

bool claims_across_namespaces(const Object& object) { return strategy_of(object).claims_across_namespaces(object); }

/// An Event is never a reason to refuse a change.
void take_event_step(Transaction& transaction, const ObjectPtr& present, std::shared_ptr<Object> after) {
  if (present) transaction.erase(*present);
  if (after) transaction.insert(std::move(after));
}

}  // namespace

PreparedChange::PreparedChange(Cluster& cluster) : cluster_(cluster) { cluster.observe(*this); }

PreparedChange::~PreparedChange() { cluster_.stop_observing(*this); }

std::string PreparedChange::encode_step(const Cluster& snapshot, const Change& change) {
  const Record record =
      change.after ? snapshot.codec().record_of(*change.after) : Record{RecordCodec::key_of(*change.before)};
  return fmt::format("{}\n{}\n{}", record.key, change.before ? change.before->meta.resource_version : "", record.value);
}

Task<Result<ObjectPtr>> PreparedChange::decode(const Kind& kind, Record record) {
  // A custom kind's definition may change meanwhile, so only the writer may read it.
  if (record.value.size() <= largest_record_in_place || kind.definition)
    co_return cluster_.codec().object_of(record, cluster_.kinds());
  if (!decoder_) decoder_ = std::make_unique<Worker>();
  co_return co_await decoder_->run<Result<ObjectPtr>>(
      [codec = cluster_.codec(), record = std::move(record)] { return codec.object_of(record, Kinds()); });
}

Task<Result<>> PreparedChange::add(std::string encoded) {
  const auto [key, rest] = cut(encoded, '\n').value_or(std::pair("", ""));
  const auto [replaces, value] = cut(rest, '\n').value_or(std::pair("", ""));
  Step& step = steps_.emplace_back(Step{{std::string(key)}, std::string(replaces)});
  const auto [kind, ns, name] = RecordCodec::parse_key(key, cluster_.kinds());
  if (kind != &Event::info()) namespaces_.emplace(kind == &Namespace::info() ? name : split(key, '/').at(2));
  kinds_.insert(kind);
  bears_on_replicas_ |= kind == &Replica::info() || kind == &Volume::info() || value.empty();

  if (value.empty()) co_return {};
  // The value may be a megabyte, so it keeps the buffer that it came in.
  encoded.erase(0, encoded.size() - value.size());
  if (kind == nullptr) {
    // A kind that this change defines is known only once its definition has been taken.
    step.record.value = std::move(encoded);
    co_return {};
  }
  Record record{step.record.key, std::move(encoded)};
  CO_TRY_LET(object, co_await decode(*kind, std::move(record)));
  if (claims_across_namespaces(*object)) claimants_[kind].emplace(object->meta.ns, object->meta.name);
  step.after = std::move(object);
  co_return {};
}

void PreparedChange::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Replica>() != nullptr) {
    if (!change.before || !change.after) scaled_namespaces_.insert(object.meta.ns);
    return;
  }
  if (object.as<Event>() != nullptr || !bears_on_checks(change)) return;
  if (object.kind().namespaced) edited_namespaces_.insert(object.meta.ns);
  if (object.as<Namespace>() != nullptr) edited_namespaces_.insert(object.meta.name);
  is_all_stale_ |= traits_of(object.kind()).affects_all_namespaces;
  const bool has_new_spec =
      change.after && (!change.before || change.before->meta.generation != object.meta.generation);
  if (has_new_spec && claims_across_namespaces(object))
    rivals_[&object.kind()].emplace(object.meta.ns, object.meta.name);
}

bool PreparedChange::is_overtaken() const {
  if (kinds_.contains(&ClusterNetwork::info()) && !(edited_namespaces_.empty() && scaled_namespaces_.empty()))
    return true;
  return is_all_stale_ || std::ranges::any_of(namespaces_, [this](const std::string& ns) {
           return edited_namespaces_.contains(ns) || (bears_on_replicas_ && scaled_namespaces_.contains(ns));
         });
}

Result<> PreparedChange::take_step(Transaction& transaction, Step& step) const {
  if (!step.record.value.empty()) {
    TRY_LET(object, cluster_.codec().object_of(step.record, cluster_.kinds()));
    step.after = std::move(object);
  }
  const auto [kind, ns, name] = RecordCodec::parse_key(step.record.key, cluster_.kinds());
  if (kind == nullptr) return overtaken();
  const State& state = transaction.state();
  const ObjectPtr present = state.find(*kind, ns, name);
  std::shared_ptr<Object> after = std::const_pointer_cast<Object>(step.after);

  if ((present ? present->meta.resource_version : "") != step.replaces) {
    if (kind != &Event::info()) return overtaken();
    take_event_step(transaction, present, std::move(after));
  } else if (!after) {
    transaction.erase(*present);
  } else if (present) {
    transaction.replace(std::move(after));
  } else {
    if (!strategy_of(*kind).is_allocation_free(state, *after)) return overtaken();
    transaction.insert(std::move(after));
  }
  return {};
}

Result<> PreparedChange::check_rivals(const State& state) const {
  for (const auto& [kind, rivals] : rivals_) {
    const auto* own = lookup(claimants_, kind);
    if (own == nullptr) continue;
    // A clash shows from either side.
    const auto& names = own->size() < rivals.size() ? *own : rivals;
    if (names.size() > most_rivals) return overtaken();
    for (const auto& [ns, name] : names) {
      Admitted rival{state.find(*kind, ns, name).get(), Outcome::unchanged};
      if (rival.object != nullptr && !check_against_others(state, Caller(), rival)) return overtaken();
    }
  }
  return {};
}

Result<std::vector<ObjectPtr>> PreparedChange::commit() {
  std::vector<ObjectPtr> written;
  if (steps_.empty()) return written;
  if (is_overtaken()) return overtaken();
  cluster_.stop_observing(*this);
  Transaction transaction(cluster_);
  for (Step& step : steps_) {
    TRY(take_step(transaction, step));
    if (step.after) written.push_back(step.after);
  }
  TRY(check_rivals(transaction.state()));
  TRY(transaction.commit());
  return written;
}

}  // namespace drover
