#pragma once

#include <type_traits>

#include "cluster/kinds/strategy.hpp"
#include "model/built_in_kinds.hpp"

// How each kind's file hands its strategy to `strategy_of`.

namespace drover {

#define DROVER_DECLARE_STRATEGY(T) const KindStrategy& strategy_for(std::type_identity<T> /*unused*/);
DROVER_BUILT_IN_KINDS(DROVER_DECLARE_STRATEGY)
#undef DROVER_DECLARE_STRATEGY

const KindStrategy& oam_strategy_for(const Kind& kind);
/// All kinds that a CustomResourceDefinition has added share this one.
const KindStrategy& custom_kind_strategy();

/// Makes a KindStrategy of the strategy for one type. All casts from Object to that type are here.
template <class T>
class ErasedStrategy final : public KindStrategy {
 public:
  explicit ErasedStrategy(const StrategyFor<T>& own) : own_(own) {}

  KindTraits traits() const override { return own_.traits(); }
  Result<> normalize_document(json::object& document) const override { return own_.normalize_document(document); }
  void complete(const Transaction& transaction, Object& next, const Object* current,
                ValidationErrors& faults) const override {
    own_.complete(transaction, static_cast<T&>(next), static_cast<const T*>(current), faults);
  }
  void validate_create(const Object& object, ValidationErrors& faults) const override {
    own_.validate_create(typed(object), faults);
  }
  Result<> allocate(const State& state, Object& object) const override {
    return own_.allocate(state, static_cast<T&>(object));
  }
  Result<> after_create(Transaction& transaction, const Object& object) const override {
    return own_.after_create(transaction, typed(object));
  }
  Result<> validate_update(const State& state, const Update<Object>& update, ValidationErrors& faults) const override {
    return own_.validate_update(state, typed(update), faults);
  }
  void before_update(Transaction& transaction, const Update<Object>& update) const override {
    own_.before_update(transaction, typed(update));
  }
  Result<const Object*> after_update(Transaction& transaction, const Object& before,
                                     const Object& after) const override {
    return own_.after_update(transaction, typed(before), typed(after));
  }
  FieldError validate_dependent(const Object& dependent) const override { return own_.validate_dependent(dependent); }
  void validate_relations(const State& state, const Caller& caller, const Object& object,
                          ValidationErrors& faults) const override {
    own_.validate_relations(state, caller, typed(object), faults);
  }
  std::optional<Cause> before_apply(const State& state, const Object* current, const json::object& document,
                                    json::object& merged) const override {
    return own_.before_apply(state, static_cast<const T*>(current), document, merged);
  }
  void after_apply(Transaction& transaction, const Object& object, Admitted& admitted) const override {
    own_.after_apply(transaction, typed(object), admitted);
  }
  Result<> authorize_change(const Caller& caller, const Object& object) const override {
    return own_.authorize_change(caller, typed(object));
  }
  Result<> authorize_reach(const State& state, const Caller& caller, const Object& object) const override {
    return own_.authorize_reach(state, caller, typed(object));
  }
  const Template* template_of(const Object& object) const override { return own_.template_of(typed(object)); }
  ObjectPtr redacted(const Object& object) const override { return own_.redacted(typed(object)); }
  const Object* deletion_target(const State& state, const Object& object) const override {
    return own_.deletion_target(state, typed(object));
  }
  Result<> validate_deletion(const Object& object, DeleteOptions options) const override {
    return own_.validate_deletion(typed(object), options);
  }
  void on_orphaned(Transaction& transaction, const Object& object) const override {
    own_.on_orphaned(transaction, typed(object));
  }
  Result<> remove(Transaction& transaction, const Object& object, DeleteOptions options) const override {
    return own_.remove(transaction, typed(object), options);
  }
  void before_erase(Transaction& transaction, const Object& object) const override {
    own_.before_erase(transaction, typed(object));
  }
  void after_erase(Transaction& transaction, const Object& object) const override {
    own_.after_erase(transaction, typed(object));
  }
  std::size_t objects_to_check(const Cluster& cluster, std::string_view name) const override {
    return own_.objects_to_check(cluster, name);
  }
  bool affects_checks(const Object& before, const Object& after) const override {
    return own_.affects_checks(typed(before), typed(after));
  }
  bool claims_across_namespaces(const Object& object) const override {
    return own_.claims_across_namespaces(typed(object));
  }
  bool is_allocation_free(const State& state, const Object& object) const override {
    return own_.is_allocation_free(state, typed(object));
  }
  Task<> tally(const State& state, std::string ns, std::any& tallies) const override {
    return own_.tally(state, std::move(ns), tallies);
  }
  Cells cells(const Object& object, const RowContext& context) const override {
    return own_.cells(typed(object), context);
  }

 private:
  static const T& typed(const Object& object) { return static_cast<const T&>(object); }
  static Update<T> typed(const Update<Object>& update) {
    return {typed(update.current), typed(update.next), update.changes_spec};
  }

  const StrategyFor<T>& own_;
};

/// The one instance of a strategy class.
template <class Own>
const KindStrategy& instance_of() {
  static const Own own;
  static const ErasedStrategy<typename Own::ObjectType> erased(own);
  return erased;
}

}  // namespace drover
