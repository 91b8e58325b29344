#pragma once

#include <boost/json/value.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover {

namespace json = boost::json;

/// How deep any document may nest.
inline constexpr std::size_t deepest_nesting = 64;

Result<json::value> parse_json(std::string_view text);
/// Like `parse_json`, for text that must hold an object.
Result<json::object> parse_json_object(std::string_view text);
std::string to_json(const json::value& value);
std::string to_indented_json(const json::value& value);

/// Applies an RFC 7386 merge patch.
void merge_patch(json::value& target, const json::value& patch);

/// "a string", "a list": for messages, which must not repeat a value that may be secret.
std::string_view type_in_words(const json::value& value);

json::object string_map(const NameMap<std::string>& map);
json::array string_list(const Strings& list);

/// The object at `key`, made anew if something else or nothing is there.
json::object& object_at(json::object& parent, std::string_view key);
json::array& array_at(json::object& parent, std::string_view key);

/// The place at a path with dots in it, such as `HostConfig.Init`, with the objects on the way to it made.
json::value& slot_at(json::object& root, std::string_view path);
/// Appends to the list at the dotted `path`, which is created if need be.
void append_at(json::object& root, std::string_view path, json::value item);
json::object& object_in(json::object& root, std::string_view path);

/// Reads a document whose shape is not ours to enforce: what is missing, or of another type, reads as empty.
/// It refers to the document, which must outlive it.
class Peek {
 public:
  Peek() = default;
  explicit Peek(const json::value& value);
  explicit Peek(const json::object& object) : object_(&object) {}

  Peek operator[](std::string_view key) const;
  bool exists() const { return object_ != nullptr || (value_ != nullptr && !value_->is_null()); }
  std::string text() const;
  std::int64_t integer() const;
  bool is_true() const;
  std::vector<Peek> items() const;
  const json::object& members() const;
  /// The members, each as its text.
  NameMap<std::string> texts() const;

 private:
  const json::value* value_ = nullptr;
  const json::object* object_ = nullptr;
};

/// Writes JSON straight into a string. Bytes that are not UTF-8 become U+FFFD, so the output always parses.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  void open(char bracket);
  void close(char bracket);
  void key(std::string_view name);
  void string(std::string_view text);
  /// A key and its string.
  void member(std::string_view name, std::string_view text);
  void integer(std::int64_t number);
  void boolean(bool truth);
  void value(const json::value& any);

 private:
  void separate();

  std::string& out_;
  bool follows_value_ = false;
};

}  // namespace drover

// From version 10 on, fmt does not format a type just because it converts to a string_view.
#if FMT_VERSION >= 100000
#include <fmt/format.h>

template <>
struct fmt::formatter<boost::json::string_view> : fmt::formatter<fmt::string_view> {
  auto format(boost::json::string_view text, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format({text.data(), text.size()}, context);
  }
};

template <>
struct fmt::formatter<boost::json::string> : fmt::formatter<boost::json::string_view> {};
#endif
