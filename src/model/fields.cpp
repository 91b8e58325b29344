#include "model/fields.hpp"

namespace drover {
namespace {

std::string field_json(const StructType::Field& field, const void* value) {
  std::string text;
  JsonWriter out(text);
  field.type->write(field.of(value), out);
  return text;
}

void read_field(const StructType::Field& field, const json::value& given, void* value, ValidationErrors& faults) {
  const ValidationErrors::Inside inside(faults, field.name);
  const std::size_t before = faults.count();
  void* member = static_cast<char*>(value) + field.offset;
  field.type->read(given, member, faults);
  if (faults.count() > before || !faults.checks_rules()) return;
  if (field.range && (given.get_int64() < field.range->first || given.get_int64() > field.range->second)) {
    faults.add(fmt::format("{} is outside the limits of {} to {}", given.get_int64(), field.range->first,
                           field.range->second));
  }
  if (field.check) field.check(member, faults);
}

}  // namespace

const StructType::Field* StructType::find(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found == fields_.end() ? nullptr : &*found;
}

std::string StructType::hint_for(std::string_view unknown) const {
  std::vector<std::string_view> names;
  std::ranges::transform(fields_, std::back_inserter(names), &Field::name);
  const std::string nearest = suggestion(unknown, names);
  return nearest.empty() && !names.empty() ? "; its fields are " + join({names.begin(), names.end()}, ", ") : nearest;
}

void StructType::read(const json::value& given, void* value, ValidationErrors& faults) const {
  if (!expect(given.is_object(), "a mapping", given, faults)) return;
  const std::size_t before = faults.count();
  bool misspelt = false;
  for (const auto& member : given.get_object()) {
    const Field* field = find(member.key());
    if (field == nullptr) {
      faults.unknown_field(member.key(), hint_for(member.key()));
      misspelt = true;
    } else if (!member.value().is_null()) {
      read_field(*field, member.value(), value, faults);
    }
  }
  // A field that seems to be missing is most likely the misspelt one.
  if (!faults.checks_rules() || misspelt) return;
  for (const Field& field : fields_) {
    if (!field.required || Peek(given)[field.name].exists()) continue;
    const ValidationErrors::Inside inside(faults, field.name);
    faults.add(CauseType::required, "this field is required");
  }
  if (faults.count() > before) return;
  for (const Rule& rule : rules_) rule(value, faults);
}

void StructType::write_members(const void* value, JsonWriter& out) const {
  for (const Field& field : fields_) {
    if (!field.always && field.type->same(field.of(value), field.of(defaults_.get()))) continue;
    out.key(field.name);
    field.type->write(field.of(value), out);
  }
}

void StructType::write(const void* value, JsonWriter& out) const {
  out.open('{');
  write_members(value, out);
  out.close('}');
}

bool StructType::same(const void* one, const void* other) const {
  return std::ranges::all_of(fields_,
                             [&](const Field& field) { return field.type->same(field.of(one), field.of(other)); });
}

json::object StructType::schema() const {
  json::object whole{{"type", "object"}, {"properties", json::object()}};
  for (const Field& field : fields_) {
    json::object property = field.type->schema();
    std::string description(field.description);
    // Defaults are not stored, so they are told in words and not in the schema's `default`.
    const json::value usual = parse_json(field_json(field, defaults_.get())).value_or(nullptr);
    if (field.tells_default && (usual.is_int64() || (usual.is_string() && usual != ""))) {
      description += fmt::format(" Default: {}.", usual.is_string() ? Peek(usual).text() : to_json(usual));
    }
    if (!description.empty()) property["description"] = description;
    if (!field.format.empty()) property["format"] = field.format;
    if (field.range) {
      property["minimum"] = field.range->first;
      property["maximum"] = field.range->second;
    }
    if (field.required) array_at(whole, "required").emplace_back(field.name);
    object_at(whole, "properties")[field.name] = std::move(property);
  }
  return whole;
}

Result<std::string> StructType::scalar_at(const void* value, std::string_view path) const {
  const auto [name, rest] = cut(path, '.').value_or(std::pair(path, ""));
  const Field* field = find(name);
  if (field == nullptr) return fail(Code::bad_request, "there is no field {}{}", quote(name), hint_for(name));
  if (const auto* inner = dynamic_cast<const StructType*>(field->type)) return inner->scalar_at(field->of(value), rest);
  const std::string text = field_json(*field, value);
  if (!rest.empty() || text.starts_with('{') || text.starts_with('[')) {
    return fail(Code::bad_request, "{} is not a string, a number or a boolean", quote(path));
  }
  return text.starts_with('"') ? Peek(*parse_json(text)).text() : text;
}

}  // namespace drover
