#pragma once

#include "cluster/field_owners/field_set.hpp"
#include "model/object.hpp"

namespace drover {

/// Takes the documents of one kind apart into the fields that can have an owner. The kind's schema says which lists
/// have keys, which are sets, and which lists and mappings are one value. A built-in kind's lists are keyed by `name`
/// where their items must have one.
class DocumentShape {
 public:
  DocumentShape(const Kind& kind, std::string_view api_version);

  /// The fields that a server-side apply of the document asks to own. A list with the same key twice is an error.
  Result<FieldSet> fields_applied_by(const json::object& document) const;

  struct Changes {
    /// Those that are new, or have another value.
    FieldSet set;
    FieldSet removed;
  };
  Changes changes(const json::object& before, const json::object& after) const;

  /// Puts all that `applied` says into `live`.
  void merge(json::object& live, const json::object& applied) const;

  /// Takes the `dropped` fields out of the document, unless they or something in them are `kept`.
  void prune(json::object& document, const FieldSet& dropped, const FieldSet& kept) const;

 private:
  json::object schema_;
};

}  // namespace drover
