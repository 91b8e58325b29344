#include "base/json_path.hpp"

namespace drover {
namespace {

std::string_view unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && (text.front() == '\'' || text.front() == '"') && text.back() == text.front();
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

std::optional<JsonPath::Step> JsonPath::bracketed(std::string_view inner) {
  if (inner == "*") return Step{Step::Sort::each};
  if (const std::optional<std::int64_t> index = parse_integer(inner))
    return *index < 0 ? std::nullopt
                      : std::optional(Step{.sort = Step::Sort::index, .index = static_cast<std::size_t>(*index)});
  if (!inner.starts_with('?'))
    return inner.empty() ? std::nullopt : std::optional(Step{Step::Sort::key, std::string(unquoted(inner))});
  const std::size_t sign = inner.find("==");
  if (!inner.starts_with("?(@.") || !inner.ends_with(')') || sign == inner.npos) return std::nullopt;
  return Step{Step::Sort::each, std::string(trim(inner.substr(4, sign - 4))),
              std::string(unquoted(trim(inner.substr(sign + 2, inner.size() - sign - 3))))};
}

Result<JsonPath> JsonPath::parse(std::string_view text) {
  const Failure bad = fail(Code::invalid, "{} is not a path such as spec.ports[0].name", quote(text));
  JsonPath path;
  while (!text.empty()) {
    if (text.front() == '[') {
      const std::size_t end = text.find(']');
      const std::optional<Step> step = end == text.npos ? std::nullopt : bracketed(text.substr(1, end - 1));
      if (!step) return bad;
      path.steps_.push_back(*step);
      text.remove_prefix(end + 1);
      continue;
    }
    if (text.front() == '.') text.remove_prefix(1);
    std::string& key = path.steps_.emplace_back().key;
    for (; !text.empty() && text.front() != '.' && text.front() != '['; text.remove_prefix(1)) {
      if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
      key += text.front();
    }
    if (key.empty()) return bad;
  }
  return path.steps_.empty() || path.steps_.size() >= deepest_nesting / 2 ? bad : Result<JsonPath>(path);
}

const json::value* JsonPath::find_from(const json::value& value, std::size_t step) const {
  if (step == steps_.size()) return &value;
  const Step& next = steps_[step];
  if (next.sort == Step::Sort::key) {
    const json::value* member = value.is_object() ? value.get_object().if_contains(next.key) : nullptr;
    return member == nullptr ? nullptr : find_from(*member, step + 1);
  }
  if (!value.is_array()) return nullptr;
  const json::array& items = value.get_array();
  if (next.sort == Step::Sort::index)
    return next.index < items.size() ? find_from(items[next.index], step + 1) : nullptr;
  for (const json::value& item : items) {
    const json::value* tested = next.key.empty() ? nullptr : value_at(item, next.key);
    const bool is_meant =
        next.key.empty() ||
        (tested != nullptr && (tested->is_string() ? Peek(*tested).text() : to_json(*tested)) == next.wanted);
    if (const json::value* found = is_meant ? find_from(item, step + 1) : nullptr) return found;
  }
  return nullptr;
}

const json::value* JsonPath::find(const json::value& root) const { return find_from(root, 0); }

Result<json::value*> JsonPath::make(json::value& root) const {
  json::value* place = &root;
  for (const Step& step : steps_) {
    if (step.sort == Step::Sort::each) return fail(Code::invalid, "it must name one place");
    if (place->is_null())
      *place = step.sort == Step::Sort::key ? json::value(json::object()) : json::value(json::array());
    if (step.sort == Step::Sort::key ? !place->is_object() : !place->is_array())
      return fail(Code::invalid, "it leads through {}", type_in_words(*place));
    if (step.sort == Step::Sort::key) {
      place = &place->get_object()[step.key];
      continue;
    }
    json::array& items = place->get_array();
    if (step.index > items.size())
      return fail(Code::invalid, "it names item {} of a list of {}", step.index, items.size());
    place = step.index == items.size() ? &items.emplace_back(nullptr) : &items[step.index];
  }
  return place;
}

Peek JsonPath::schema_in(Peek schema) const {
  for (const Step& step : steps_) {
    const Peek property = schema["properties"][step.key];
    schema = step.sort != Step::Sort::key ? schema["items"]
             : property.exists()          ? property
                                          : schema["additionalProperties"];
  }
  return schema;
}

const json::value* value_at(const json::value& root, std::string_view path) {
  const Result<JsonPath> parsed = JsonPath::parse(path);
  return parsed ? parsed->find(root) : nullptr;
}

}  // namespace drover
