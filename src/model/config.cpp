#include "model/config.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

template <class Value>
void check_data_keys(const NameMap<Value>& data, ValidationErrors& faults) {
  for (const auto& [key, value] : data) {
    if (const FieldError objection = check_data_key(key)) faults.add(key, *objection);
  }
}

}  // namespace

const Kind& Namespace::info() {
  static const Kind kind{"",
                         "v1",
                         "Namespace",
                         "namespaces",
                         {"ns"},
                         false,
                         "A scope for names. Deleting it deletes everything in it, and is refused while it has data.",
                         make};
  return kind;
}

void Namespace::describe(Fields<Namespace>& fields) {
  fields.rule([](const Namespace& ns, ValidationErrors& faults) {
    if (const FieldError objection = check_short_name(ns.meta.name)) faults.add("metadata.name", *objection);
  });
}

const Kind& Secret::info() {
  static const Kind kind{"",
                         "v1",
                         "Secret",
                         "secrets",
                         {},
                         true,
                         "Values for environment, files and registry logins. They are encrypted in the store.",
                         make};
  return kind;
}

void Secret::describe(Fields<Secret>& fields) {
  fields.add("type", &Secret::type, "A note on what it holds, for tools.").pinned();
  fields.add("data", &Secret::data, "The values, in base64.").check(check_data_keys<Bytes>);
  fields.add("stringData", &Secret::string_data, "Values as plain text. They are moved into `data`.")
      .check(check_data_keys<std::string>);
}

const Kind& ConfigMap::info() {
  static const Kind kind{"", "v1", "ConfigMap", "configmaps", {"cm"}, true, "Values for environment and files.", make};
  return kind;
}

void ConfigMap::describe(Fields<ConfigMap>& fields) {
  fields.add("data", &ConfigMap::data, "The values, as text.").check(check_data_keys<std::string>);
  fields.add("binaryData", &ConfigMap::binary_data, "Further values, in base64.").check(check_data_keys<Bytes>);
  fields.rule([](const ConfigMap& map, ValidationErrors& faults) {
    for (const auto& [key, value] : map.binary_data) {
      if (map.data.contains(key)) faults.add("binaryData." + key, "this key is in data too");
    }
  });
}

std::string Pin::name_for(std::string_view revision, std::string_view source) {
  return fmt::format("{}.{}", revision, short_hash(source, 16));
}

const Kind& Pin::info() {
  static const Kind kind{"drover.dev", "v1", "Pin", "pins", {}, true, "", make, true};
  return kind;
}

void Pin::describe(Fields<Pin>& fields) { fields.add("data", &Pin::data); }

NameMap<Bytes> values_of(const Object& object) {
  if (const auto* secret = object.as<Secret>()) return secret->data;
  const ConfigMap& map = *object.as<ConfigMap>();
  NameMap<Bytes> values = map.binary_data;
  for (const auto& [key, text] : map.data) values[key] = {text};
  return values;
}

}  // namespace drover
