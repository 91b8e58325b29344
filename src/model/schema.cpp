#include "model/schema.hpp"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <cmath>
#include <set>

#include "base/encoding.hpp"
#include "model/catalog.hpp"

namespace drover {
namespace {

enum class Nesting : std::uint8_t { resource, inner };

bool is_of_every_resource(std::string_view key) { return is_among(key, "apiVersion kind metadata"); }

Peek schema_for(Peek schema, std::string_view key) {
  const Peek property = schema["properties"][key];
  return property.exists() ? property : schema["additionalProperties"];
}

void prune_below(Peek schema, json::value& value, const std::string& path, Strings& unknown) {
  const bool keeps_all = schema["x-kubernetes-preserve-unknown-fields"].is_true();
  for (std::size_t i = 0; value.is_array() && schema["items"].exists() && i < value.get_array().size(); ++i) {
    if (!keeps_all) prune_below(schema["items"], value.get_array()[i], fmt::format("{}[{}]", path, i), unknown);
  }
  if (!value.is_object()) return;
  const bool is_resource = path.empty() || schema["x-kubernetes-embedded-resource"].is_true();
  json::object kept;
  for (auto& member : value.get_object()) {
    const std::string inner = fmt::format("{}{}{}", path, path.empty() ? "" : ".", std::string_view(member.key()));
    const Peek own = schema_for(schema, member.key());
    if (!(is_resource && is_of_every_resource(member.key())) && !own.is_true() && (own.exists() || !keeps_all)) {
      if (!own.exists()) unknown.push_back(inner);
      if (!own.exists() || (member.value().is_null() && !own["nullable"].is_true())) continue;
      prune_below(own, member.value(), inner, unknown);
    }
    kept[member.key()] = std::move(member.value());
  }
  value = std::move(kept);
}

std::optional<double> number_at(Peek schema, std::string_view key) {
  const json::value* value = schema.members().if_contains(key);
  return value != nullptr && value->is_number() ? std::optional(value->to_number<double>()) : std::nullopt;
}

bool is_whole(const json::value& value) {
  return value.is_int64() || (value.is_double() && std::trunc(value.get_double()) == value.get_double());
}

/// What it should be, if it is not.
std::string_view lack_of_type(Peek schema, const json::value& value) {
  const std::string type = schema["type"].text();
  if (schema["x-kubernetes-int-or-string"].is_true())
    return value.is_string() || is_whole(value) ? "" : "a whole number or a string";
  if (type == "string") return value.is_string() ? "" : "a string";
  if (type == "integer") return is_whole(value) ? "" : "a whole number";
  if (type == "number") return value.is_number() ? "" : "a number";
  if (type == "boolean") return value.is_bool() ? "" : "true or false";
  if (type == "array") return value.is_array() ? "" : "a list";
  return type != "object" || value.is_object() ? "" : "a mapping";
}

bool has_format(const std::string& text, const std::string& format) {
  static const NameMap<std::string> patterns{
      {"date", R"(\d{4}-\d\d-\d\d)"},
      {"date-time", R"((?i)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))"},
      {"uuid", "(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"},
      {"email", R"([^@\s]+@[^@\s]+)"},
      {"hostname", R"([\pL\pN]([-.\pL\pN]*[\pL\pN])?)"},
      {"uri", R"(([A-Za-z][-+.\w]*:|/)\S*)"},
      {"cidr", R"([0-9a-fA-F:.]+/\d{1,3})"}};
  if (const std::string* pattern = lookup(patterns, format)) return RE2::FullMatch(text, *pattern);
  if (in6_addr address{}; is_among(format, "ipv4 ipv6"))
    return inet_pton(format == "ipv4" ? AF_INET : AF_INET6, text.c_str(), &address) == 1;
  return format != "byte" || from_base64(text).has_value();
}

class Validator {
 public:
  explicit Validator(ValidationErrors& faults) : faults_(faults) {}

  void check(Peek schema, const json::value& value, const json::value* before, Nesting nesting = Nesting::inner) {
    if ((before != nullptr && *before == value) || (value.is_null() && schema["nullable"].is_true())) return;
    if (const std::string_view wanted = lack_of_type(schema, value); !wanted.empty())
      return faults_.add(CauseType::wrong_type, fmt::format("expected {}, not {}", wanted, type_in_words(value)));
    if (const json::value* choices = schema.members().if_contains("enum");
        choices != nullptr && choices->is_array() && std::ranges::count(choices->get_array(), value) == 0)
      faults_.add(CauseType::unsupported, fmt::format("it is not one of {}", to_json(*choices)));
    if (value.is_number()) check_number(schema, value.to_number<double>());
    if (value.is_string()) check_text(schema, Peek(value).text());
    if (value.is_array()) check_list(schema, value.get_array());
    if (value.is_object())
      check_mapping(schema, value.get_object(), before == nullptr ? nullptr : before->if_object(), nesting);
    check_alternatives(schema, value);
  }

 private:
  void check_number(Peek schema, double number) {
    const bool is_open_above = schema["exclusiveMaximum"].is_true();
    const bool is_open_below = schema["exclusiveMinimum"].is_true();
    if (const auto most = number_at(schema, "maximum"); most && (number > *most || (is_open_above && number == *most)))
      faults_.add(fmt::format("{} must be {} {}", number, is_open_above ? "below" : "at most", *most));
    if (const auto least = number_at(schema, "minimum");
        least && (number < *least || (is_open_below && number == *least)))
      faults_.add(fmt::format("{} must be {} {}", number, is_open_below ? "above" : "at least", *least));
    if (const auto unit = number_at(schema, "multipleOf");
        unit && *unit > 0 && std::abs(number / *unit - std::round(number / *unit)) > 1e-9)
      faults_.add(fmt::format("{} is not a multiple of {}", number, *unit));
    if (schema["format"].text() == "int32" && (number > INT32_MAX || number < INT32_MIN))
      faults_.add("it does not fit in 32 bits");
  }

  void check_size(Peek schema, std::string_view keyword, std::size_t size, std::string_view unit, CauseType too_great) {
    const auto count = static_cast<double>(size);
    if (const auto most = number_at(schema, fmt::format("max{}", keyword)); most && count > *most)
      faults_.add(too_great, fmt::format("it may have at most {} {}", *most, unit));
    if (const auto least = number_at(schema, fmt::format("min{}", keyword)); least && count < *least)
      faults_.add(fmt::format("it must have at least {} {}", *least, unit));
  }

  void check_text(Peek schema, const std::string& text) {
    const auto starts_a_character = [](unsigned char byte) { return (byte & 0xc0U) != 0x80; };
    check_size(schema, "Length", std::ranges::count_if(text, starts_a_character), "characters", CauseType::too_long);
    if (const std::string pattern = schema["pattern"].text();
        !pattern.empty() && !RE2::PartialMatch(text, RE2(pattern, RE2::Quiet)))
      faults_.add(fmt::format("{} does not match {}", quote(text), pattern));
    if (!has_format(text, schema["format"].text()))
      faults_.add(CauseType::wrong_type,
                  fmt::format("{} is not in the format {}", quote(text), schema["format"].text()));
  }

  void check_list(Peek schema, const json::array& items) {
    check_size(schema, "Items", items.size(), "items", CauseType::too_many);
    const std::string sort = schema["x-kubernetes-list-type"].text();
    std::set<std::string> seen;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const ValidationErrors::Inside inside(faults_, i);
      check(schema["items"], items[i], nullptr);
      std::string identity = sort == "set" ? to_json(items[i]) : "";
      for (const Peek key : schema["x-kubernetes-list-map-keys"].items()) {
        const json::value* part = Peek(items[i]).members().if_contains(key.text());
        identity += (part == nullptr ? "" : to_json(*part)) + ",";
      }
      if (is_among(sort, "set map") && !seen.insert(identity).second)
        faults_.add(CauseType::duplicate, "an earlier item is the same");
    }
  }

  void check_mapping(Peek schema, const json::object& members, const json::object* before, Nesting nesting) {
    check_size(schema, "Properties", members.size(), "keys", CauseType::too_many);
    Strings required = schema["x-kubernetes-embedded-resource"].is_true() ? Strings{"apiVersion", "kind"} : Strings();
    for (const Peek key : schema["required"].items()) required.push_back(key.text());
    for (const std::string& key : required) {
      const ValidationErrors::Inside inside(faults_, key);
      if (!members.contains(key)) faults_.add(CauseType::required, "this field is required");
    }
    for (const auto& member : members) {
      const ValidationErrors::Inside inside(faults_, member.key());
      const Peek own =
          nesting == Nesting::resource ? schema["properties"][member.key()] : schema_for(schema, member.key());
      check(own, member.value(), before == nullptr ? nullptr : before->if_contains(member.key()));
    }
  }

  void check_alternatives(Peek schema, const json::value& value) {
    const auto fits = [&](Peek other) {
      ValidationErrors unheard("", Source::user);
      Validator(unheard).check(other, value, nullptr);
      return unheard.count() == 0;
    };
    for (const Peek part : schema["allOf"].items()) check(part, value, nullptr);
    if (schema["anyOf"].exists() && std::ranges::none_of(schema["anyOf"].items(), fits))
      faults_.add("it fits none of the schema's alternatives");
    if (schema["oneOf"].exists() && std::ranges::count_if(schema["oneOf"].items(), fits) != 1)
      faults_.add("it must fit exactly one of the schema's alternatives");
    if (schema["not"].exists() && fits(schema["not"])) faults_.add("it fits what the schema forbids");
  }

  ValidationErrors& faults_;
};

void check_keywords(Peek schema, ValidationErrors& faults) {
  constexpr std::string_view known =
      "type description title format default example externalDocs nullable enum maximum minimum exclusiveMaximum "
      "exclusiveMinimum "
      "multipleOf maxLength minLength pattern maxItems minItems uniqueItems maxProperties minProperties required items "
      "properties "
      "additionalProperties allOf anyOf oneOf not $schema";
  for (const auto& member : schema.members()) {
    if (!is_among(member.key(), known) && !std::string_view(member.key()).starts_with("x-kubernetes-"))
      faults.unknown_field(member.key(), suggestion(member.key(), split(known, ' ')));
  }
  const std::string type = schema["type"].text();
  const bool is_open =
      schema["x-kubernetes-preserve-unknown-fields"].is_true() || schema["x-kubernetes-int-or-string"].is_true();
  if (type.empty() ? !is_open : !is_among(type, "object array string integer number boolean"))
    faults.add("type", "give one of object, array, string, integer, number and boolean");
  if (type == "array" && schema["items"].members().empty()) faults.add("items", "a list needs the schema of its items");
  if (schema["properties"].exists() && !schema["additionalProperties"].members().empty())
    faults.add("additionalProperties", "it cannot go with properties");
  if (schema["uniqueItems"].is_true()) faults.add("uniqueItems", "write x-kubernetes-list-type: set");
  if (const FieldError objection = check_pattern(schema["pattern"].text())) faults.add("pattern", *objection);
  if (schema["x-kubernetes-validations"].exists())
    faults.warn("x-kubernetes-validations", "rules in CEL are not checked");
}

void check_schema_below(Peek schema, ValidationErrors& faults) {
  check_keywords(schema, faults);
  if (const json::value* usual = schema.members().if_contains("default")) {
    const ValidationErrors::Inside inside(faults, "default");
    json::value filled = *usual;
    fill_defaults(schema, filled);
    Validator(faults).check(schema, filled, nullptr);
  }
  for (const auto& property : schema["properties"].members()) {
    const ValidationErrors::Inside inside(faults, fmt::format("properties.{}", std::string_view(property.key())));
    check_schema_below(Peek(property.value()), faults);
  }
  for (const char* key : {"items", "additionalProperties"}) {
    const ValidationErrors::Inside inside(faults, key);
    if (!schema[key].members().empty()) check_schema_below(schema[key], faults);
  }
}

}  // namespace

Strings prune_to(Peek schema, json::value& document) {
  Strings unknown;
  prune_below(schema, document, "", unknown);
  return unknown;
}

void fill_defaults(Peek schema, json::value& document) {
  if (json::array* items = document.if_array()) {
    for (json::value& item : *items) fill_defaults(schema["items"], item);
  }
  json::object* members = document.if_object();
  if (members == nullptr || !schema.exists()) return;
  for (const auto& property : schema["properties"].members()) {
    if (const json::value* usual = Peek(property.value()).members().if_contains("default"))
      members->emplace(property.key(), *usual);
  }
  for (auto& member : *members) fill_defaults(schema_for(schema, member.key()), member.value());
}

void check_against(Peek schema, const json::value& document, const json::value* before, ValidationErrors& faults) {
  Validator(faults).check(schema, document, before, Nesting::resource);
}

void check_schema(const json::object& schema, ValidationErrors& faults) {
  if (Peek(schema)["type"].text() != "object" && !Peek(schema)["x-kubernetes-preserve-unknown-fields"].is_true())
    return faults.add("type", "it must be object");
  check_schema_below(Peek(schema), faults);
}

}  // namespace drover
