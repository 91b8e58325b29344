#include "formats/conversion.hpp"
#include "model/config.hpp"
#include "model/job.hpp"
#include "model/oam/traits.hpp"
#include "oam/containers.hpp"
#include "oam/settling.hpp"

namespace drover::oam {
namespace {

std::vector<ObjectPtr> traits_of(const Transaction& transaction, const Object& workload) {
  std::vector<ObjectPtr> found;
  for (const Kind* kind : transaction.kinds().all()) {
    for (const ObjectPtr& trait :
         is_built_in_trait(*kind) ? transaction.state().list(*kind, workload.meta.ns) : std::vector<ObjectPtr>()) {
      const Reference target = target_of(*trait);
      if (target.name == workload.meta.name && names_a_containerized(target) && !trait->meta.is_being_deleted())
        found.push_back(trait);
    }
  }
  return found;
}

Verdict health_of(const Object& work) {
  if (const auto* job = work.as<Job>()) {
    if (job->status.phase == JobPhase::succeeded) return Verdict::ready();
    return {false, job->status.has_ended_badly() ? "Failed" : "Waiting",
            std::string(trim(fmt::format("It is {}. {}", name_of(job->status.phase), job->status.message)))};
  }
  const WorkloadStatus& status = work.as<Workload>()->status;
  if (status.observed_generation != work.meta.generation) return Verdict::waiting("It is starting.");
  if (status.rollout.failure) return {false, "Failed", "Its rollout has failed: " + status.rollout.failure->message};
  if (const Condition* stalled = status.holds("Stalled")) return {false, "Stalled", stalled->message};
  if (status.holds("Ready") != nullptr && !status.rollout.is_under_way()) return Verdict::ready();
  return Verdict::waiting(status.ready == status.desired
                              ? "It is rolling out."
                              : fmt::format("{} of {} replicas are ready.", status.ready, status.desired));
}

/// The specs of the core objects that a ContainerizedWorkload becomes, as its traits fill them in.
struct CoreSpecs {
  bool is_task = false;
  /// The spec of the Workload, or of the Job for a Task.
  json::object work;
  json::array routes;
  std::optional<json::object> autoscaling;
};

/// Where a built-in trait applies, and what it does.
struct TraitRule {
  bool sets_count = false;
  bool applies_to_tasks = true;
  bool needs_port = false;
  bool may_repeat = false;
  /// `settings` is the trait's spec without its `workloadRef`.
  void (*apply)(json::object settings, CoreSpecs& specs) = nullptr;
};

const TraitRule& rule_of_trait(const Kind& kind) {
  static const std::map<const Kind*, TraitRule> rules{
      {&ManualScalerTrait::info(),
       {.sets_count = true,
        .apply =
            [](json::object settings, CoreSpecs& specs) {
              specs.work[specs.is_task ? "parallelism" : "replicas"] = settings["replicaCount"];
            }}},
      {&AutoscalerTrait::info(),
       {.sets_count = true,
        .applies_to_tasks = false,
        .apply = [](json::object settings, CoreSpecs& specs) { specs.autoscaling = std::move(settings); }}},
      {&PriorityTrait::info(),
       {.apply = [](json::object settings, CoreSpecs& specs) { specs.work.insert(settings.begin(), settings.end()); }}},
      {&RolloutTrait::info(),
       {.applies_to_tasks = false,
        .apply = [](json::object settings, CoreSpecs& specs) { specs.work["rollout"] = std::move(settings); }}},
      {&RouteTrait::info(),
       {.needs_port = true,
        .may_repeat = true,
        .apply = [](json::object settings, CoreSpecs& specs) { specs.routes.emplace_back(std::move(settings)); }}},
  };
  return rules.at(&kind);
}

/// Turns a ContainerizedWorkload, its built-in traits and its scopes into Drover's own kinds.
class Compiler {
 public:
  Compiler(Transaction& transaction, const Containerized& workload)
      : transaction_(transaction), workload_(workload), given_(workload.spec), children_(transaction, workload) {}

  Result<Verdict> run(const std::vector<ObjectPtr>& traits, std::vector<Cause>& warnings) {
    NameMap<std::string> files;
    specs_.work["template"] = parse_json(encode(template_of(workload_, files))).value();
    if (given_.is_singleton() && !given_.is_task()) specs_.work.insert({{"replicas", 1}, {"atMost", 1}});
    if (given_.is_task()) specs_.work["rerun"] = true;
    TRY(take_scopes());
    for (const ObjectPtr& trait : traits) TRY(take(*trait));
    if (!files.empty()) TRY(put(ConfigMap::info(), "data", string_map(files), nullptr));
    TRY_LET(work, put(given_.is_task() ? Job::info() : Workload::info(), "spec", specs_.work, nullptr));
    if (specs_.autoscaling) {
      (*specs_.autoscaling)["workload"] = workload_.meta.name;
      TRY(put(Autoscaler::info(), "spec", *specs_.autoscaling, by_kind_[&AutoscalerTrait::info()]));
    }
    if (given_.serves() && (!is_enclosed_ || !specs_.routes.empty()))
      TRY(put(Service::info(), "spec", service_spec(), by_kind_[&RouteTrait::info()]));
    children_.prune();
    warnings = std::move(children_.warnings);
    return health_of(*work);
  }

  std::vector<Reference> made;

 private:
  static Failure blame(const Object& trait, std::string_view why) {
    return Failure(Error{Code::invalid,
                         fmt::format("{}: {}", trait.title(), why),
                         {{trait.title(), fmt::format("{}: {}", trait.title(), why)}}});
  }

  /// What is wrong with the object is the fault of `trait`, if there is one.
  Result<ObjectPtr> put(const Kind& kind, std::string_view field, json::object body, const Object* trait) {
    json::object document{{"apiVersion", kind.api_version()}, {"kind", kind.name}};
    slot_at(document, "metadata.name") = workload_.meta.name;
    document[field] = std::move(body);
    Result<ObjectPtr> object = children_.put(std::move(document));
    if (object) made.push_back(Reference::to(**object));
    if (object || object.error().code == Code::unavailable) return object;
    if (trait != nullptr) return blame(*trait, object.error().message);
    for (Cause& cause : object.error().causes) {
      constexpr std::string_view inner = "spec.template.containers";
      cause.field = cause.field.starts_with(inner) ? "spec.containers" + cause.field.substr(inner.size()) : "";
    }
    return object;
  }

  Result<> take_scopes() {
    TRY(check_scopes_exist(transaction_, workload_));
    const std::vector<ObjectPtr> scopes = scopes_of(transaction_, workload_);
    std::vector<std::pair<std::string, std::string>> labels = labels_asked_by(scopes);
    if (!given_.architecture.empty())
      labels.emplace_back("architecture",
                          engine_architecture(given_.architecture == "i386" ? "386" : given_.architecture));
    for (const auto& [key, value] : labels)
      append_at(specs_.work, "placement.constraints", json::string(rule_for(key, "==", {value})));
    for (const ObjectPtr& scope : scopes) {
      if (scope->as<NetworkScope>() == nullptr || given_.containers.empty()) continue;
      TRY(settle_scope(transaction_, *scope));
      json::object& first = array_at(object_at(specs_.work, "template"), "containers").front().as_object();
      object_in(first, "docker.HostConfig").emplace("NetworkMode", network_of(*scope));
      object_at(object_in(first, "docker.NetworkingConfig.EndpointsConfig"), network_of(*scope))["Aliases"] =
          string_list({workload_.meta.name});
      is_enclosed_ = true;
    }
    return {};
  }

  Result<> take(const Object& trait) {
    children_.note_source(trait);
    json::object whole = object_json(trait);
    json::object& settings = object_at(whole, "spec");
    settings.stable_erase("workloadRef");
    const TraitRule& rule = rule_of_trait(trait.kind());
    const auto [first, is_first] = by_kind_.emplace(rule.sets_count ? &AutoscalerTrait::info() : &trait.kind(), &trait);
    if (!is_first && !rule.may_repeat)
      return blame(trait, fmt::format("{} sets the same of {}", first->second->title(), workload_.title()));
    if (rule.sets_count && given_.is_singleton()) return blame(trait, "it does not apply to a Singleton");
    if (!rule.applies_to_tasks && given_.is_task()) return blame(trait, "it does not apply to a Task");
    if (rule.needs_port && !given_.serves()) return blame(trait, "it applies only to a Server that has a port");
    rule.apply(std::move(settings), specs_);
    return {};
  }

  json::object service_spec() const {
    json::object spec;
    slot_at(spec, "selector.app") = workload_.meta.name;
    for (const OamContainer& container : given_.containers) {
      for (const ContainerPort& port : container.ports)
        append_at(spec, "ports", json::object{{"port", port.number}, {"protocol", name_of(port.protocol)}});
    }
    if (!specs_.routes.empty()) spec["routes"] = specs_.routes;
    return spec;
  }

  Transaction& transaction_;
  const Containerized& workload_;
  const ContainerizedSpec& given_;
  Children children_;
  CoreSpecs specs_{given_.is_task()};
  /// The first trait of each kind. Both kinds that set the count are under the autoscaler's.
  std::map<const Kind*, const Object*> by_kind_;
  bool is_enclosed_ = false;
};

}  // namespace

Reference target_of(const Object& trait) {
  const auto read = [&](std::string_view key) {
    return trait.field(fmt::format("spec.workloadRef.{}", key)).value_or("");
  };
  return {read("apiVersion"), read("kind"), read("name")};
}

Result<> settle(Transaction& transaction, const Containerized& workload, std::vector<Cause>& warnings) {
  const std::vector<ObjectPtr> traits = traits_of(transaction, workload);
  const std::size_t start = transaction.mark();
  Compiler compiler(transaction, workload);
  const Result<Verdict> health = compiler.run(traits, warnings);
  if (!health) transaction.roll_back_to(start);
  write_verdict(transaction, workload, health ? *health : Verdict::of(health.error()),
                health ? json::object{{"resources", parse_json(encode(compiler.made)).value()}} : json::object());
  for (const ObjectPtr& trait : traits)
    write_verdict(transaction, *trait, health ? Verdict::ready() : Verdict::of(health.error()));
  return health ? Result<>() : Failure(health.error());
}

}  // namespace drover::oam
