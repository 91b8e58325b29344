#pragma once

#include "model/object.hpp"

namespace drover {

/// The catalog that is built in. It is not stored, and every namespace has it.
inline constexpr std::string_view starter_catalog = "starter";

enum class CatalogType : std::uint8_t { folder, git, http, oci };
constexpr std::array<std::string_view, 4> names_of(CatalogType /*unused*/) { return {"folder", "git", "http", "oci"}; }

struct CatalogSpec {
  std::string source;
  std::optional<CatalogType> type;
  std::string ref;
  std::string path;
  Strings keys;
  std::string secret;
  std::optional<Duration> interval;
  bool is_shared = false;

  /// `type`, or what the source looks like.
  CatalogType sort() const;
  bool is_on_server() const { return source.starts_with('/') || source.starts_with("file://"); }
  /// Whether it is reached by HTTP alone, and so with none of the server's own rights.
  bool is_on_web() const;
  /// The source as a URL for `HookUrl`, or for git.
  std::string url() const;
  Duration usual_interval() const;

  static void describe(Fields<CatalogSpec>& fields);
};

struct CatalogProblem {
  std::string file;
  std::string message;

  static void describe(Fields<CatalogProblem>& fields);
};

struct SignedEntry {
  std::string version;
  std::int64_t time = 0;

  static void describe(Fields<SignedEntry>& fields);
};

struct CatalogStatus {
  std::int64_t observed_generation = 0;
  Time updated;
  std::int64_t entries = 0;
  std::int64_t serial = 0;
  std::string index_digest;
  NameMap<SignedEntry> signed_entries;
  std::string failure;
  std::vector<CatalogProblem> problems;

  static void describe(Fields<CatalogStatus>& fields);
};

struct Catalog : Resource<Catalog> {
  CatalogSpec spec;
  CatalogStatus status;

  /// The catalog's state in a word or two, for tables.
  std::string standing() const;

  static const Kind& info();
  static void describe(Fields<Catalog>& fields);
};

enum class OptionType : std::uint8_t { string, integer, number, boolean, password, volume, secret, config_map };
constexpr std::array<std::string_view, 8> names_of(OptionType /*unused*/) {
  return {"string", "integer", "number", "boolean", "password", "volume", "secret", "configMap"};
}

/// By an option's name, the values that it may have. An optional dependency's name has `yes` or `no`.
using OptionCondition = NameMap<Strings>;

struct EntryOption {
  std::string name;
  OptionType type = OptionType::string;
  std::string description;
  std::optional<std::string> usual;
  Strings choices;
  std::string pattern;
  std::optional<std::int64_t> least;
  std::optional<std::int64_t> most;
  bool is_required = false;
  bool is_fixed = false;
  bool is_set_once = false;
  OptionCondition when;

  /// The kind of object that the option's value names, or null.
  const Kind* kind() const;
  /// What is wrong with `value` as an answer. The message never repeats a password.
  FieldError object_to(const std::string& value) const;
  static void describe(Fields<EntryOption>& fields);
};

struct EntryDependency {
  std::string name;
  std::string entry;
  bool is_optional = false;
  NameMap<std::string> settings;

  static void describe(Fields<EntryDependency>& fields);
};

struct EntrySpec {
  std::string catalog;
  std::string name;
  std::string version;
  std::string title;
  std::string description;
  std::string logo;
  std::string homepage;
  Strings tags;
  std::string image;
  std::vector<EntryOption> options;
  std::vector<EntryDependency> dependencies;
  std::string signed_by;
  std::string digest;
  std::string file;
  NameMap<Bytes> files;
  std::string labelled_image;
  json::object image_config;
  /// The digests that its catalog's index gives for images, by their names.
  NameMap<std::string> pinned_images;

  /// `catalog/name`.
  std::string id() const { return qualified(catalog, name); }
  const EntryOption* option(std::string_view option_name) const;
  static void describe(Fields<EntrySpec>& fields);
};

struct CatalogEntry : Resource<CatalogEntry> {
  EntrySpec spec;

  static std::string name_for(std::string_view catalog, std::string_view entry);
  static const Kind& info();
  static void describe(Fields<CatalogEntry>& fields);
};

/// For `yes`, `true`, `on` and their opposites, in any case.
std::optional<bool> truth_of(std::string_view word);
FieldError check_pattern(const std::string& pattern);
/// Compares versions. Digits compare as numbers, and `1.0-rc1` comes before `1.0`.
bool is_earlier_version(std::string_view one, std::string_view other);

}  // namespace drover
