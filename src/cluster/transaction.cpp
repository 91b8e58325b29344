#include "cluster/transaction.hpp"

#include <unordered_map>

#include "cluster/metering.hpp"

namespace drover {

Transaction::Transaction(Cluster& cluster) : cluster_(cluster), now_(cluster.loop().now()) {
  ensure(!std::exchange(cluster_.in_transaction_, true));
}

Transaction::~Transaction() {
  if (committed_) return;
  roll_back_to(0);
  cluster_.in_transaction_ = false;
}

void Transaction::roll_back_to(std::size_t mark) {
  for (; steps_.size() > mark; steps_.pop_back()) {
    const Step& step = steps_.back();
    if (step.before) {
      cluster_.put(step.before);
    } else {
      cluster_.erase(*step.after);
    }
  }
}

const Object& Transaction::latest(const Object& object) const {
  const ObjectPtr found = state().find(object.kind(), object.meta.ns, object.meta.name);
  ensure(found && found->meta.uid == object.meta.uid);
  return *found;
}

const Object& Transaction::create(std::shared_ptr<Object> object) {
  object->meta.uid = random().uuid();
  object->meta.created = now_;
  object->meta.generation = 1;
  return insert(std::move(object));
}

const Object& Transaction::insert(std::shared_ptr<Object> object) {
  ensure(cluster_.put(object) == nullptr);
  steps_.push_back({nullptr, std::move(object)});
  return *steps_.back().after;
}

const Object& Transaction::replace(std::shared_ptr<Object> object) {
  ObjectPtr before = cluster_.put(object);
  ensure(before && before->meta.uid == object->meta.uid);
  steps_.push_back({std::move(before), std::move(object)});
  return *steps_.back().after;
}

void Transaction::erase(const Object& object) {
  if (ObjectPtr before = cluster_.erase(object)) steps_.push_back({std::move(before), nullptr});
}

Footprint Transaction::growth() const {
  Ledger added;
  Ledger removed;
  std::unordered_set<const Object*> made;
  for (const Step& step : steps_) {
    if ((step.before ? *step.before : *step.after).as<Event>() != nullptr) continue;
    if (made.erase(step.before.get()) > 0) {
      added.remove(*step.before);
    } else if (step.before) {
      removed.add(*step.before);
    }
    if (!step.after) continue;
    made.insert(step.after.get());
    added.add(*step.after);
  }
  return {added.total().objects - removed.total().objects, added.total().bytes - removed.total().bytes};
}

Result<> Transaction::commit() {
  ensure(!committed_);
  TRY(cluster_.health_);
  // A snapshot leaves the meters to the commit that takes its changes, since they change too often to be prepared.
  if (cluster_.diverted_ == nullptr) {
    UsageAccounts accounts;
    for (const Step& step : steps_) {
      if (const auto* replica = (step.before ? *step.before : *step.after).as<Replica>())
        accounts.emplace(replica->meta.ns, replica->spec.user);
    }
    meter_usage(*this, accounts);
  }
  std::vector<Step> net;
  std::unordered_map<std::string_view, std::size_t> place_by_uid;
  net.reserve(steps_.size());
  place_by_uid.reserve(steps_.size());
  for (const Step& step : steps_) {
    const auto [place, fresh] = place_by_uid.emplace((step.before ? step.before : step.after)->meta.uid, net.size());
    if (fresh) net.push_back(step);
    net[place->second].after = step.after;
  }

  std::vector<Change> changes;
  changes.reserve(net.size());
  for (Step& step : net) {
    if (!step.before && !step.after) continue;
    const std::int64_t revision = ++cluster_.revision_;
    if (step.after) step.after->meta.resource_version = std::to_string(revision);
    changes.push_back({std::move(step.before), std::move(step.after), revision});
  }
  if (cluster_.diverted_ == nullptr) {
    for (Observer* observer : cluster_.observers_) {
      for (const Step& step : steps_) observer->edited(step.before.get(), step.after.get());
    }
  }
  cluster_.commit(std::move(changes));
  committed_ = true;
  cluster_.in_transaction_ = false;
  return {};
}

}  // namespace drover
