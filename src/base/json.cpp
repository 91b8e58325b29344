#include "base/json.hpp"

#include <boost/json/parse.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace drover {
namespace {

/// Whether a byte stands in a JSON string as it is.
constexpr auto is_plain = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0x20; byte < 0x80; ++byte) table[byte] = byte != '"' && byte != '\\';
  return table;
}();

void write_indented(const json::value& value, std::size_t depth, std::string& out) {
  const auto new_line = [&out](std::size_t level) { out.append("\n").append(level * 2, ' '); };
  if (const json::object* object = value.if_object(); object != nullptr && !object->empty()) {
    for (char before = '{'; const auto& member : *object) {
      out += std::exchange(before, ',');
      new_line(depth + 1);
      JsonWriter(out).key(member.key());
      out += ' ';
      write_indented(member.value(), depth + 1, out);
    }
    new_line(depth);
    out += '}';
  } else if (const json::array* array = value.if_array(); array != nullptr && !array->empty()) {
    for (char before = '['; const json::value& item : *array) {
      out += std::exchange(before, ',');
      new_line(depth + 1);
      write_indented(item, depth + 1, out);
    }
    new_line(depth);
    out += ']';
  } else {
    JsonWriter(out).value(value);
  }
}

}  // namespace

Result<json::value> parse_json(std::string_view text) {
  json::parse_options options;
  // Lists, events and messages wrap a document in a few more levels.
  options.max_depth = 2 * deepest_nesting;
  json::error_code error;
  json::value value = json::parse(text, error, {}, options);
  if (error == json::error::too_deep) {
    return fail(Code::bad_request, "the document nests deeper than the limit of {} levels", deepest_nesting);
  }
  if (error) return fail(Code::bad_request, "not valid JSON: {}", error.message());
  return value;
}

Result<json::object> parse_json_object(std::string_view text) {
  TRY_LET(value, parse_json(text));
  if (!value.is_object()) return fail(Code::bad_request, "expected a JSON object, not {}", type_in_words(value));
  return std::move(value.get_object());
}

std::string to_json(const json::value& value) {
  std::string text;
  JsonWriter(text).value(value);
  return text;
}

std::string to_indented_json(const json::value& value) {
  std::string text;
  write_indented(value, 0, text);
  return text + '\n';
}

void merge_patch(json::value& target, const json::value& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  json::object& object = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& member : patch.get_object()) {
    if (member.value().is_null()) {
      object.erase(member.key());
    } else {
      merge_patch(object[member.key()], member.value());
    }
  }
}

std::string_view type_in_words(const json::value& value) {
  if (value.is_object()) return "a mapping";
  if (value.is_array()) return "a list";
  if (value.is_string()) return "a string";
  if (value.is_bool()) return "true or false";
  if (value.is_null()) return "nothing";
  return value.is_double() ? "a fraction or a very large number" : "a number";
}

json::object string_map(const NameMap<std::string>& map) {
  json::object object;
  for (const auto& [key, value] : map) object[key] = value;
  return object;
}

json::array string_list(const Strings& list) {
  json::array array(list.begin(), list.end());
  return array;
}

json::object& object_at(json::object& parent, std::string_view key) {
  json::value& value = parent[key];
  return value.is_object() ? value.get_object() : value.emplace_object();
}

json::value& slot_at(json::object& root, std::string_view path) {
  const auto halves = cut(path, '.');
  return halves ? slot_at(object_at(root, halves->first), halves->second) : root[path];
}

void append_at(json::object& root, std::string_view path, json::value item) {
  json::value& slot = slot_at(root, path);
  if (!slot.is_array()) slot.emplace_array();
  slot.get_array().push_back(std::move(item));
}

json::object& object_in(json::object& root, std::string_view path) {
  json::value& slot = slot_at(root, path);
  return slot.is_object() ? slot.get_object() : slot.emplace_object();
}

json::array& array_at(json::object& parent, std::string_view key) {
  json::value& value = parent[key];
  return value.is_array() ? value.get_array() : value.emplace_array();
}

Peek::Peek(const json::value& value) : value_(&value), object_(value.if_object()) {}

Peek Peek::operator[](std::string_view key) const {
  const json::value* member = members().if_contains(key);
  return member == nullptr ? Peek() : Peek(*member);
}

std::string Peek::text() const {
  return value_ != nullptr && value_->is_string() ? std::string(value_->get_string()) : "";
}

std::int64_t Peek::integer() const { return value_ != nullptr && value_->is_int64() ? value_->get_int64() : 0; }

bool Peek::is_true() const { return value_ != nullptr && value_->is_bool() && value_->get_bool(); }

std::vector<Peek> Peek::items() const {
  if (value_ == nullptr || !value_->is_array()) return {};
  return {value_->get_array().begin(), value_->get_array().end()};
}

const json::object& Peek::members() const {
  static const json::object none;
  return object_ == nullptr ? none : *object_;
}

NameMap<std::string> Peek::texts() const {
  NameMap<std::string> all;
  for (const auto& member : members()) all[member.key()] = Peek(member.value()).text();
  return all;
}

void JsonWriter::separate() {
  if (std::exchange(follows_value_, true)) out_ += ',';
}

void JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  follows_value_ = false;
}

void JsonWriter::close(char bracket) {
  out_ += bracket;
  follows_value_ = true;
}

void JsonWriter::key(std::string_view name) {
  string(name);
  out_ += ':';
  follows_value_ = false;
}

void JsonWriter::string(std::string_view text) {
  separate();
  out_ += '"';
  while (true) {
    const std::size_t plain =
        std::ranges::find_if_not(text, [](unsigned char byte) { return is_plain[byte]; }) - text.begin();
    out_ += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const std::size_t length = utf8_length(text);
    if (length != 1) {
      out_ += length == 0 ? "\\ufffd" : text.substr(0, length);
    } else if (text[0] == '\n') {
      out_ += "\\n";
    } else if (text[0] < 0x20) {
      out_ += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    } else {
      out_ += {'\\', text[0]};
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out_ += '"';
}

void JsonWriter::member(std::string_view name, std::string_view text) {
  key(name);
  string(text);
}

void JsonWriter::integer(std::int64_t number) {
  separate();
  const fmt::format_int digits(number);
  out_.append(digits.data(), digits.size());
}

void JsonWriter::boolean(bool truth) {
  separate();
  out_ += truth ? "true" : "false";
}

void JsonWriter::value(const json::value& any) {
  switch (any.kind()) {
    case json::kind::object:
      open('{');
      for (const auto& member : any.get_object()) {
        key(member.key());
        value(member.value());
      }
      return close('}');
    case json::kind::array:
      open('[');
      for (const json::value& item : any.get_array()) value(item);
      return close(']');
    case json::kind::string:
      return string(any.get_string());
    case json::kind::int64:
      return integer(any.get_int64());
    case json::kind::bool_:
      return boolean(any.get_bool());
    case json::kind::uint64:
      separate();
      out_ += std::to_string(any.get_uint64());
      return;
    case json::kind::double_:
    case json::kind::null:
      separate();
      out_ += any.is_double() && std::isfinite(any.get_double()) ? fmt::to_string(any.get_double()) : "null";
      return;
  }
}

}  // namespace drover
