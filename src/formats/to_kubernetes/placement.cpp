#include "formats/to_kubernetes/parts.hpp"
#include "model/rule.hpp"

namespace drover::to_kubernetes {
namespace {

constexpr const char* host_key = "kubernetes.io/hostname";
constexpr std::string_view required = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view preferred = "preferredDuringSchedulingIgnoredDuringExecution";

/// Empty for a pattern that is not a list of values.
json::object requirement_for(const Rule& rule, bool is_negated) {
  const std::string_view value = rule.value();
  json::object requirement{{"key", rule.key() == "node" ? host_key : rule.key()}};
  if (value == "/./" || value.empty()) {
    requirement["operator"] = is_negated == value.empty() ? "Exists" : "DoesNotExist";
    return requirement;
  }
  const bool is_list = value.starts_with("/^(") && value.ends_with(")$/");
  requirement["operator"] = is_negated ? "NotIn" : "In";
  for (const std::string_view part : is_list ? split(value.substr(3, value.size() - 6), '|') : std::vector{value}) {
    std::string plain(part);
    std::erase(plain, '\\');
    if (check_label_value(plain)) return {};
    if (rule.key() == "architecture") plain = plain == "x86_64" ? "amd64" : plain == "aarch64" ? "arm64" : plain;
    append_at(requirement, "values", json::string(plain));
  }
  if (rule.key() == "architecture") requirement["key"] = "kubernetes.io/arch";
  return requirement;
}

json::object matching(json::object requirement) {
  json::object term;
  append_at(term, "matchExpressions", std::move(requirement));
  return term;
}

void write_constraints(const Given& placement, json::object& pod) {
  json::object hard;
  if (const Strings nodes = placement["nodes"].texts(); !nodes.empty())
    hard = matching({{"key", host_key}, {"operator", "In"}, {"values", string_list(nodes)}});
  for (const Given& given : placement["constraints"].items()) {
    const Rule rule = Rule::parse(given.text()).value();
    json::object requirement = requirement_for(rule, rule.is_negated());
    if (requirement.empty()) {
      given.drop("Kubernetes matches no patterns");
    } else if (rule.is_soft()) {
      append_at(object_in(pod, "affinity.nodeAffinity"), preferred,
                json::object{{"weight", 1}, {"preference", matching(std::move(requirement))}});
    } else {
      append_at(hard, "matchExpressions", std::move(requirement));
    }
  }
  if (!hard.empty())
    append_at(object_at(object_in(pod, "affinity.nodeAffinity"), required), "nodeSelectorTerms", std::move(hard));
}

}  // namespace

void write_placement(const Given& placement, const json::object& labels, json::object& pod) {
  write_constraints(placement, pod);
  for (const Given& given : placement["affinity"].items()) {
    const Rule rule = Rule::parse(given.text()).value();
    json::object requirement = requirement_for(rule, false);
    if (requirement.empty() || is_among(rule.key(), "container image")) {
      given.drop("Kubernetes matches only the labels of pods, with no patterns");
      continue;
    }
    const json::object term{{"labelSelector", matching(std::move(requirement))}, {"topologyKey", host_key}};
    json::object& side = object_in(pod, rule.is_negated() ? "affinity.podAntiAffinity" : "affinity.podAffinity");
    if (rule.is_soft()) {
      append_at(side, preferred, json::object{{"weight", 1}, {"podAffinityTerm", term}});
    } else {
      append_at(side, required, term);
    }
  }
  json::object own;
  own["matchLabels"] = labels;
  if (placement["slots"].integer() == 1) {
    append_at(object_in(pod, "affinity.podAntiAffinity"), required,
              json::object{{"labelSelector", own}, {"topologyKey", host_key}});
  } else {
    placement["slots"].drop("Kubernetes can only keep them to one on a node");
  }
  if (const Given spread = placement["spread"])
    append_at(pod, "topologySpreadConstraints",
              json::object{{"maxSkew", 1},
                           {"topologyKey", spread.text()},
                           {"whenUnsatisfiable", "ScheduleAnyway"},
                           {"labelSelector", own}});
}

}  // namespace drover::to_kubernetes
