#pragma once

#include "model/workload.hpp"

namespace drover {

/// On a definition: `workload`, `trait` or `scope`.
inline constexpr const char* part_of_label = "oam.dev/part-of";
/// On the definitions that stand for kinds which are compiled in.
inline constexpr const char* built_in_label = "drover.dev/built-in";

struct KindNames {
  std::string plural;
  std::string singular;
  std::string kind;
  std::string list_kind;
  Strings short_names;
  Strings categories;

  static void describe(Fields<KindNames>& fields);
};

struct PrinterColumn {
  std::string name;
  std::string type;
  std::string path;
  std::string format;
  std::string description;
  std::int64_t priority = 0;

  static void describe(Fields<PrinterColumn>& fields);
};

struct ScalePaths {
  std::string wanted;
  std::string present;
  std::string selector;

  static void describe(Fields<ScalePaths>& fields);
};

struct Subresources {
  std::optional<json::object> status;
  std::optional<ScalePaths> scale;

  static void describe(Fields<Subresources>& fields);
};

struct VersionSchema {
  json::object root;

  static void describe(Fields<VersionSchema>& fields);
};

struct SelectableField {
  std::string path;

  static void describe(Fields<SelectableField>& fields);
};

struct KindVersion {
  std::string name;
  bool is_served = false;
  bool is_stored = false;
  bool is_deprecated = false;
  std::string deprecation;
  VersionSchema schema;
  Subresources subresources;
  std::vector<PrinterColumn> columns;
  std::vector<SelectableField> selectable;

  static void describe(Fields<KindVersion>& fields);
};

enum class KindScope : std::uint8_t { namespaced, cluster };
constexpr std::array<std::string_view, 2> names_of(KindScope /*unused*/) { return {"Namespaced", "Cluster"}; }

struct DefinitionSpec {
  std::string group;
  KindNames names;
  KindScope scope = KindScope::namespaced;
  std::vector<KindVersion> versions;
  json::object conversion;
  bool preserves_unknown = false;

  const KindVersion& stored_version() const;
  static void describe(Fields<DefinitionSpec>& fields);
};

struct DefinitionStatus {
  KindNames accepted_names;
  std::vector<Condition> conditions;
  Strings stored_versions;

  static void describe(Fields<DefinitionStatus>& fields);
};

struct Definition : Resource<Definition> {
  DefinitionSpec spec;
  DefinitionStatus status;

  /// Fills in the names that were left out, and the status.
  void establish(Time now);

  static const Kind& info();
  static void describe(Fields<Definition>& fields);
};

/// The version that a custom kind has under this `apiVersion`, or else its stored one. Null for any other kind.
const KindVersion* custom_version(const Kind& kind, std::string_view api_version = "");
/// The paths of a kind's `scale` subresource, or null if it has none.
const ScalePaths* scale_paths_of(const Kind& kind, std::string_view api_version = "");
/// The printer columns of a custom or OAM kind, without the name column. Empty for other kinds.
std::vector<PrinterColumn> printer_columns_of(const Kind& kind, std::string_view api_version = "");

/// The definitions that stand for the compiled-in OAM kinds. They are never stored.
const std::vector<ObjectPtr>& built_in_definitions();
/// `PLURAL.GROUP`.
std::string definition_name_of(const Kind& kind);

}  // namespace drover
