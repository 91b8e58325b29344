#include "oam/data_passing.hpp"

#include <algorithm>
#include <set>

#include "base/json_path.hpp"
#include "oam/children.hpp"

namespace drover::oam {
namespace {

/// Each workload and trait, with the one that is always made before it: for a trait, its workload.
std::map<const Planned*, const Planned*> all_planned_in(const Blueprint& blueprint) {
  std::map<const Planned*, const Planned*> all;
  for (const PlannedComponent& component : blueprint.components) {
    all[&component.workload] = nullptr;
    for (const Planned& trait : component.traits) all[&trait] = &component.workload;
  }
  return all;
}

bool is_blank_value(const json::value* value) {
  return value == nullptr || value->is_null() || *value == "" || *value == json::array() || *value == json::object();
}

std::string as_text(const json::value* value) {
  if (value == nullptr || value->is_null()) return "";
  return value->is_string() ? std::string(value->get_string()) : to_json(*value);
}

/// A list is added to, each item once. Anything else is replaced.
void put_input(json::value& slot, const json::value& value) {
  if (!slot.is_array()) {
    slot = value;
    return;
  }
  for (const json::value& item : value.is_array() ? value.get_array() : json::array(1, value)) {
    if (std::ranges::count(slot.get_array(), item) == 0) slot.get_array().push_back(item);
  }
}

}  // namespace

Result<> check_data_flow(const Blueprint& blueprint) {
  const auto refuse_flow = [](const Planned& planned, const std::string& why) {
    return invalid_field(Application::info().name, planned.field.substr(0, planned.field.rfind(']') + 1), why);
  };
  std::map<const Planned*, const Planned*> waiting = all_planned_in(blueprint);
  NameMap<const Planned*> producers;
  for (const auto& [planned, before] : waiting) {
    for (const DataOutput& output : planned->data.outputs) {
      if (!producers.emplace(output.name, planned).second)
        return refuse_flow(*planned, fmt::format("another output is called {} too", quote(output.name)));
    }
  }
  for (const auto& [planned, before] : waiting) {
    for (const DataInput& input : planned->data.inputs) {
      if (!producers.contains(input.source.output))
        return refuse_flow(*planned,
                           fmt::format("no component or trait has the output {}", quote(input.source.output)));
    }
  }
  const auto can_be_made = [&](const auto& entry) {
    return !waiting.contains(entry.second) &&
           std::ranges::none_of(entry.first->data.inputs, [&](const DataInput& input) {
             return waiting.contains(producers.at(input.source.output));
           });
  };
  while (!waiting.empty()) {
    if (std::erase_if(waiting, can_be_made) > 0) continue;
    std::set<std::string> titles;
    for (const auto& [planned, before] : waiting) titles.insert(planned->reference().title());
    return invalid_field(
        Application::info().name, "spec.components",
        fmt::format("the dataInputs of {} wait for each other", join_some({titles.begin(), titles.end()})));
  }
  return {};
}

DataPassing::DataPassing(const Transaction& transaction, const Application& application, const Blueprint& blueprint)
    : transaction_(transaction), application_(application) {
  for (const auto& [planned, before] : all_planned_in(blueprint)) {
    for (const DataOutput& output : planned->data.outputs) outputs_[output.name] = {planned, &output};
  }
}

Result<json::value> DataPassing::value_of(const Planned& producer, const DataOutput& output) const {
  const ObjectPtr object = follow(transaction_, application_.meta.ns, producer.reference());
  const std::string title = producer.reference().title();
  if (!object || !is_owned_by(*object, application_)) return fail(Code::unavailable, "{} has not been made yet", title);
  const json::value whole = object_json(*object);
  const json::value of_application = object_json(application_);
  for (const DataCondition& condition : output.conditions.empty() ? std::vector<DataCondition>(1) : output.conditions) {
    const std::string& path = condition.path.empty() ? output.path : condition.path;
    const json::value* found = value_at(whole, path);
    const std::string wanted =
        condition.value_from ? as_text(value_at(of_application, condition.value_from->path)) : condition.value;
    if (condition.comparison == Comparison::not_empty) {
      if (is_blank_value(found)) return fail(Code::unavailable, "{} of {} is empty", path, title);
    } else if (const bool must_equal = condition.comparison == Comparison::equal;
               (as_text(found) == wanted) != must_equal) {
      return fail(Code::unavailable, "{} of {} is {} {}", path, title, must_equal ? "not" : "still", quote(wanted));
    }
  }
  const json::value* value = value_at(whole, output.path);
  if (value == nullptr) return fail(Code::unavailable, "{} has no {}", title, output.path);
  return *value;
}

Result<std::optional<json::object>> DataPassing::fill(const Planned& planned) {
  if (planned.data.inputs.empty()) return planned.document;
  json::value document = planned.document;
  const json::object schema = planned.kind->schema();
  const std::size_t known = unsatisfied.size();
  for (const DataInput& input : planned.data.inputs) {
    // The output's Component may be missing, and then nothing is made.
    const auto* source = lookup(outputs_, input.source.output);
    if (source == nullptr) return std::nullopt;
    const auto& [producer, output] = *source;
    const Result<json::value> value = value_of(*producer, *output);
    if (!value)
      unsatisfied.push_back(
          {value.error().message, {producer->reference(), output->path}, {planned.reference(), "", input.paths}});
    for (const std::string& text : value ? input.paths : Strings()) {
      TRY_LET(path, JsonPath::parse(text));
      const Result<json::value*> slot = path.make(document);
      if (!slot)
        return planned.blame({Code::invalid, fmt::format("the input's path {}: {}", text, slot.error().message)});
      put_input(**slot, fitted(*value, path.schema_in(Peek(schema))));
    }
  }
  if (unsatisfied.size() > known) return std::nullopt;
  const Peek filled(document);
  if (filled["kind"].text() != planned.kind->name ||
      filled["apiVersion"].text() != Peek(planned.document)["apiVersion"].text() ||
      filled["metadata"]["name"].text() != planned.name())
    return planned.blame({Code::invalid, "an input cannot change the kind or the name"});
  return std::move(document.get_object());
}

}  // namespace drover::oam
