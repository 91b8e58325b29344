// The kinds that CustomResourceDefinitions add. Their schemas are applied by cluster/custom_kinds.hpp, and their
// columns are those of their definitions.

#include "cluster/access/hidden_variables.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class CustomKindStrategy final : public KindStrategy {
 public:
  KindTraits traits() const override { return {.records_author = true, .takes_finalizers = true}; }
  ObjectPtr redacted(const Object& object) const override { return with_variables_hidden(object); }

  /// A definition that is being deleted goes with the last object of its kind.
  void after_erase(Transaction& transaction, const Object& object) const override {
    const std::shared_ptr<const Definition> definition = object.kind().definition;
    if (definition->meta.is_being_deleted() && transaction.state().count(object.kind()) == 0 &&
        transaction.kinds().defined_by(definition->meta.name) != nullptr)
      finish_deletion(transaction, *definition);
  }
};

}  // namespace

const KindStrategy& custom_kind_strategy() { return instance_of<CustomKindStrategy>(); }

}  // namespace drover
