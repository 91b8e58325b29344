#include <yaml.h>

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "base/yaml.hpp"

namespace drover {
namespace {

/// A node with what it would cost if every alias in it were written out.
struct Weighed {
  YamlNode::Ptr node;
  std::size_t values = 1;
  std::size_t bytes = 0;
  std::size_t height = 1;

  void include(const Weighed& child) {
    values += child.values;
    bytes += child.bytes;
    height = std::max(height, child.height + 1);
  }
};

std::string_view from_libyaml(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Position position_of(const yaml_mark_t& mark) { return {mark.line + 1, mark.column + 1}; }

class YamlParser {
 public:
  YamlParser(std::string_view text, std::string_view file, YamlTags tags)
      : text_(text), file_(std::make_shared<const std::string>(file)), tags_(tags) {
    ensure(yaml_parser_initialize(&parser_) != 0);
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_, as_unsigned(text), text.size());
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<std::vector<YamlNode::Ptr>> documents() {
    std::vector<YamlNode::Ptr> found;
    while (event_.type != YAML_STREAM_END_EVENT) {
      TRY(advance());
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      TRY(advance());
      TRY_LET(document, value(1));
      if (!document.node->is_null()) found.push_back(document.node);
    }
    return found;
  }

 private:
  Failure fault(Position at, std::string_view message) const {
    return fail(Code::bad_request, "{}:{}:{}: {}", *file_, at.line, at.column, message);
  }

  Result<> advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return {};
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = text_.substr(0, parser_.problem_offset);
      const auto lines = static_cast<std::size_t>(std::ranges::count(before, '\n'));
      return fault({lines + 1, before.size() - before.rfind('\n')}, fmt::format("not text: {}", parser_.problem));
    }
    std::string message = fmt::format("broken YAML: {}", parser_.problem == nullptr ? "no memory" : parser_.problem);
    if (parser_.context != nullptr) {
      message += fmt::format(" ({} that starts on line {})", parser_.context, parser_.context_mark.line + 1);
    }
    return fault(position_of(parser_.problem_mark), message);
  }

  /// Reads the value that starts at the present event, and leaves the parser on its last event.
  Result<Weighed> value(std::size_t depth) {
    const Position at = position_of(event_.start_mark);
    if (event_.type == YAML_ALIAS_EVENT) return alias(at, depth);
    if (depth > deepest_nesting) return too_deep(at);

    // The three kinds of event start with the same two members.
    const std::string anchor(from_libyaml(event_.data.scalar.anchor));
    const std::string tag(from_libyaml(event_.data.scalar.tag));
    static const std::set<std::string_view> known_tags{
        "", "!", YAML_STR_TAG, YAML_INT_TAG, YAML_MAP_TAG, YAML_SEQ_TAG, YAML_BOOL_TAG, YAML_NULL_TAG, YAML_FLOAT_TAG};
    const bool is_for_merging = tags_ == YamlTags::compose && (tag == "!reset" || tag == "!override");
    if (!known_tags.contains(tag) && !is_for_merging)
      return fault(at, fmt::format("the tag {} is not supported", quote(tag)));

    auto node = std::make_shared<YamlNode>();
    node->position = at;
    node->file = file_;
    if (is_for_merging) node->merging = tag == "!reset" ? YamlNode::Merging::reset : YamlNode::Merging::replace;
    Weighed weighed{node};
    if (event_.type == YAML_SCALAR_EVENT) {
      node->text.assign(reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length);
      node->plain = tag.empty() || is_for_merging ? event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE
                                                  : tag != YAML_STR_TAG && tag != "!";
      weighed.bytes = node->text.size();
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      TRY(list(*node, weighed, depth));
    } else {
      TRY(mapping(*node, weighed, depth));
    }
    if (!anchor.empty()) anchors_[anchor] = weighed;
    return weighed;
  }

  Failure too_deep(Position at) const {
    return fault(at, fmt::format("the document nests deeper than the limit of {} levels", deepest_nesting));
  }

  Result<Weighed> alias(Position at, std::size_t depth) {
    const std::string_view name = from_libyaml(event_.data.alias.anchor);
    const Weighed* target = lookup(anchors_, name);
    // The name is not repeated: it may be a password that starts with a star.
    if (target == nullptr)
      return fault(at, "this alias has no anchor before it; put text that starts with * in quotes");
    if (depth + target->height - 1 > deepest_nesting) return too_deep(at);
    aliased_.include(*target);
    if (aliased_.values > alias_value_budget || aliased_.bytes > alias_byte_budget) {
      return fault(at, fmt::format("aliases expand to more than the limit of {} values or {} MiB", alias_value_budget,
                                   alias_byte_budget >> 20U));
    }
    return *target;
  }

  Result<> list(YamlNode& node, Weighed& weighed, std::size_t depth) {
    node.shape = YamlNode::Shape::list;
    while (true) {
      TRY(advance());
      if (event_.type == YAML_SEQUENCE_END_EVENT) return {};
      TRY_LET(item, value(depth + 1));
      weighed.include(item);
      node.items.push_back(item.node);
    }
  }

  Result<> mapping(YamlNode& node, Weighed& weighed, std::size_t depth) {
    node.shape = YamlNode::Shape::mapping;
    NameMap<Position> seen;
    std::vector<YamlNode::Ptr> merged;
    while (true) {
      TRY(advance());
      if (event_.type == YAML_MAPPING_END_EVENT) break;
      const Position at = position_of(event_.start_mark);
      TRY_LET(key, value(depth + 1));
      if (key.node->shape != YamlNode::Shape::scalar) return fault(at, "a key must be a string");
      TRY(advance());
      TRY_LET(member, value(depth + 1));
      weighed.include(key);
      weighed.include(member);
      if (key.node->plain && key.node->text == "<<") {
        TRY(collect_merged(member.node, at, merged));
      } else if (const auto [first, fresh] = seen.emplace(key.node->text, at); !fresh) {
        return fault(at, fmt::format("the key {} already stands on line {}", quote(first->first), first->second.line));
      } else {
        node.members.push_back({key.node->text, at, member.node});
      }
    }
    for (const YamlNode::Ptr& source : merged) {
      for (const YamlNode::Member& member : source->members) {
        if (seen.emplace(member.key, member.position).second) node.members.push_back(member);
      }
    }
    return {};
  }

  Result<> collect_merged(const YamlNode::Ptr& given, Position at, std::vector<YamlNode::Ptr>& merged) const {
    for (const YamlNode::Ptr& source : given->shape == YamlNode::Shape::list ? given->items : std::vector{given}) {
      if (source->shape != YamlNode::Shape::mapping) return fault(at, "<< takes a mapping or a list of mappings");
      merged.push_back(source);
    }
    return {};
  }

  std::string_view text_;
  std::shared_ptr<const std::string> file_;
  YamlTags tags_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  NameMap<Weighed> anchors_;
  Weighed aliased_;
};

}  // namespace

Result<std::vector<YamlNode::Ptr>> parse_yaml(std::string_view bytes, std::string_view file, YamlTags tags) {
  if (bytes.size() > largest_yaml_file) {
    return fail(Code::too_large, "{}:1:1: the file is larger than the limit of {} MiB", file, largest_yaml_file >> 20U);
  }
  auto text = decode_text(bytes);
  if (!text) return fail(Code::bad_request, "{}:{}", file, text.error().message);
  // JSON writes an emoji as two escapes, which YAML does not allow.
  if (trim(*text).starts_with('{') && parse_json(*text)) *text = join_surrogate_escapes(*text);
  return YamlParser(*text, file, tags).documents();
}

}  // namespace drover
