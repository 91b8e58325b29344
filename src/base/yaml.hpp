#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace drover {

inline constexpr std::size_t largest_yaml_file = 16U << 20U;
/// How many values, and how many bytes of text, the aliases of one file may add.
inline constexpr std::size_t alias_value_budget = 200'000;
inline constexpr std::size_t alias_byte_budget = largest_yaml_file;

/// A place in a file. Lines and columns count from 1.
struct Position {
  std::size_t line = 1;
  std::size_t column = 1;
};

/// A YAML value with aliases and merge keys resolved. Scalars stay text, because what `007` or `no` means depends on
/// the field that it is given to.
struct YamlNode {
  enum class Shape : std::uint8_t { scalar, list, mapping };
  using Ptr = std::shared_ptr<const YamlNode>;
  struct Member {
    std::string key;
    Position position;
    Ptr value;
  };

  /// Compose's tags, which say how a value is merged with an earlier file's.
  enum class Merging : std::uint8_t { usual, reset, replace };

  Shape shape = Shape::scalar;
  Merging merging = Merging::usual;
  std::shared_ptr<const std::string> file;
  Position position;
  std::string text;
  /// The scalar was written without quotes.
  bool plain = false;
  std::vector<Ptr> items;
  std::vector<Member> members;

  bool is_null() const;
  /// `file:line:column`.
  std::string place(Position at) const;
  const YamlNode* find(std::string_view key) const;
  /// The text at a path of keys, or nothing.
  std::string text_at(std::initializer_list<std::string_view> keys) const;
  /// Where a path such as `spec.containers[0].image` stands, or the nearest enclosing place if it is absent.
  Position locate(std::string_view path) const;
};

enum class YamlTags : std::uint8_t { standard, compose };

/// The documents of a YAML or JSON file in UTF-8 or UTF-16, without the empty ones.
/// An error's message starts with `file:line:column:`.
Result<std::vector<YamlNode::Ptr>> parse_yaml(std::string_view bytes, std::string_view file,
                                              YamlTags tags = YamlTags::standard);

/// Gives each plain scalar the type that the OpenAPI `schema` asks for, and YAML 1.2's type where it is silent.
json::value yaml_to_json(const YamlNode& node, Peek schema = {});

/// `compact` puts each short list or mapping on one line.
enum class YamlStyle : std::uint8_t { block, compact };
std::string to_yaml(const json::value& value, YamlStyle style = YamlStyle::block);

}  // namespace drover
