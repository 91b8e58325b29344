#pragma once

#include "model/oam/common.hpp"

namespace drover::oam {

struct NamedObject {
  std::string name;

  static void describe(Fields<NamedObject>& fields);
};

/// A custom kind is a claim too, once a ResourceClass names it. These fields of its spec are then read.
struct ClaimSettings {
  std::optional<LabelSelector> selector;
  std::optional<NamedObject> resource_class;
  std::optional<NamedObject> secret;
  std::string engine_version;

  static void describe(Fields<ClaimSettings>& fields);
};

enum class Claimed : std::uint8_t { redis, postgres };

template <Claimed what>
struct ClaimSpec {
  ClaimSettings settings;

  static Kind kind(Maker make);
  static void describe(Fields<ClaimSpec>& fields) { fields.embed(&ClaimSpec::settings); }
};

template <>
Kind ClaimSpec<Claimed::redis>::kind(Maker make);
template <>
Kind ClaimSpec<Claimed::postgres>::kind(Maker make);

using RedisCluster = Specified<ClaimSpec<Claimed::redis>>;
using PostgresInstance = Specified<ClaimSpec<Claimed::postgres>>;

struct ClassSpec {
  std::string claim_kind;
  std::string entry;
  NameMap<std::string> answers;
  Strings with;
  bool is_default = false;

  bool is_for(const Kind& kind) const;

  static Kind kind(Maker make);
  static void describe(Fields<ClassSpec>& fields);
};
using ResourceClass = Specified<ClassSpec>;

/// For a built-in claim that has no class at all: the starter catalog's entry.
std::optional<ClassSpec> starter_class_for(const Kind& kind);

}  // namespace drover::oam
