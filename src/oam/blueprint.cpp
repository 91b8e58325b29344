#include "oam/blueprint.hpp"

#include <functional>

#include "base/json_path.hpp"
#include "formats/conversion.hpp"
#include "model/definition.hpp"
#include "model/oam/containerized.hpp"
#include "model/oam/scopes.hpp"
#include "model/oam/traits.hpp"
#include "oam/data_passing.hpp"

namespace drover::oam {
namespace {

/// On a trait's CustomResourceDefinition, in place of a TraitDefinition: `appliesToWorkloads`, with commas.
constexpr const char* applies_to_annotation = "oam.dev/applies-to";

Failure refuse(std::string_view field, std::string_view why) {
  return invalid_field(Application::info().name, field, why);
}

class Drafter {
 public:
  Drafter(const Transaction& transaction, const Application& application)
      : transaction_(transaction), state_(transaction.state()), application_(application) {}

  Result<Blueprint> draw() {
    for (std::size_t i = 0; const ComponentUse& use : application_.spec.components) {
      const std::string field = fmt::format("spec.components[{}]", i++);
      const std::optional<ComponentSource> source = source_of(use);
      if (!source) continue;
      PlannedComponent planned{.component = source->name, .revision = source->revision, .source = source->object};
      TRY_LET(workload, source->spec != nullptr ? from_component(*source, use, field) : from_inline(use, field));
      planned.workload = std::move(workload);
      planned.workload.data = use.data;
      planned.keeps_revisions = source->spec != nullptr &&
                                std::ranges::any_of(use.traits, std::bind_front(&Drafter::asks_for_revisions, this));
      TRY(settle_workload(planned, use));
      if (std::ranges::any_of(result_.components, [&](const PlannedComponent& other) {
            return other.workload.name() == planned.workload.name();
          }))
        return refuse(field, fmt::format("another is called {} too; give each a name", quote(planned.workload.name())));
      TRY(add_scopes(planned, use, field));
      for (std::size_t j = 0; j < use.traits.size(); ++j)
        TRY(add_trait(planned, use.traits[j], fmt::format("{}.traits[{}]", field, j)));
      result_.components.push_back(std::move(planned));
    }
    if (result_.missing.empty()) TRY(check_data_flow(result_));
    return std::move(result_);
  }

 private:
  /// What a workload is made from. All is empty for one that stands in the application itself.
  struct ComponentSource {
    const Object* object = nullptr;
    const ComponentSpec* spec = nullptr;
    std::string name;
    std::string revision;
  };

  /// Nothing if it is missing, which is then noted.
  std::optional<ComponentSource> source_of(const ComponentUse& use) {
    if (use.component.empty() && use.revision.empty()) return ComponentSource();
    if (const auto* revision = state_.get<ComponentRevision>(application_.meta.ns, use.revision))
      return ComponentSource{revision, &revision->spec, revision->component, use.revision};
    if (const auto* component = state_.get<Component>(application_.meta.ns, use.component))
      return ComponentSource{component, &component->spec, use.component,
                             component->status.latest.value_or(RevisionReference()).name};
    result_.missing.push_back(use.revision.empty() ? "component/" + use.component
                                                   : "componentrevision/" + use.revision);
    return std::nullopt;
  }

  /// An item of `traits`, with its kind.
  Result<Planned> read_trait(json::object given, const std::string& field) const {
    json::object flow;
    for (const char* key : {"dataInputs", "dataOutputs"}) {
      if (given.contains(key)) flow[key] = given[key];
      given.stable_erase(key);
    }
    const bool is_wrapped = given.size() == 1 && given.contains("trait");
    Planned trait{nullptr, is_wrapped ? Peek(given)["trait"].members() : given, is_wrapped ? field + ".trait" : field};
    ValidationErrors faults(Application::info().name, Source::user);
    const ValidationErrors::Inside inside(faults, field);
    type_of<DataFlow>().read(flow, &trait.data, faults);
    TRY(faults.result());
    if (const json::value properties = Peek(trait.document)["properties"].members();
        !trait.document.contains("spec") && trait.document.stable_erase("properties") > 0)
      trait.document["spec"] = properties;
    TRY(find_kind<TraitDefinition>(trait, trait.document.contains("type") ? "type" : "name"));
    return trait;
  }

  bool asks_for_revisions(const json::object& given) const {
    const Result<Planned> trait = read_trait(given, "");
    const auto* definition = trait ? definition_about<TraitDefinition>(state_, *trait->kind) : nullptr;
    return definition != nullptr && definition->spec.has_revisions;
  }

  /// `shorthand` is the key that may name a Definition, in place of `apiVersion` and `kind`.
  template <class OamDefinition>
  Result<> find_kind(Planned& planned, std::string_view shorthand) const {
    json::object& document = planned.document;
    if (const std::string name = Peek(document)[shorthand].text(); !name.empty() && !document.contains("kind")) {
      const auto* definition = state_.get<OamDefinition>("", name);
      const DefinitionReference target =
          definition == nullptr ? DefinitionReference{name} : definition->spec.defines.target;
      const Kind* kind = transaction_.kinds().called(target.name).value_or(nullptr);
      if (kind == nullptr)
        return planned.blame(
            invalid_field("", shorthand,
                          definition == nullptr
                              ? fmt::format("there is no {} {}", OamDefinition::info().name, quote(name))
                              : fmt::format("there is no CustomResourceDefinition {}", quote(target.name)))
                .value());
      document.stable_erase(shorthand);
      document["apiVersion"] = target.version.empty() ? kind->api_version() : qualified(kind->group, target.version);
      document["kind"] = kind->name;
    }
    const Result<const Kind*> kind = transaction_.kinds().of_document(document);
    if (!kind) return planned.blame(kind.error());
    planned.kind = *kind;
    // Before a name and labels are put into it.
    const json::value metadata =
        document.contains("metadata") && !document["metadata"].is_null() ? document["metadata"] : json::object();
    Metadata checked;
    ValidationErrors faults("", Source::ourselves);
    const ValidationErrors::Inside inside(faults, "metadata");
    type_of<Metadata>().read(metadata, &checked, faults);
    if (const Result<> good = faults.result(); !good) return planned.blame(good.error());
    return {};
  }

  Result<Planned> from_inline(const ComponentUse& use, const std::string& field) const {
    const bool is_wrapped = use.inline_workload.size() == 1 && use.inline_workload.contains("instance");
    Planned planned{nullptr, is_wrapped ? Peek(use.inline_workload)["instance"].members() : use.inline_workload,
                    field + (is_wrapped ? ".component.instance" : ".component")};
    TRY(find_kind<WorkloadDefinition>(planned, "type"));
    return planned;
  }

  Result<Planned> from_component(const ComponentSource& source, const ComponentUse& use,
                                 const std::string& field) const {
    const Object& component = *source.object;
    Planned planned{nullptr, source.spec->workload, field + (use.revision.empty() ? ".componentName" : ".revisionName"),
                    false};
    TRY(find_kind<WorkloadDefinition>(planned, "type"));
    const json::object schema = planned.kind->schema();
    json::value whole = std::move(planned.document);
    const std::vector<Parameter>& parameters = source.spec->parameters;
    std::set<std::string> given;
    for (const json::object& setting : use.parameters) {
      const std::string place = fmt::format("{}.parameterValues[{}]", field, given.size());
      const std::string name = Peek(setting)["name"].text();
      const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
      if (parameter == parameters.end())
        return refuse(place, fmt::format("{} has no parameter {}", component.title(), quote(name)));
      if (setting.size() != 2 || !setting.contains("value") || !given.insert(name).second)
        return refuse(place, "give each parameter once, with just a name and a value");
      for (const std::string& text : parameter->paths) {
        TRY_LET(path, JsonPath::parse(text));
        const Result<json::value*> slot = path.make(whole);
        if (!slot)
          return refuse(place, fmt::format("the path {} of {}: {}", text, component.title(), slot.error().message));
        **slot = fitted(setting.at("value"), path.schema_in(Peek(schema)));
      }
    }
    for (const Parameter& parameter : parameters) {
      if (parameter.is_required && !given.contains(parameter.name))
        return refuse(field + ".parameterValues",
                      fmt::format("{} needs the parameter {}", component.title(), quote(parameter.name)));
    }
    planned.document = std::move(whole.get_object());
    if (transaction_.kinds().of_document(planned.document) != planned.kind)
      return refuse(field + ".parameterValues", "a parameter cannot change the kind");
    return planned;
  }

  void label(Planned& planned, std::string_view part) const {
    json::object& labels = object_in(planned.document, "metadata.labels");
    if (!check_label_value(application_.meta.name)) labels["app.oam.dev/name"] = application_.meta.name;
    labels["app.oam.dev/resourceType"] = part;
  }

  Result<> settle_workload(PlannedComponent& component, const ComponentUse& use) const {
    Planned& planned = component.workload;
    const Kind& kind = *planned.kind;
    if (!kind.namespaced || (!kind.definition && kind.oam_part != "workload"))
      return planned.blame(
          invalid_field(kind.name, "kind",
                        "a component is a ContainerizedWorkload, a claim, or of a custom kind that has a namespace")
              .value());
    // Not by its place in the list, or removing one would rename the next.
    const std::vector<Peek> containers = Peek(planned.document)["spec"]["containers"].items();
    const std::string usual =
        !component.component.empty()
            ? component.component
            : tidy_name(fmt::format("{}-{}", application_.meta.name,
                                    containers.empty() ? kind.name : containers.front()["name"].text()));
    if (!use.instance_name.empty() || planned.name().empty())
      slot_at(planned.document, "metadata.name") = use.instance_name.empty() ? usual : use.instance_name;
    if (component.keeps_revisions && !component.revision.empty()) {
      slot_at(planned.document, "metadata.name") =
          planned.name() + component.revision.substr(component.revision.rfind('-'));
      object_in(planned.document, "metadata.annotations")[revision_annotation] = component.revision;
    }
    label(planned, "WORKLOAD");
    return {};
  }

  Result<> add_scope(PlannedComponent& planned, const Reference& given, const std::string& field) {
    const Result<const Kind*> kind =
        transaction_.kinds().of_document({{"apiVersion", given.api_version}, {"kind", given.kind}});
    if (!kind) return refuse(field, kind.error().message);
    if (!(*kind)->namespaced || (!(*kind)->definition && (*kind)->oam_part != "scope"))
      return refuse(field, fmt::format("a {} is no scope", given.kind));
    const Reference scope{(*kind)->api_version(), given.kind, given.name};
    const auto* definition = definition_about<ScopeDefinition>(state_, **kind);
    for (const ScopeUse& other : planned.scopes) {
      if (same(other.scope, scope)) return {};
      if (other.scope.kind == scope.kind && definition != nullptr && !definition->spec.allows_overlap)
        return refuse(field, fmt::format("a component can be in only one {}", scope.kind));
    }
    if (!follow(transaction_, application_.meta.ns, scope) && std::ranges::count(result_.missing, scope.title()) == 0)
      result_.missing.push_back(scope.title());
    planned.scopes.push_back({scope});
    return {};
  }

  Result<> add_scopes(PlannedComponent& planned, const ComponentUse& use, const std::string& field) {
    for (const auto& [uses, start] :
         {std::pair(&application_.spec.scopes, std::string("spec")), std::pair(&use.scopes, field)}) {
      for (std::size_t i = 0; i < uses->size(); ++i)
        TRY(add_scope(planned, uses->at(i).scope, fmt::format("{}.scopes[{}].scopeRef", start, i)));
    }
    if (!planned.scopes.empty())
      object_in(planned.workload.document, "metadata.annotations")[scopes_annotation] = encode(planned.scopes);
    return {};
  }

  bool is_meant_by(const Kind& kind, std::string_view pattern) const {
    const auto* named = state_.get<WorkloadDefinition>("", pattern);
    return pattern == "*" || pattern == "*." + kind.group || pattern == kind.name ||
           pattern == definition_name_of(kind) ||
           (pattern.starts_with(kind.group + "/") && pattern.ends_with("." + kind.name)) ||
           (named != nullptr && named->spec.defines.target.name == definition_name_of(kind));
  }

  Result<> check_applies(const Planned& trait, const Kind& workload, const TraitDefinition* definition) const {
    const Kind& kind = *trait.kind;
    const auto refuse_kind = [&](std::string_view why) {
      return trait.blame(invalid_field(kind.name, "kind", why).value());
    };
    if (!kind.namespaced || (!kind.definition && !is_built_in_trait(kind)))
      return refuse_kind("it is no trait; kubectl get crds -l oam.dev/part-of=trait lists those");
    Strings patterns = definition == nullptr ? Strings() : definition->spec.applies_to;
    if (const std::string* listed =
            kind.definition ? lookup(kind.definition->meta.annotations, applies_to_annotation) : nullptr) {
      for (const std::string_view one : split(*listed, ',')) patterns.emplace_back(trim(one));
    }
    if (is_built_in_trait(kind)) patterns = {Containerized::info().name};
    if (patterns.empty() ||
        std::ranges::any_of(patterns, [&](const std::string& one) { return is_meant_by(workload, one); }))
      return {};
    return refuse_kind(fmt::format("it applies to {}, and not to a {}", join(patterns, ", "), workload.name));
  }

  Result<> add_trait(PlannedComponent& planned, const json::object& given, const std::string& field) const {
    TRY_LET(trait, read_trait(given, field));
    const auto* definition = definition_about<TraitDefinition>(state_, *trait.kind);
    TRY(check_applies(trait, *planned.workload.kind, definition));
    const std::string kind = lowercase(trait.kind->name);
    const auto earlier = std::ranges::count(planned.traits, trait.kind, &Planned::kind);
    if (trait.name().empty())
      slot_at(trait.document, "metadata.name") =
          fmt::format("{}-{}{}", planned.lasting_name(),
                      kind.ends_with("trait") && kind.size() > 5 ? kind.substr(0, kind.size() - 5) : kind,
                      earlier == 0 ? "" : fmt::format("-{}", earlier + 1));
    label(trait, "TRAIT");
    const json::object schema = trait.kind->schema();
    const Peek spec = Peek(schema)["properties"]["spec"];
    const bool has_usual_place =
        spec["properties"]["workloadRef"].exists() ||
        (spec.exists() ? spec : Peek(schema))["x-kubernetes-preserve-unknown-fields"].is_true();
    if (const std::string own = Peek(trait.document)["spec"]["workloadRef"]["name"].text();
        !own.empty() && own != planned.workload.name())
      return refuse(trait.field + ".spec.workloadRef", "it names another workload than its component's; leave it out");
    const std::string path =
        definition != nullptr && !definition->spec.workload_path.empty() && !is_built_in_trait(*trait.kind)
            ? definition->spec.workload_path
        : has_usual_place ? "spec.workloadRef"
                          : "";
    json::value whole = std::move(trait.document);
    if (json::value* slot =
            JsonPath::parse(path).and_then([&](const JsonPath& place) { return place.make(whole); }).value_or(nullptr))
      *slot = reference_json(planned.workload.reference());
    trait.document = std::move(whole.get_object());
    planned.traits.push_back(std::move(trait));
    return {};
  }

  const Transaction& transaction_;
  const State& state_;
  const Application& application_;
  Blueprint result_;
};

}  // namespace

json::value fitted(const json::value& value, Peek schema) {
  const std::string type = schema["type"].text();
  if (type == "string" && (value.is_number() || value.is_bool())) return json::string(to_json(value));
  const std::optional<std::int64_t> number =
      value.is_string() && type == "integer" ? parse_integer(Peek(value).text()) : std::nullopt;
  return number ? json::value(*number) : value;
}

Failure Planned::blame(Error error) const {
  if (error.code == Code::unavailable) return Failure(std::move(error));
  if (error.causes.empty()) error.causes.push_back({"", error.message});
  for (Cause& cause : error.causes) {
    // A message starts with the kind and the field that it is about, unless that is unknown.
    const std::size_t start = cause.message.find(cause.field + ": ");
    const bool is_plain =
        is_embedded && !cause.field.empty() && start != std::string::npos && !cut(cause.message.substr(0, start), ' ');
    const std::string words = is_plain ? cause.message.substr(start + cause.field.size() + 2) : cause.message;
    cause.field = is_embedded && !cause.field.empty() ? fmt::format("{}.{}", field, cause.field) : field;
    cause.message = fmt::format("{}.{}: {}", Application::info().name, printable(cause.field), words);
  }
  return Failure(Error{Code::invalid, error.causes.front().message, error.causes});
}

Result<Blueprint> draw_up(const Transaction& transaction, const Application& application) {
  return Drafter(transaction, application).draw();
}

}  // namespace drover::oam
