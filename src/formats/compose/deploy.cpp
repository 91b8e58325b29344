#include "formats/compose/parts.hpp"
#include "model/autoscaler.hpp"
#include "model/job.hpp"

namespace drover::compose {
namespace {

constexpr std::int64_t most_timed_steps = 20;

/// What Swarm's constraints and preferences call something, as Drover's do.
std::optional<std::string> node_key(std::string_view key) {
  if (key == "node.hostname") return "node";
  if (key == "node.platform.arch") return "architecture";
  for (const std::string_view prefix : {"node.labels.", "engine.labels."}) {
    if (key.starts_with(prefix)) return std::string(key.substr(prefix.size()));
  }
  return std::nullopt;
}

void read_placement(Part& part, const Given& placement) {
  json::object& body = part.owner.body;
  for (const Given& constraint : placement["constraints"].items()) {
    const std::string text = constraint.text();
    const std::size_t at = std::min(text.find("=="), text.find("!="));
    if (at == text.npos) {
      constraint.refuse("write KEY == VALUE or KEY != VALUE");
      continue;
    }
    const std::string_view theirs = trim(std::string_view(text).substr(0, at));
    const std::string sign = text.substr(at, 2);
    const std::string value(trim(text.substr(at + 2)));
    if (const std::optional<std::string> key = node_key(theirs)) {
      append_at(body, "spec.placement.constraints",
                json::string(rule_for(*key, sign, {*key == "architecture" ? engine_architecture(value) : value})));
    } else if (theirs != "node.platform.os" || (value == "linux") != (sign == "==")) {
      constraint.drop(
          "nodes have no roles or ids, and all run Linux, so any may be chosen; use node.hostname or node.labels");
    }
  }
  for (const Given& preference : placement["preferences"].items()) {
    const std::optional<std::string> key = node_key(preference["spread"].text());
    if (!key || !object_in(body, "spec.placement").emplace("spread", *key).second)
      preference.drop("replicas are spread over the values of one label");
  }
  if (const std::optional<std::int64_t> slots = placement["max_replicas_per_node"].integer(); slots > 0)
    slot_at(body, "spec.placement.slots") = slots.value_or(0);
}

json::object pace_of(const Given& config) {
  const std::int64_t at_once = config["parallelism"].integer().value_or(1);
  const json::value amount = at_once == 0 ? json::value("100%") : json::value(at_once);
  if (config["order"].choice("stop-first start-first") == "start-first") return {{"surge", amount}};
  return {{"surge", 0}, {"unavailable", amount}};
}

void read_rollout(Part& part, const Given& update, const Given& rollback) {
  if (rollback) {
    slot_at(part.owner.body, "spec.rollout.rollback") = pace_of(rollback);
    for (const char* key : {"delay", "monitor"}) {
      if (rollback[key].duration() > 0s) rollback[key].drop("going back waits only for each replica to be ready");
    }
    rollback.drop_each("failure_action max_failure_ratio", "going back is never given up");
  }
  if (!update) return;
  json::object& rollout = object_in(part.owner.body, "spec.rollout");
  for (const auto& member : pace_of(update)) rollout[member.key()] = member.value();
  // With start-first, the author has said that two replicas may run at once, whatever they mount.
  if (update["order"].text() == "start-first") rollout["sharesData"] = true;
  if (const std::optional<Duration> monitor = update["monitor"].duration()) {
    rollout["verify"] = format_duration(*monitor);
    if (*monitor >= RolloutPolicy().deadline)
      rollout["deadline"] = format_duration(*monitor + RolloutPolicy().deadline);
  }
  const std::string action = update["failure_action"].choice("pause rollback continue");
  if (action == "pause" || action == "continue") rollout["onFailure"] = "pause";
  if (action == "continue") update["failure_action"].warn("an update that fails is held where it is");
  if (update["max_failure_ratio"].text("0") != "0")
    update["max_failure_ratio"].drop("one replica that keeps failing fails the update");

  const Duration delay = update["delay"].duration().value_or(0s);
  const std::int64_t at_once = update["parallelism"].integer().value_or(1);
  const Peek replicas = Peek(part.owner.body)["spec"]["replicas"];
  if (delay == 0s || at_once <= 0) return;
  if (Peek(part.owner.body)["spec"]["per"].exists() || replicas.integer() > at_once * most_timed_steps)
    return update["delay"].drop("each replica is replaced once the last is ready");
  for (std::int64_t done = at_once; done < replicas.integer(); done += at_once) {
    rollout["strategy"] = "canary";
    append_at(rollout, "steps", json::object{{"replicas", done}, {"wait", format_duration(delay)}});
  }
}

void read_gpus(Part& part, const Given& device, bool is_gpu) {
  const Strings capabilities = device["capabilities"].texts();
  const std::string driver = device["driver"].text();
  const Strings ids = device["device_ids"].texts();
  const std::int64_t count = device["count"].text("all") == "all" ? -1 : device["count"].integer().value_or(0);
  is_gpu |= driver == "nvidia" || std::ranges::count(capabilities, "gpu") > 0;
  if (is_gpu && count > 0 && !device["options"] &&
      std::ranges::count(capabilities, "gpu") == std::ssize(capabilities)) {
    json::value& requested = slot_at(part.container, "resources.requests.gpu");
    requested = Peek(requested).integer() + count;
    return;
  }
  json::object request{{"Driver", driver}};
  if (ids.empty()) {
    request["Count"] = count;
  } else {
    request["DeviceIDs"] = string_list(ids);
  }
  append_at(request, "Capabilities", string_list(capabilities.empty() ? Strings{"gpu"} : capabilities));
  if (device["options"].is_mapping()) request["Options"] = string_map(device["options"].text_map());
  append_at(part.container, "docker.HostConfig.DeviceRequests", std::move(request));
}

void read_autoscaler(Part& part, const Given& given) {
  const json::object schema = Autoscaler::info().schema();
  json::value spec = given.json(Peek(schema)["properties"]["spec"]);
  if (!spec.is_object() || part.is_job())
    return given.refuse(part.is_job() ? "a task that ends has no count to set" : "expected a mapping");
  Document& autoscaler = part.conversion.emit(Autoscaler::info(), part.owner.name(), "", given);
  autoscaler.origins["spec"] = given.node();
  json::object& fields = autoscaler.spec() = {{"workload", part.owner.name()}};
  fields.insert(spec.get_object().begin(), spec.get_object().end());
  for (const char* metric : {"cpu", "memory", "requests"}) {
    if (!fields.contains(metric)) continue;
    json::object policy;
    policy["target"] = json::object{{"metric", metric}, {"value", fields[metric]}};
    append_at(fields, "policies", std::move(policy));
    fields.stable_erase(metric);
  }
  part.owner.spec().stable_erase("replicas");
}

}  // namespace

void read_resources(Part& part) {
  const Given resources = part.service["deploy"]["resources"];
  const Given limits = resources["limits"];
  const Given reservations = resources["reservations"];
  const auto either = [&](const Given& long_form, std::string_view short_form) {
    const Given other = part.service[short_form];
    return long_form ? long_form : other;
  };
  const auto put = [&](std::string_view field, const Given& given) {
    const Result<Quantity> cpus = Quantity::parse(given.text("0"));
    if (field.ends_with("cpu") && !cpus) return given.refuse("expected a number of CPUs");
    const Quantity amount = field.ends_with("cpu") ? *cpus : size_in(given).value_or(Quantity());
    if (amount.millis() > 0) slot_at(part.container, fmt::format("resources.{}", field)) = amount.text();
  };
  put("limits.cpu", either(limits["cpus"], "cpus"));
  put("limits.memory", either(limits["memory"], "mem_limit"));
  put("requests.cpu", reservations["cpus"]);
  put("requests.memory", either(reservations["memory"], "mem_reservation"));
  // Under Compose a limit sets nothing aside.
  for (const auto& [name, limit] : Peek(part.container)["resources"]["limits"].texts())
    object_in(part.container, "resources.requests").emplace(name, 0);
  if (limits["pids"]) slot_at(part.container, "docker.HostConfig.PidsLimit") = limits["pids"].integer().value_or(0);
  for (const Given& device : reservations["devices"].items()) read_gpus(part, device, false);
  const Given gpus = part.service["gpus"];
  if (gpus.is_list()) {
    for (const Given& device : gpus.items()) read_gpus(part, device, true);
  } else if (!gpus.choice("all").empty()) {
    append_at(part.container, "docker.HostConfig.DeviceRequests",
              parse_json(R"({"Count": -1, "Capabilities": [["gpu"]]})").value());
  }
  for (const Given& generic : reservations["generic_resources"].items()) {
    const Given counted = generic["discrete_resource_spec"];
    const std::string kind = lowercase(counted["kind"].text());
    object_in(part.container, "resources.requests")[kind.ends_with("gpu") ? "gpu" : kind] =
        counted["value"].integer().value_or(0);
  }
}

void read_deploy(Part& part) {
  const Given deploy = part.service["deploy"];
  json::object& spec = part.owner.spec();
  const std::string mode = deploy["mode"].choice("replicated global replicated-job global-job");
  const std::optional<std::int64_t> scale = part.service["scale"].integer();
  const std::optional<std::int64_t> count = deploy["replicas"] ? deploy["replicas"].integer() : scale;
  if (mode == "global" && !part.is_job()) spec["per"] = "node";
  if (mode.starts_with("global") && part.is_job())
    deploy["mode"].refuse("it would run on one node only; write replicated-job");
  if (count && (!part.is_job() || count > 1)) spec[part.is_job() ? "parallelism" : "replicas"] = *count;
  if (const std::optional<Duration> grace = part.service["stop_grace_period"].duration())
    slot_at(spec, "stop.timeout") = format_duration(*grace);
  put_labels(deploy["labels"].text_map(), part.owner.body, "metadata.labels", part.owner.body, "metadata.annotations");
  read_placement(part, deploy["placement"]);
  if (part.is_job()) {
    deploy.drop_each("update_config rollback_config", "a task that ends is run again, and not rolled");
  } else {
    read_rollout(part, deploy["update_config"], deploy["rollback_config"]);
  }

  // The placement decides where a bind may go, so it is read before the rest of x-drover.
  if (const json::value nodes = part.service["x-drover"]["placement"].json(); Peek(nodes)["nodes"].exists())
    slot_at(part.owner.body, "spec.placement.nodes") = nodes.at("nodes");
}

void read_extension(Part& part) {
  const json::object schema = (part.is_job() ? Job::info() : Workload::info()).schema();
  const Peek fields = Peek(schema)["properties"]["spec"]["properties"];
  const Given extension = part.service["x-drover"].guarded();
  extension.pass_over("binds routes");
  extension["binds"].guarded();
  for (const auto& field : fields.members()) {
    const std::string key = field.key();
    if (key == "template" || key == "mode" || !extension[key]) continue;
    merge_patch(part.owner.spec()[key], extension[key].json(fields[key]));
    part.owner.origins["spec." + key] = extension[key].node();
  }
  if (extension["autoscale"]) read_autoscaler(part, extension["autoscale"]);
}

}  // namespace drover::compose
