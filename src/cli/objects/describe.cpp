#include "base/encoding.hpp"
#include "base/yaml.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "cli/workloads/progress.hpp"
#include "cli/workloads/queue_place.hpp"
#include "cluster/apply.hpp"
#include "model/autoscaler.hpp"
#include "model/config.hpp"
#include "model/job.hpp"
#include "model/network.hpp"
#include "model/network_policy.hpp"
#include "model/selector.hpp"
#include "model/service.hpp"
#include "model/stack.hpp"
#include "model/volume.hpp"

namespace drover {
namespace {

/// The object as `describe` shows it: without bookkeeping annotations, and without a Secret's values.
json::object for_people(json::object object, const Kind& kind) {
  object_at(object, "metadata").stable_erase("managedFields");
  json::object& metadata = object_at(object, "metadata");
  // kubectl's annotation is a copy of the whole object, a Secret's values included.
  for (const std::string_view key : {std::string_view(applied_fields_annotation),
                                     std::string_view("kubectl.kubernetes.io/last-applied-configuration")})
    object_at(metadata, "annotations").erase(key);
  if (object_at(metadata, "annotations").empty()) metadata.stable_erase("annotations");
  if (&kind != &Secret::info()) return object;
  for (auto& entry : object_at(object, "data")) {
    entry.value() =
        fmt::format("({})", counted(std::ssize(from_base64(Peek(entry.value()).text()).value_or("")), "byte"));
  }
  return object;
}

Task<Result<>> print_section(Client& client, std::string_view heading, Target list, Pairs selectors) {
  CO_TRY_LET(table, co_await client.call({"GET", list.path(), std::move(selectors), table_headers()}));
  const bool is_empty = Peek(table)["rows"].items().empty();
  print(fmt::format("\n{}:{}\n", heading, is_empty ? " none" : ""));
  if (!is_empty) TablePrinter({.namespaces = list.ns.empty(), .indent = "  "}).print(Peek(table));
  co_return {};
}

Task<Result<>> print_members(Client& client, const Target& stack) {
  for (const Kind* kind : {&Workload::info(), &Job::info(), &Service::info(), &Autoscaler::info(), &Volume::info(),
                           &Network::info(), &NetworkPolicy::info(), &Secret::info(), &ConfigMap::info()}) {
    const Result<> printed = co_await print_section(client, kind->name + "s", {kind, stack.ns},
                                                    selector_query(fmt::format("{}={}", stack_label, stack.name)));
    if (!printed && printed.error().code != Code::forbidden) co_return printed;
  }
  co_return {};
}

Task<Result<>> describe_one(Client& client, const Target& target) {
  CO_TRY_LET(object, co_await client.get(target));
  print(to_yaml(for_people(object, *target.kind)));
  if (target.kind == &Workload::info() || target.kind == &Replica::info()) {
    CO_TRY_LET(lines, co_await explain(client, target));
    print("\n");
    for (const std::string& line : lines) say(line);
  }
  if (target.kind == &Workload::info() || target.kind == &Node::info()) {
    const std::string_view field = target.kind == &Node::info() ? "spec.node" : owner_field;
    CO_TRY(co_await print_section(client, "Replicas", {&Replica::info(), target.ns},
                                  selector_query("", fmt::format("{}={}", field, target.name))));
  }
  if (target.kind == &Job::info()) {
    const std::string place = co_await place_in_queue(client, target.ns, target.name);
    if (!place.empty()) print(fmt::format("\n{}\n", place));
  }
  if (const std::string workload = Peek(object)["status"]["workload"].text();
      target.kind == &Job::info() && !workload.empty())
    CO_TRY(co_await print_section(client, "Replicas", {&Replica::info(), target.ns},
                                  selector_query("", fmt::format("{}={}", owner_field, workload))));
  if (target.kind == &Job::info() && Peek(object)["spec"]["schedule"].exists())
    CO_TRY(co_await print_section(client, "Jobs", {&Job::info(), target.ns},
                                  selector_query("", fmt::format("{}={}", owner_field, target.name))));
  if (target.kind == &Stack::info()) CO_TRY(co_await print_members(client, target));
  if (target.kind == &Autoscaler::info()) {
    CO_TRY_LET(decision, co_await client.call({"GET", target.path() + "/decision"}));
    const std::vector<Peek> lines = Peek(decision)["arithmetic"].items();
    print(lines.empty() ? "\nLast decision: none\n"
                        : fmt::format("\nLast decision: {}\n", Peek(decision)["replicas"].integer()));
    for (const Peek line : lines) say("  " + line.text());
  }
  if (target.kind == &Service::info()) {
    const std::string selector = format_labels(Peek(object)["spec"]["selector"].texts());
    CO_TRY(co_await print_section(client, "Replicas", {&Replica::info(), target.ns}, selector_query(selector, "")));
  }
  const Target events{&Event::info(), target.ns.empty() ? std::string(default_namespace) : target.ns};
  co_return co_await print_section(client, "Events", events,
                                   selector_query("", "involvedObject.uid=" + Peek(object)["metadata"]["uid"].text()));
}

}  // namespace

Exit run_describe(Client& client, GetOptions options) {
  co_await learn_kinds_in(client, options.words);
  CO_TRY_LET(given, parse_targets(client, options.words));
  CO_TRY_LET(targets, co_await expand_targets(client, given, selector_query(options.selector, options.field_selector)));
  if (targets.empty()) say_to_stderr("Nothing found.");
  for (const Target& target : targets) {
    if (&target != &targets.front()) print("\n---\n");
    CO_TRY(co_await describe_one(client, target));
  }
  co_return exit_code::done;
}

}  // namespace drover
