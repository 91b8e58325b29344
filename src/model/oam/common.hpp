#pragma once

#include "model/workload.hpp"

namespace drover::oam {

inline constexpr std::string_view core_group = "core.oam.dev";

/// A namespaced kind of `core.oam.dev/v1alpha2`, which answers to `v1alpha1` too.
Kind core_kind(std::string name, std::string part, std::string description, std::shared_ptr<Object> (*make)());

/// A reference to an object in the same namespace.
struct Reference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;

  static Reference to(const Object& object);
  std::string title() const { return qualified(lowercase(kind), name); }
  static void describe(Fields<Reference>& fields);
};

struct Readiness {
  std::int64_t observed_generation = 0;
  std::vector<Condition> conditions;

  static void describe(Fields<Readiness>& fields);
};

struct LabelSelector {
  Labels labels;

  static void describe(Fields<LabelSelector>& fields);
};

/// A kind with a spec and a status. The Spec has `static Kind kind(make)`.
template <class Spec, class Status = Readiness>
struct Specified : Resource<Specified<Spec, Status>> {
  Spec spec;
  Status status;

  static const Kind& info() {
    static const Kind kind = Spec::kind(Specified::make);
    return kind;
  }
  static void describe(Fields<Specified>& fields) {
    const auto field = fields.add("spec", &Specified::spec, "What is wanted.").always();
    if (type_of<Spec>().schema().contains("required")) field.required();
    fields.add("status", &Specified::status, "Written by Drover.").always();
  }
};

using Maker = std::shared_ptr<Object> (*)();

/// All of OAM's kinds, for the registry of kinds.
std::vector<const Kind*> kinds();

}  // namespace drover::oam
