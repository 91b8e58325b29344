#include "formats/commands/scale_command.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/yaml.hpp"

namespace drover {
namespace {

constexpr const char* items_field = "items";

Result<ScaleItem> checked_item(const json::object& given, std::string_view subject) {
  ScaleItem item;
  ValidationErrors faults(subject, Source::user);
  type_of<ScaleItem>().read(given, &item, faults);
  TRY(faults.result());
  return item;
}

/// Labels may be given as a mapping, or as a list of KEY=VALUE.
json::value as_mapping(const json::value& labels) {
  if (!labels.is_array()) return labels;
  json::object all;
  for (const Peek label : Peek(labels).items()) {
    const std::string text = label.text();
    const auto [key, value] = cut(text, '=').value_or(std::pair<std::string_view, std::string_view>(text, ""));
    all[key] = value;
  }
  return all;
}

class WordReader {
 public:
  WordReader(const Strings& words, Strings shared) : words_(words.begin(), words.end()), shared_(std::move(shared)) {}

  Result<ScaleWords> read() {
    while (!words_.empty()) {
      const std::string word = take();
      if (word.starts_with(';')) {
        TRY(end_item());
        if (word.size() > 1) words_.push_front(word.substr(1));
      } else if (const std::vector<std::string_view> parts = split(trim(word), ' ');
                 parts.size() > 1 && field_of(parts.front()) != nullptr) {
        // The whole command in one pair of quotes.
        for (const std::string_view part : std::views::reverse(parts)) {
          if (part.ends_with(';')) words_.emplace_front(";");
          if (!part.empty() && part != ";")
            words_.emplace_front(part.substr(0, part.size() - (part.ends_with(';') ? 1 : 0)));
        }
      } else {
        TRY(read_flag(word));
      }
    }
    TRY(end_item());
    return read_;
  }

 private:
  static const std::string* field_of(std::string_view flag) {
    static const NameMap<std::string> fields{{"-f", "filters"},      {"--filter", "filters"}, {"-n", "number"},
                                             {"--number", "number"}, {"-e", "env"},           {"--env", "env"},
                                             {"-l", "labels"},       {"--label", "labels"}};
    return lookup(fields, flag);
  }

  std::string take() {
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  Result<> read_flag(const std::string& word) {
    const std::size_t length = word.starts_with("--") ? std::min(word.find('='), word.size()) : 2;
    const std::string flag = word.substr(0, length);
    const std::string* field = field_of(flag);
    if (field == nullptr) {
      read_.rest.push_back(word);
      return {};
    }
    if (word == flag && words_.empty()) return fail(Code::bad_request, "{} needs a value", flag);
    std::string value = word == flag ? take() : word.substr(length + (word[length] == '=' ? 1 : 0));
    // A variable's value may hold a semicolon of its own.
    if (const std::size_t end = value.rfind(';');
        end != std::string::npos &&
        (field_of(value.substr(end + 1)) != nullptr || (*field != "env" && end + 1 == value.size()))) {
      words_.push_front(value.substr(end));
      value.resize(end);
    }
    if (*field != "number") {
      array_at(item_, *field).emplace_back(value);
      return {};
    }
    const std::optional<std::int64_t> number = parse_integer(value.starts_with('+') ? value.substr(1) : value);
    if (!number)
      return fail(Code::bad_request, "-n: {} is not a whole number; here the namespace is --namespace", quote(value));
    if (!item_.emplace(*field, *number).second)
      return fail(Code::bad_request, "-n is given twice; put ';', in quotes, between items");
    return {};
  }

  Result<> end_item() {
    if (item_.empty()) return {};
    const std::string place = read_.items.empty() ? "" : fmt::format("item {}: ", read_.items.size() + 1);
    if (!item_.contains("filters")) return fail(Code::bad_request, "{}say what to scale, as in -f app==web", place);
    if (!item_.contains("number")) return fail(Code::bad_request, "{}say by how many, as in -n 2 or -n -2", place);
    for (std::size_t i = 0; i + 1 < shared_.size(); i += 2)
      array_at(item_, *field_of(shared_[i])).emplace_back(shared_[i + 1]);
    if (json::value* labels = item_.if_contains("labels")) *labels = as_mapping(*labels);
    const Result<ScaleItem> item = checked_item(std::exchange(item_, {}), "scale");
    if (!item) return fail(Code::bad_request, "{}{}", place, item.error().message);
    read_.items.push_back(*item);
    return {};
  }

  std::deque<std::string> words_;

  Strings shared_;
  json::object item_;
  ScaleWords read_;
};

/// cattle calls `env` `envs`, and its server reads keys with no regard for case.
Result<json::object> from_cattle(const json::object& given) {
  json::object item;
  for (const auto& member : given) {
    const std::string key = lowercase(member.key()) == "envs" ? "env" : lowercase(member.key());
    if (!item.emplace(key, key == "labels" ? as_mapping(member.value()) : member.value()).second)
      return fail(Code::invalid, "{} is given twice, in two spellings", quote(key));
  }
  return item;
}

json::object file_item_schema() {
  json::object schema = type_of<ScaleItem>().schema();
  json::object& properties = object_at(schema, "properties");
  const json::value lines = properties["env"];
  properties["envs"] = lines;
  object_at(properties, "labels")["items"] = lines.at("items");
  return schema;
}

}  // namespace

Result<ScaleWords> read_scale_words(const Strings& words, const Strings& shared) {
  return WordReader(words, shared).read();
}

Result<std::vector<ScaleItem>> read_scale_file(std::string_view bytes, std::string_view file) {
  TRY_LET(documents, parse_yaml(bytes, file));
  const auto refuse = [file](Position place, std::string_view why) {
    return fail(Code::invalid, "{}:{}:{}: {}", file, place.line, place.column, why);
  };
  if (documents.size() != 1)
    return refuse(documents.empty() ? Position() : documents[1]->position,
                  "a scale file is one document, with version and items");
  const YamlNode& top = *documents.front();
  for (const YamlNode::Member& member : top.members) {
    if (member.key != "version" && member.key != items_field)
      return refuse(member.position,
                    fmt::format("unknown field {}; a scale file has version and items", quote(member.key)));
  }
  if (const YamlNode* version = top.find("version"); version == nullptr || version->text != "v1")
    return refuse(top.locate("version"), "version must be v1");
  const YamlNode* named = top.find(items_field);
  if (named == nullptr || named->members.empty())
    return refuse(top.locate(items_field), "items must be a mapping from names to items, with at least one");

  const json::object schema = file_item_schema();
  std::vector<ScaleItem> items;
  for (const YamlNode::Member& member : named->members) {
    if (member.value->shape != YamlNode::Shape::mapping)
      return refuse(member.position, "an item is a mapping, with filters and number");
    const Result<json::object> given = from_cattle(yaml_to_json(*member.value, Peek(schema)).as_object());
    if (!given) return refuse(member.position, given.error().message);
    const Result<ScaleItem> item = checked_item(*given, printable(member.key));
    if (item) {
      items.push_back(*item);
      continue;
    }
    std::string field = item.error().causes.front().field;
    if (field.starts_with("env") && member.value->find("envs") != nullptr) field.insert(3, "s");
    return refuse(member.value->locate(field), item.error().message);
  }
  return items;
}

Result<std::vector<ScaleItem>> read_scale_body(const json::object& body) {
  TRY_LET(whole, from_cattle(body));
  if (whole.size() != 1 || Peek(whole)[items_field].items().empty())
    return fail(Code::bad_request, R"(send {{"Items": [{{"Filters": ["app==web"], "Number": 2}}]}})");
  std::vector<ScaleItem> items;
  for (const Peek given : Peek(whole)[items_field].items()) {
    TRY_LET(fields, from_cattle(given.members()));
    TRY_LET(item, checked_item(fields, fmt::format("Items[{}]", items.size())));
    items.push_back(std::move(item));
  }
  return items;
}

json::object scale_document(const std::string& name, const std::string& ns, const ScaleSpec& spec) {
  ScaleRequest request;
  request.meta = {name, ns};
  request.spec = spec;
  return object_json(request);
}

}  // namespace drover
