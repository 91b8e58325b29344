#include "model/selector.hpp"

namespace drover {
namespace {

/// Splits at the commas that stand outside parentheses.
std::vector<std::string_view> split_terms(std::string_view text) {
  std::vector<std::string_view> terms;
  if (trim(text).empty()) return terms;
  std::size_t start = 0;
  bool inside = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && !inside)) {
      terms.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    } else if (text[i] == '(' || text[i] == ')') {
      inside = text[i] == '(';
    }
  }
  return terms;
}

}  // namespace

bool has_labels(const Labels& labels, const Labels& wanted) { return std::ranges::includes(labels, wanted); }

bool could_overlap(const Labels& one, const Labels& other) {
  return std::ranges::all_of(one, [&](const auto& label) {
    const std::string* value = lookup(other, label.first);
    return value == nullptr || *value == label.second;
  });
}

std::string format_labels(const Labels& labels) {
  Strings pairs;
  for (const auto& [key, value] : labels) pairs.push_back(fmt::format("{}={}", key, value));
  return join(pairs, ",");
}

bool Selector::Term::accepts(const std::string* value) const {
  return (value != nullptr && (values.empty() || std::ranges::count(values, *value) > 0)) != negated;
}

Result<Selector::Term> Selector::parse_term(std::string_view text) {
  if (const auto halves = cut(text, '=')) {
    auto [key, value] = *halves;
    const bool negated = key.ends_with('!');
    if (negated) key.remove_suffix(1);
    if (!negated && value.starts_with('=')) value.remove_prefix(1);
    return Term{std::string(trim(key)), {std::string(trim(value))}, negated};
  }
  if (const auto halves = cut(text, '(')) {
    const auto [key, word] = cut(trim(halves->first), ' ').value_or(std::pair("", ""));
    if ((trim(word) != "in" && trim(word) != "notin") || !text.ends_with(')')) {
      return fail(Code::bad_request, "bad selector {}: write a set as key in (a,b) or key notin (a,b)", quote(text));
    }
    Term term{std::string(key), {}, trim(word) == "notin"};
    for (const auto value : split(halves->second.substr(0, halves->second.size() - 1), ','))
      term.values.emplace_back(trim(value));
    return term;
  }
  const bool negated = text.starts_with('!');
  return Term{std::string(trim(text.substr(negated ? 1 : 0))), {}, negated};
}

Result<Selector> Selector::parse(const Kind& kind, std::string_view labels, std::string_view fields) {
  Selector selector;
  for (const std::string_view text : split_terms(labels)) {
    TRY_LET(term, parse_term(text));
    FieldError objection = check_label_key(term.key);
    for (const std::string& value : term.values) objection = objection ? objection : check_label_value(value);
    if (objection) return fail(Code::bad_request, "bad selector {}: {}", quote(text), *objection);
    selector.labels_.push_back(std::move(term));
  }
  for (const std::string_view text : split_terms(fields)) {
    TRY_LET(term, parse_term(text));
    if (term.values.empty()) return fail(Code::bad_request, "bad field selector {}: write field=value", quote(text));
    if (const auto known = make_object(kind)->field(term.key); !known) {
      return while_doing("bad field selector " + quote(text), known.error());
    }
    selector.fields_.push_back(std::move(term));
  }
  std::ranges::stable_sort(selector.fields_, {}, &Term::key);
  return selector;
}

bool Selector::matches(const Object& object) const {
  const auto by_label = [&](const Term& term) { return term.accepts(lookup(*object.meta.labels, term.key)); };
  // A field can be large, so it is read once for all the terms about it.
  const std::string* key = nullptr;
  Result<std::string> value;
  const auto by_field = [&](const Term& term) {
    if (key == nullptr || *key != term.key) value = object.field(term.key);
    key = &term.key;
    return term.accepts(value ? &*value : nullptr);
  };
  return std::ranges::all_of(labels_, by_label) && std::ranges::all_of(fields_, by_field);
}

}  // namespace drover
