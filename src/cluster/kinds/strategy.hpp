#pragma once

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"
#include "cluster/deletion.hpp"
#include "cluster/kinds/columns.hpp"
#include "cluster/kinds/traits.hpp"

namespace drover {

/// A user's change to an object, before it is stored.
template <class T>
struct Update {
  const T& current;
  const T& next;
  /// More than the metadata and the status differ.
  bool changes_spec = false;
};

/// All that sets the kind T apart on the server, like a registry strategy of Kubernetes. The code that creates,
/// updates, applies, deletes and prints objects is the same for every kind, and calls these at fixed points. A kind's
/// file in this folder overrides what it needs.
template <class T>
class StrategyFor {
 public:
  using ObjectType = T;
  virtual ~StrategyFor() = default;

  virtual KindTraits traits() const { return {}; }

  // Admission, in the order in which admission.cpp calls it.

  /// Gives each value of a document one place and one spelling, and adds the defaults that are stored. `apply` calls it
  /// before it merges documents too.
  virtual Result<> normalize_document(json::object& /*document*/) const { return {}; }
  /// Fills in what follows from a user's valid document. `current` is null for a new object.
  virtual void complete(const Transaction& /*transaction*/, T& /*next*/, const T* /*current*/,
                        ValidationErrors& /*faults*/) const {}
  virtual void validate_create(const T& /*object*/, ValidationErrors& /*faults*/) const {}
  /// Gives a new object what it needs from the cluster, such as an address.
  virtual Result<> allocate(const State& /*state*/, T& /*object*/) const { return {}; }
  virtual Result<> after_create(Transaction& /*transaction*/, const T& /*object*/) const { return {}; }
  /// Guards the parts that are fixed. A returned error ends the checks at once.
  virtual Result<> validate_update(const State& /*state*/, const Update<T>& /*update*/,
                                   ValidationErrors& /*faults*/) const {
    return {};
  }
  virtual void before_update(Transaction& /*transaction*/, const Update<T>& /*update*/) const {}
  /// Returns the object as it is in the end.
  virtual Result<const Object*> after_update(Transaction& /*transaction*/, const T& /*before*/, const T& after) const {
    return &after;
  }
  /// Why a user may not name an object of this kind as the owner of `dependent`.
  virtual FieldError validate_dependent(const Object& /*dependent*/) const { return std::nullopt; }
  /// The rules between objects. They are checked once all objects of a change are in the state.
  virtual void validate_relations(const State& /*state*/, const Caller& /*caller*/, const T& /*object*/,
                                  ValidationErrors& /*faults*/) const {}

  // Apply.

  /// May change `merged`, which is `document` merged into `current`. Returns a warning, if it has one.
  virtual std::optional<Cause> before_apply(const State& /*state*/, const T* /*current*/,
                                            const json::object& /*document*/, json::object& /*merged*/) const {
    return std::nullopt;
  }
  /// Called even if the document has changed nothing.
  virtual void after_apply(Transaction& /*transaction*/, const T& /*object*/, Admitted& /*admitted*/) const {}

  // Access. These are not asked about admins.

  /// Refuses to change or delete an object that is an admin's, whatever namespace it is in.
  virtual Result<> authorize_change(const Caller& /*caller*/, const T& /*object*/) const { return {}; }
  /// Refuses an object by which a project could reach a host.
  virtual Result<> authorize_reach(const State& /*state*/, const Caller& /*caller*/, const T& /*object*/) const {
    return {};
  }
  /// The template that containers are made from, or null.
  virtual const Template* template_of(const T& /*object*/) const { return nullptr; }
  /// The copy that a viewer is shown, or null to show the object as it is.
  virtual ObjectPtr redacted(const T& /*object*/) const { return nullptr; }

  // Deletion, in the order in which deletion.cpp calls it.

  /// The object to delete in place of this one, or null.
  virtual const Object* deletion_target(const State& /*state*/, const T& /*object*/) const { return nullptr; }
  /// Called before any dependent is orphaned.
  virtual Result<> validate_deletion(const T& /*object*/, DeleteOptions /*options*/) const { return {}; }
  /// The object's last owner has been deleted with `orphan`.
  virtual void on_orphaned(Transaction& /*transaction*/, const T& /*object*/) const {}
  /// Erases the object, marks it to go later, or refuses while it is in use.
  virtual Result<> remove(Transaction& transaction, const T& object, DeleteOptions /*options*/) const {
    finish_deletion(transaction, object);
    return {};
  }
  virtual void before_erase(Transaction& /*transaction*/, const T& /*object*/) const {}
  /// Called once what the object alone owned has been deleted too.
  virtual void after_erase(Transaction& /*transaction*/, const T& /*object*/) const {}

  // Changes that are prepared on a snapshot.

  /// How many other objects a write of the object with this name has to check.
  virtual std::size_t objects_to_check(const Cluster& /*cluster*/, std::string_view /*name*/) const { return 0; }
  /// Whether the checks of other objects could come out otherwise after this change of the spec or the status.
  virtual bool affects_checks(const T& before, const T& after) const {
    return before.meta.generation != after.meta.generation;
  }
  /// Whether the object takes something that no other namespace may have, such as a port.
  virtual bool claims_across_namespaces(const T& /*object*/) const { return false; }
  /// Whether what `allocate` gave the object on a snapshot is still free.
  virtual bool is_allocation_free(const State& /*state*/, const T& /*object*/) const { return true; }

  // Tables.

  /// Works out what many rows need. It is called before the first row of each namespace.
  virtual Task<> tally(const State& /*state*/, std::string /*ns*/, std::any& /*tallies*/) const { co_return; }
  /// The cells of the object's row. An empty object must give the same columns as any other.
  virtual Cells cells(const T& /*object*/, const RowContext& /*context*/) const { return {}; }
};

/// The strategy of a kind that is known only at run time. Give it only objects of that kind.
using KindStrategy = StrategyFor<Object>;

/// Null if the kind has none, which is a mistake in the program.
const KindStrategy* find_strategy(const Kind& kind);
const KindStrategy& strategy_of(const Kind& kind);
inline const KindStrategy& strategy_of(const Object& object) { return strategy_of(object.kind()); }
inline KindTraits traits_of(const Kind& kind) { return strategy_of(kind).traits(); }

}  // namespace drover
