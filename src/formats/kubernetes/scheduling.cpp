#include "formats/kubernetes/parts.hpp"
#include "model/config.hpp"
#include "model/quota.hpp"
#include "model/selector.hpp"

namespace drover::kubernetes {
namespace {

constexpr std::string_view host_key = "kubernetes.io/hostname";
constexpr std::string_view required = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view preferred = "preferredDuringSchedulingIgnoredDuringExecution";
/// The least value for each of the priorities 0 to 4. Only Kubernetes' own classes are above a billion.
constexpr std::array<std::int64_t, 5> least_values{1'000'000'001, 1'000'000, 100'000, 1'000, 1};

struct Requirement {
  std::string key;
  std::string operation;
  Strings values;

  bool is_negative() const { return operation == "NotIn" || operation == "DoesNotExist"; }
  /// `mark` is `~` for a preference.
  std::string rule(std::string_view mark) const {
    // A label that is missing counts as empty.
    if (operation == "Exists" || operation == "DoesNotExist")
      return fmt::format("{}{}{}/./", key, is_negative() ? "!=" : "==", mark);
    return rule_for(key, fmt::format("{}{}", is_negative() ? "!=" : "==", mark), values);
  }
};

std::vector<Requirement> requirements_in(const Given& selector, std::string_view list = "matchExpressions") {
  std::vector<Requirement> all;
  for (const Given& given : selector[list].items()) {
    const Requirement one{given["key"].text(), given["operator"].choice("In NotIn Exists DoesNotExist Gt Lt"),
                          given["values"].texts()};
    if (one.operation == "Gt" || one.operation == "Lt") {
      given.refuse("labels are not compared as numbers; list the values with In");
    } else {
      all.push_back(one);
    }
  }
  return all;
}

std::vector<Requirement> label_requirements(const Given& selector) {
  std::vector<Requirement> all = requirements_in(selector);
  for (const auto& [key, value] : selector["matchLabels"].text_map()) all.push_back({key, "In", {value}});
  return all;
}

void add_constraint(Pod& pod, Requirement one, std::string_view mark) {
  if (one.key.ends_with("kubernetes.io/os") && (std::ranges::count(one.values, "linux") > 0) != one.is_negative())
    return;
  if (one.key == host_key || one.key == "metadata.name") one.key = "node";
  if (one.key.ends_with("kubernetes.io/arch")) {
    one.key = "architecture";
    std::ranges::transform(one.values, one.values.begin(), engine_architecture);
  }
  append_at(pod.owner.body, "spec.placement.constraints", json::string(one.rule(mark)));
}

std::vector<Requirement> node_term(const Given& term) {
  std::vector<Requirement> all = requirements_in(term);
  std::ranges::copy(requirements_in(term, "matchFields"), std::back_inserter(all));
  return all;
}

void read_node_affinity(Pod& pod, const Given& affinity) {
  std::vector<Requirement> chosen;
  for (const Given& term : affinity[required]["nodeSelectorTerms"].items()) {
    const std::vector<Requirement> own = node_term(term);
    if (chosen.empty()) {
      chosen = own;
    } else if (own.size() == 1 && chosen.size() == 1 && own[0].key == chosen[0].key && own[0].operation == "In" &&
               chosen[0].operation == "In") {
      std::ranges::copy(own[0].values, std::back_inserter(chosen[0].values));
    } else {
      term.drop("a node must meet the first term");
    }
  }
  for (const Requirement& one : chosen) add_constraint(pod, one, "");
  for (const Given& mode : affinity[preferred].items()) {
    if (mode["weight"] && affinity[preferred].items().size() > 1) mode["weight"].drop("all preferences weigh the same");
    for (const Requirement& one : node_term(mode["preference"])) add_constraint(pod, one, "~");
  }
}

void spread_over(Pod& pod, const Given& key) {
  // Replicas are spread over the nodes anyway.
  if (key.text() == host_key) return;
  if (const auto [entry, fresh] = object_in(pod.owner.body, "spec.placement").emplace("spread", key.text());
      !fresh && entry->value() != json::string(key.text()))
    key.drop("replicas are spread over the values of one label");
}

enum class Pull : std::uint8_t { together, apart };

void read_pod_term(Pod& pod, const Given& term, Pull pull, std::string_view mark) {
  const Given key = term["topologyKey"];
  std::vector<Requirement> all = label_requirements(term["labelSelector"]);
  term.drop_each("namespaces namespaceSelector matchLabelKeys mismatchLabelKeys",
                 "the rule is about the replicas of all namespaces and revisions");
  if (pull == Pull::apart && selects(term["labelSelector"], pod.labels) &&
      (key.text() != host_key || !mark.empty() || all.size() != 1)) {
    spread_over(pod, key);
    if (mark.empty()) slot_at(pod.owner.body, "spec.placement.slots") = 1;
    if (mark.empty() && key.text() != host_key)
      key.warn("replicas are spread evenly over its values, and two may share one");
    return;
  }
  if (key.text() != host_key) key.warn("the rule is held to each node, and not to each value of this label");
  if (all.size() > 1) term["labelSelector"].warn("each of its labels is a rule by itself");
  for (Requirement& one : all) {
    const bool is_apart = pull == Pull::apart;
    if (one.is_negative()) {
      term["labelSelector"].warn("what it says that labels are not is left out");
    } else {
      if (is_apart) one.operation = one.operation == "In" ? "NotIn" : "DoesNotExist";
      append_at(pod.owner.body, "spec.placement.affinity", json::string(one.rule(mark)));
    }
  }
}

std::string holder_of_class(std::string_view name) { return fmt::format("priorityclass.{}", name); }

std::optional<std::int64_t> value_of_class(const Pod& pod, const std::string& name) {
  if (name == "system-node-critical" || name == "system-cluster-critical") return least_values.front();
  for (const Manifest& other : pod.bundle.manifests) {
    if (other.kind == "PriorityClass" && (name.empty() ? other.whole["globalDefault"].is_true() : other.name == name))
      return other.whole["value"].integer();
  }
  ReaderEnvironment& environment = pod.bundle.conversion.environment;
  for (const std::string& ns :
       name.empty() ? Strings()
                    : Strings{pod.bundle.namespace_of(pod.manifest), environment.ns, std::string(default_namespace)}) {
    if (const Peek kept = environment.object(ConfigMap::info(), ns, holder_of_class(name)); kept.exists())
      return parse_integer(kept["data"]["value"].text());
  }
  return std::nullopt;
}

void read_priority(Pod& pod) {
  const Given name = pod.spec["priorityClassName"];
  const std::optional<std::int64_t> own = pod.spec["priority"].integer();
  const std::optional<std::int64_t> value = own ? own : value_of_class(pod, name.text());
  if (value && value != 0) pod.owner.spec()["priority"] = priority_for(*value);
  if (!value) name.drop("no such PriorityClass is known, so the priority is the default");
  if (pod.spec["preemptionPolicy"].text() == "Never")
    pod.spec["preemptionPolicy"].drop("a better priority may always seize room");
}

}  // namespace

std::int64_t priority_for(std::int64_t value) {
  if (value <= 0) return std::min(usual_priority - value, worst_priority);
  return std::ranges::find_if(least_values, [value](std::int64_t least) { return value >= least; }) -
         least_values.begin();
}

std::int64_t value_for(std::int64_t priority) {
  return priority >= usual_priority ? usual_priority - priority : least_values.at(priority);
}

bool selects(const Given& selector, const Labels& labels) {
  const std::vector<Requirement> all = label_requirements(selector);
  return selector && std::ranges::all_of(all, [&](const Requirement& one) {
           const std::string* value = lookup(labels, one.key);
           return (value != nullptr && (one.values.empty() || std::ranges::count(one.values, *value) > 0)) !=
                  one.is_negative();
         });
}

void read_scheduling(Pod& pod) {
  const Given& spec = pod.spec;
  read_priority(pod);
  if (!spec["nodeName"].is_blank())
    slot_at(pod.owner.body, "spec.placement.nodes") = string_list({spec["nodeName"].text()});
  for (const auto& [key, value] : spec["nodeSelector"].text_map()) add_constraint(pod, {key, "In", {value}}, "");
  read_node_affinity(pod, spec["affinity"]["nodeAffinity"]);
  for (const auto& [key, pull] :
       {std::pair("podAffinity", Pull::together), std::pair("podAntiAffinity", Pull::apart)}) {
    for (const Given& term : spec["affinity"][key][required].items()) read_pod_term(pod, term, pull, "");
    for (const Given& mode : spec["affinity"][key][preferred].items()) {
      mode.pass_over("weight");
      read_pod_term(pod, mode["podAffinityTerm"], pull, "~");
    }
  }
  for (const Given& constraint : spec["topologySpreadConstraints"].items()) {
    spread_over(pod, constraint["topologyKey"]);
    constraint.pass_over("maxSkew labelSelector matchLabelKeys nodeAffinityPolicy nodeTaintsPolicy");
    constraint["minDomains"].drop("replicas are spread over the values that there are");
    if (constraint["whenUnsatisfiable"].text() == "DoNotSchedule")
      constraint["whenUnsatisfiable"].warn("a replica that does not fit evenly is placed all the same");
  }
  spec["tolerations"].drop("nodes have no taints");
  if (spec["schedulerName"].text() != "default-scheduler") spec["schedulerName"].drop("Drover places it");
  if (spec["affinity"] || spec["nodeSelector"])
    pod.owner.origins["spec.placement"] = (spec["affinity"] ? spec["affinity"] : spec["nodeSelector"]).node();
}

/// A PriorityClass is stored as a ConfigMap, for files that are applied later.
void read_priority_class(Bundle& bundle, Manifest& manifest) {
  const Given& whole = manifest.whole;
  if (!whole["value"]) whole["value"].refuse("this field is required");
  const std::int64_t value = whole["value"].integer().value_or(0);
  const auto check_against = [&](const std::string& name, std::int64_t other) {
    if (name != manifest.name && other != value && priority_for(other) == priority_for(value))
      whole["value"].warn(
          fmt::format("{} and the {} of {} both become the priority {}, so neither seizes from the other", value, other,
                      quote(name), priority_for(value)));
  };
  for (const Manifest& other : std::span(bundle.manifests.data(), &manifest)) {
    if (other.kind == "PriorityClass") check_against(other.name, other.whole["value"].integer().value_or(0));
  }
  for (const Peek kept : bundle.conversion.environment.objects(ConfigMap::info(), bundle.conversion.environment.ns)) {
    const std::string name = kept["metadata"]["name"].text();
    if (name.starts_with(holder_of_class("")))
      check_against(name.substr(holder_of_class("").size()), parse_integer(kept["data"]["value"].text()).value_or(0));
  }
  Document& holder = bundle.conversion.emit(ConfigMap::info(), holder_of_class(manifest.name), "", whole);
  holder.body["data"] =
      string_map({{"value", std::to_string(value)}, {"priority", std::to_string(priority_for(value))}});
  whole.pass_over("description");
  if (whole["globalDefault"].is_true())
    whole["globalDefault"].warn("it holds for these files alone; for a namespace, set its Quota's defaultPriority");
  if (whole["preemptionPolicy"].text() == "Never")
    whole["preemptionPolicy"].drop("a better priority may always seize room");
}

}  // namespace drover::kubernetes
