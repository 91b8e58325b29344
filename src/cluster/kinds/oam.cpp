// OAM's kinds that are compiled in. What is made from their objects is oam/'s job, and their columns are those of
// their built-in definitions.

#include "cluster/access/hidden_variables.hpp"
#include "cluster/kinds/registry.hpp"
#include "model/oam/application.hpp"
#include "model/oam/containerized.hpp"

namespace drover {
namespace {

class OamStrategy : public KindStrategy {
 public:
  KindTraits traits() const override { return {.records_author = true, .takes_finalizers = true}; }
  ObjectPtr redacted(const Object& object) const override { return with_variables_hidden(object); }
};

/// OAM's definitions and the ResourceClasses are in no namespace, and every namespace goes by them.
class ClusterWideOamStrategy final : public OamStrategy {
 public:
  KindTraits traits() const override {
    KindTraits own = OamStrategy::traits();
    own.readers = Readers::everyone;
    own.affects_all_namespaces = true;
    return own;
  }
};

class ContainerizedStrategy final : public OamStrategy {
 public:
  Result<> normalize_document(json::object& document) const override {
    oam::respell_containers(document);
    return {};
  }
};

class ComponentRevisionStrategy final : public OamStrategy {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false,
            .spec_changes = SpecChanges::by_drover,
            .owners = Owners::set_by_drover,
            .records_author = true};
  }
};

}  // namespace

const KindStrategy& oam_strategy_for(const Kind& kind) {
  if (&kind == &oam::ComponentRevision::info()) return instance_of<ComponentRevisionStrategy>();
  if (&kind == &oam::Containerized::info()) return instance_of<ContainerizedStrategy>();
  return kind.namespaced ? instance_of<OamStrategy>() : instance_of<ClusterWideOamStrategy>();
}

}  // namespace drover
