#include "model/scale_request.hpp"

#include <algorithm>

namespace drover {
namespace {

void check_variables(const Strings& lines, ValidationErrors& faults) {
  for (const std::string& line : lines) {
    if (const auto halves = cut(line, '='); !halves || halves->first.empty())
      faults.add("env", fmt::format("write {} as KEY=VALUE", quote(line)));
  }
}

void check_direction(const ScaleItem& item, const Directives& said, ValidationErrors& faults) {
  const bool goes_up = item.number > 0;
  if (said.task_type && goes_up != (said.task_type == TaskType::create || said.task_type == TaskType::start))
    faults.add("env",
               fmt::format("TASK_TYPE={} needs a number {} 0", name_of(*said.task_type), goes_up ? "below" : "above"));
  if (goes_up) return;
  const Amendments& terms = said.amendments;
  if (!item.labels.empty()) faults.add("labels", "they are for new replicas, and scaling down makes none");
  if (!said.variables.empty() || terms.slots || terms.priority || terms.on_seize || terms.time_slice ||
      !terms.affinity.empty())
    faults.add("env",
               "scaling down takes only constraint:, MIN_NUMBER, TASK_TYPE, STOP_HOOK, WAIT_TIME and STOP_TIMEOUT");
}

void check_item(const ScaleItem& item, ValidationErrors& faults) {
  if (item.filters.empty()) faults.add("filters", "give at least one");
  if (std::ranges::any_of(item.filters, &Rule::is_soft)) faults.add("filters", "a filter cannot be a preference");
  if (item.number == 0) return faults.add("number", "0 would change nothing");
  const Result<Directives> said = Directives::parse(item.env);
  if (!said) return faults.add("env", said.error().message);
  if (said->replicas) faults.add("env", "replica= is for docker run; here the number says how many");
  check_variables(said->variables, faults);
  check_direction(item, *said, faults);
}

}  // namespace

void ScaleItem::describe(Fields<ScaleItem>& fields) {
  fields.add("filters", &ScaleItem::filters, "Rules on labels, `name` and `image`, all of which must hold.").required();
  fields.add("number", &ScaleItem::number, "By how much each workload among the matches changes.")
      .required()
      .range(-most_replicas, most_replicas);
  fields.add("env", &ScaleItem::env, "As `-e`: variables, rules and settings for the new replicas, or for the stops.");
  fields.add("labels", &ScaleItem::labels, "As `-l`: for the new replicas. Another `app` starts a new workload.")
      .check(check_user_labels);
  fields.rule(check_item);
}

std::string ScaleSpec::namespace_or(std::string_view usual) const {
  constexpr std::string_view start = "namespace==";
  for (const ScaleItem& item : items) {
    for (const Rule& filter : item.filters) {
      if (filter.text().starts_with(start) && !check_short_name(filter.text().substr(start.size())))
        return filter.text().substr(start.size());
    }
  }
  return std::string(usual);
}

void ScaleSpec::describe(Fields<ScaleSpec>& fields) {
  fields.add("items", &ScaleSpec::items, "One is done at once. Several take turns, a replica at a time.")
      .required()
      .check([](const std::vector<ScaleItem>& items) {
        return items.empty() || items.size() > 100 ? FieldError("give from 1 to 100") : std::nullopt;
      });
  fields.add("queue", &ScaleSpec::queue, "Leave what finds no room waiting for it.");
  fields.add("wait", &ScaleSpec::wait,
             "End only when the new replicas are ready and the old ones have exited. Several items always do.");
  fields.add("timeout", &ScaleSpec::timeout, "How long one turn may take.");
}

void ScaleAction::describe(Fields<ScaleAction>& fields) {
  fields.add("action", &ScaleAction::type, "What was done.").always();
  fields.add("namespace", &ScaleAction::ns, "For a victim in another namespace.");
  fields.add("workload", &ScaleAction::workload, "The replica's.");
  fields.add("replica", &ScaleAction::replica, "Its name.");
  fields.add("container", &ScaleAction::container, "Its name in `docker ps`.");
  fields.add("node", &ScaleAction::node, "Where.");
}

void ScaleStep::describe(Fields<ScaleStep>& fields) {
  fields.add("item", &ScaleStep::item, "Counted from 0.").always();
  fields.add("workloads", &ScaleStep::workloads, "One that it matched, or all the containers that stand alone.");
  fields.add("left", &ScaleStep::left, "How many are still to come or go.").always();
  fields.add("batch", &ScaleStep::batch, "The Batch that it adds to.");
  fields.add("new", &ScaleStep::is_new, "It has made this workload, with the item's labels and variables.");
}

void ScaleStatus::describe(Fields<ScaleStatus>& fields) {
  fields.add("phase", &ScaleStatus::phase, "Partial: something was done, and not all. Failed: nothing was.").always();
  fields.add("actions", &ScaleStatus::actions, "The first 5,000 things done, in order.");
  fields.add("unlisted", &ScaleStatus::unlisted, "How many more there were.");
  fields.add("shortfalls", &ScaleStatus::shortfalls, "What could not be done, and why.");
  fields.add("steps", &ScaleStatus::steps, "What is left, the next turn first.");
  fields.add("arriving", &ScaleStatus::arriving, "The replicas that must be ready before the next turn.");
  fields.add("leaving", &ScaleStatus::leaving, "The replicas that must have exited before the next turn.");
  fields.add("deadline", &ScaleStatus::deadline, "When it gives up on those.");
  fields.add("steady", &ScaleStatus::steady,
             "When containers from `docker run` will have run long enough to be trusted.");
  fields.add("finished", &ScaleStatus::finished, "It is deleted an hour after this.");
}

const Kind& ScaleRequest::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "ScaleRequest",
                         "scalerequests",
                         {"sr"},
                         true,
                         "One `drover scale -f` command, which the server carries out. Deleting it halts it.",
                         make};
  return kind;
}

void ScaleRequest::describe(Fields<ScaleRequest>& fields) {
  fields.add("spec", &ScaleRequest::spec, "It cannot be changed.").required();
  fields.add("status", &ScaleRequest::status, "Written by Drover.").always();
}

}  // namespace drover
