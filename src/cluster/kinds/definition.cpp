#include <algorithm>

#include "cluster/kinds/registry.hpp"
#include "model/schema.hpp"

namespace drover {
namespace {

void check_definition_fits(const Transaction& transaction, const Definition& next, const Definition* current,
                           ValidationErrors& faults) {
  const KindNames& names = next.spec.names;
  for (const Kind* kind : transaction.kinds().all()) {
    const bool is_in_group =
        kind->group == next.spec.group || std::ranges::any_of(kind->other_versions, [&](const std::string& other) {
          return other.starts_with(next.spec.group + "/");
        });
    if (!is_in_group || (kind->name != names.kind && kind->plural != names.plural) ||
        (kind->definition && kind->plural == names.plural))
      continue;
    faults.add("spec.names", kind->definition ? fmt::format("{} has this kind already", kind->definition->title())
                                              : fmt::format("Drover has the kind {} built in", kind->name));
  }
  if (current != nullptr && current->spec.scope != next.spec.scope) faults.add("spec.scope", "it cannot be changed");
  if (current != nullptr && current->spec.names.kind != names.kind)
    faults.add("spec.names.kind", "it cannot be changed");
}

/// Gives the objects of a changed definition the defaults that they lack.
void spread_defaults(Transaction& transaction, const Definition& definition) {
  const Kind& kind = *transaction.kinds().defined_by(definition.meta.name);
  for (const ObjectPtr& object : transaction.state().list(kind)) {
    const json::value before = object_json(*object);
    json::value after = before;
    fill_defaults(Peek(definition.spec.stored_version().schema.root), after);
    ValidationErrors faults(kind.name, Source::ourselves);
    if (std::shared_ptr<Object> next = read_object(kind, after.get_object(), faults);
        after != before && faults.count() == 0)
      transaction.replace(std::move(next));
  }
}

class DefinitionStrategy final : public StrategyFor<Definition> {
 public:
  /// A definition has no owner, or whoever may delete the owner could delete it.
  KindTraits traits() const override {
    return {.owners = Owners::none,
            .readers = Readers::everyone,
            .is_applied_first = true,
            .affects_all_namespaces = true,
            .is_deleted_in_slices = true};
  }

  void complete(const Transaction& transaction, Definition& next, const Definition* current,
                ValidationErrors& faults) const override {
    check_definition_fits(transaction, next, current, faults);
    next.establish(transaction.now());
  }

  Result<const Object*> after_update(Transaction& transaction, const Definition& /*before*/,
                                     const Definition& after) const override {
    spread_defaults(transaction, after);
    return &after;
  }

  Result<> remove(Transaction& transaction, const Definition& definition, DeleteOptions options) const override {
    const Kind* kind = transaction.kinds().defined_by(definition.meta.name);
    for (const ObjectPtr& listed : transaction.state().list(*kind)) {
      if (transaction.mark() >= options.budget) break;
      // An earlier object may have owned this one.
      if (const ObjectPtr object = transaction.state().find(*kind, listed->meta.ns, listed->meta.name))
        TRY(delete_object(transaction, *object));
    }
    if (transaction.kinds().defined_by(definition.meta.name) == nullptr) return {};
    if (transaction.state().count(*kind) == 0) {
      finish_deletion(transaction, definition);
    } else {
      mark_deleted(transaction, definition);
    }
    return {};
  }

  std::size_t objects_to_check(const Cluster& cluster, std::string_view name) const override {
    const Kind* defined = cluster.kinds().defined_by(name);
    return defined == nullptr ? 0 : cluster.state().count(*defined);
  }

  Cells cells(const Definition& definition, const RowContext& /*context*/) const override {
    const std::string* part = lookup(*definition.meta.labels, part_of_label);
    return {{"Kind", definition.spec.names.kind}, {"Part of", part == nullptr ? "" : *part}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Definition> /*unused*/) {
  return instance_of<DefinitionStrategy>();
}

}  // namespace drover
