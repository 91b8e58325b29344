#include "cluster/access/hidden_variables.hpp"

#include <algorithm>

namespace drover {
namespace {

/// The fields that hold variables: in a template, under `docker:`, in a Stack, and in an OAM application.
constexpr std::string_view fields_of_variables = "env Env answers parameterValues";

/// Variables are a mapping, or a list of lines or of `{name, value}`. A text is a label that has the field's name.
void hide_values(json::value& variables) {
  if (json::object* mapping = variables.if_object()) {
    for (auto& member : *mapping) member.value() = hidden_value;
  }
  if (!variables.is_array()) return;
  for (json::value& variable : variables.get_array()) {
    if (variable.is_string()) variable = with_value_hidden(variable.get_string());
    if (Peek(variable)["value"].exists()) variable.get_object()["value"] = hidden_value;
  }
}

void hide_variables_below(json::value& value) {
  if (json::array* items = value.if_array()) std::ranges::for_each(*items, hide_variables_below);
  if (!value.is_object()) return;
  for (auto& member : value.get_object()) {
    if (is_among(member.key(), fields_of_variables)) {
      hide_values(member.value());
    } else {
      hide_variables_below(member.value());
    }
  }
}

}  // namespace

std::string with_value_hidden(std::string_view line) {
  const auto halves = cut(line, '=');
  return halves ? fmt::format("{}={}", halves->first, hidden_value) : std::string(line);
}

ObjectPtr with_variables_hidden(const Object& object) {
  const json::object whole = object_json(object);
  json::value shown = whole;
  hide_variables_below(shown);
  if (shown == whole && !object.meta.annotations.contains(last_applied_annotation)) return nullptr;
  ValidationErrors faults(object.kind().name, Source::ourselves);
  const std::shared_ptr<Object> copy = read_object(object.kind(), std::move(shown.get_object()), faults);
  copy->meta.annotations.erase(std::string(last_applied_annotation));
  return copy;
}

Result<> check_selects_nothing_hidden(std::string_view field_selector) {
  for (const std::string_view term : split(field_selector, ',')) {
    const std::string_view path = trim(term.substr(0, term.find_first_of("!=")));
    const auto is_hidden = [](std::string_view step) {
      return is_among(split(step, '[').front(), fields_of_variables);
    };
    if (path.starts_with("metadata.annotations") ||
        (!path.starts_with("metadata.") && std::ranges::any_of(split(path, '.'), is_hidden)))
      return fail(Code::forbidden, "a viewer may not select by {}, since it sees no values of variables", quote(path));
  }
  return {};
}

}  // namespace drover
