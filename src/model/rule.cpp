#include "model/rule.hpp"

#include <re2/re2.h>

#include "model/names.hpp"

namespace drover {
namespace {

constexpr std::size_t longest_rule = 1024;

std::string glob_as_regex(std::string_view glob) {
  Strings pieces;
  for (const std::string_view piece : split(glob, '*')) pieces.push_back(RE2::QuoteMeta(std::string(piece)));
  return fmt::format("(?s)^{}$", join(pieces, ".*"));
}

struct RuleType final : ScalarType<Rule, RuleType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_string(), "a string", given, faults)) return;
    Result<Rule> rule = Rule::parse(given.get_string());
    if (!rule) return faults.add(rule.error().message);
    in(value) = std::move(*rule);
  }
  void write(const void* value, JsonWriter& out) const override { out.string(in(value).text()); }
  json::object schema() const override { return {{"type", "string"}, {"format", "rule"}}; }
};

}  // namespace

const Type& TypeOf<Rule>::get() { return RuleType::get(); }

struct Rule::Pattern {
  explicit Pattern(const std::string& regex) : compiled(regex, RE2::Quiet) {}
  RE2 compiled;
};

Result<Rule> Rule::parse(std::string_view text) {
  if (text.size() > longest_rule)
    return fail(Code::invalid, "a rule is longer than the limit of {} characters", longest_rule);
  const std::size_t sign = std::min(text.find("=="), text.find("!="));
  if (sign == text.npos) return fail(Code::invalid, "{} is not a rule; write KEY==VALUE or KEY!=VALUE", quote(text));
  Rule rule;
  rule.text_ = text;
  rule.key_ = trim(text.substr(0, sign));
  if (const FieldError objection = check_label_key(rule.key_)) return fail(Code::invalid, "{}", *objection);
  rule.is_negated_ = text[sign] == '!';
  std::string_view value = trim(text.substr(sign + 2));
  rule.is_soft_ = value.starts_with('~');
  rule.value_ = value = trim(value.substr(rule.is_soft_ ? 1 : 0));
  if (value.starts_with('=')) return fail(Code::invalid, "{} has one = too many", quote(text));
  if (value.size() >= 2 && value.starts_with('/') && value.ends_with('/')) {
    rule.pattern_ = std::make_shared<Pattern>(std::string(value.substr(1, value.size() - 2)));
  } else if (cut(value, '*')) {
    rule.pattern_ = std::make_shared<Pattern>(glob_as_regex(value));
  }
  if (rule.pattern_ && !rule.pattern_->compiled.ok())
    return fail(Code::invalid, "{} is not a regular expression: {}", quote(value), rule.pattern_->compiled.error());
  return rule;
}

bool Rule::matches(std::string_view value) const {
  return pattern_ ? RE2::PartialMatch({value.data(), value.size()}, pattern_->compiled) : value == value_;
}

}  // namespace drover
