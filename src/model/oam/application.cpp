#include "model/oam/application.hpp"

#include "base/json_path.hpp"

namespace drover::oam {
namespace {

Kind definition_kind(std::string name, std::string description, Maker make) {
  Kind kind = core_kind(std::move(name), "", std::move(description), make);
  kind.namespaced = false;
  return kind;
}

void check_use(const ComponentUse& use, ValidationErrors& faults) {
  require_one({!use.inline_workload.empty(), !use.component.empty(), !use.revision.empty()},
              "component, componentName and revisionName", faults);
  if (!use.inline_workload.empty() && !use.parameters.empty())
    faults.add("parameterValues", "only a Component has parameters");
}

}  // namespace

void ScopeUse::describe(Fields<ScopeUse>& fields) {
  fields.add("scopeRef", &ScopeUse::scope, "A scope of the namespace.").required();
}

void ComponentUse::describe(Fields<ComponentUse>& fields) {
  fields.add("component", &ComponentUse::inline_workload, "The workload's document, alone or under `instance`.");
  fields.add("componentName", &ComponentUse::component, "In place of that, a Component.").check(check_name);
  fields
      .add("instanceName", &ComponentUse::instance_name,
           "The workload's name, if not that of its document or its Component.")
      .check(check_name);
  fields.add("parameterValues", &ComponentUse::parameters, "Each with a `name` and a `value`.");
  fields.add("traits", &ComponentUse::traits,
             "Each a document, alone or under `trait`, or there a `name` and `properties`.");
  fields.add("scopes", &ComponentUse::scopes, "Those that it is in, beside the application's.");
  fields
      .add("revisionName", &ComponentUse::revision,
           "In place of `componentName`, one revision of a Component, such as `web-v2`.")
      .check(check_name);
  fields.embed(&ComponentUse::data);
  fields.rule(check_use);
}

Kind ApplicationSpec::kind(Maker make) {
  Kind kind = core_kind("ApplicationConfiguration", "",
                        "A template for workloads and their traits. Deleting it deletes those.", make);
  kind.short_names = {"appconfig", "appconfigs"};
  return kind;
}

void ApplicationSpec::describe(Fields<ApplicationSpec>& fields) {
  fields.add("components", &ApplicationSpec::components, "Each makes one workload.").required();
  fields.add("scopes", &ApplicationSpec::scopes, "Those that all its components are in.");
}

void TraitStanding::describe(Fields<TraitStanding>& fields) {
  fields.add("traitRef", &TraitStanding::trait, "It may not have been made yet.");
  fields.add("ready", &TraitStanding::is_ready, "Whether it is.").always();
  fields.add("message", &TraitStanding::message, "Why not.");
}

void WorkloadStanding::describe(Fields<WorkloadStanding>& fields) {
  fields.add("componentName", &WorkloadStanding::component, "Its Component, if it has one.");
  fields.add("componentRevisionName", &WorkloadStanding::revision, "The revision of that.");
  fields.add("workloadRef", &WorkloadStanding::workload, "What was made.");
  fields.add("ready", &WorkloadStanding::is_ready, "Whether that is healthy.").always();
  fields.add("message", &WorkloadStanding::message, "Why not.");
  fields.add("traits", &WorkloadStanding::traits, "In their order.");
  fields.add("scopes", &WorkloadStanding::scopes, "Those that it is in.");
}

void EarlierWorkload::describe(Fields<EarlierWorkload>& fields) {
  fields.add("revision", &EarlierWorkload::revision, "The revision's name.");
  fields.add("workloadRef", &EarlierWorkload::workload, "What was made from it.");
}

void ApplicationStatus::describe(Fields<ApplicationStatus>& fields) {
  fields.embed(&ApplicationStatus::readiness);
  fields.add("workloads", &ApplicationStatus::workloads, "One for each component.");
  fields.add("historyWorkloads", &ApplicationStatus::history, "Those of earlier revisions that a trait keeps.");
  fields.add("dependency", &ApplicationStatus::dependency, "What `dataInputs` wait for.");
}

void Parameter::describe(Fields<Parameter>& fields) {
  fields.add("name", &Parameter::name, "For `parameterValues`.").required();
  fields
      .add("fieldPaths", &Parameter::paths, "Where its value goes in the workload, such as `spec.containers[0].image`.")
      .required()
      .check([](const Strings& paths, ValidationErrors& faults) {
        for (const std::string& path : paths) {
          if (const FieldError objection = check_field_path(path)) faults.add(*objection);
        }
      });
  fields.add("required", &Parameter::is_required, "An application must give it.");
  fields.add("description", &Parameter::description, "For people.");
}

Kind ComponentSpec::kind(Maker make) {
  return core_kind("Component", "", "A workload's document with parameters, for applications to use.", make);
}

void ComponentSpec::describe(Fields<ComponentSpec>& fields) {
  fields
      .add("workload", &ComponentSpec::workload, "A document, or a WorkloadDefinition's name as `type`, and a `spec`.")
      .required();
  fields.add("parameters", &ComponentSpec::parameters, "What an application may set.");
}

void RevisionReference::describe(Fields<RevisionReference>& fields) {
  fields.add("name", &RevisionReference::name, "For an application's `revisionName`.");
  fields.add("revision", &RevisionReference::number, "It counts from 1.");
}

void ComponentStatus::describe(Fields<ComponentStatus>& fields) {
  fields.embed(&ComponentStatus::readiness);
  fields.add("latestRevision", &ComponentStatus::latest, "The ComponentRevision with its present spec.");
}

const Kind& ComponentRevision::info() {
  static const Kind kind =
      core_kind("ComponentRevision", "", "A Component as it once was. Ten that no application uses are kept.", make);
  return kind;
}

void ComponentRevision::describe(Fields<ComponentRevision>& fields) {
  fields.add("componentName", &ComponentRevision::component, "Its Component.").always();
  fields.add("revision", &ComponentRevision::number, "It counts from 1.").always();
  fields.add("spec", &ComponentRevision::spec, "As in the Component.").always();
}

void DefinitionReference::describe(Fields<DefinitionReference>& fields) {
  fields.add("name", &DefinitionReference::name, "That of a CustomResourceDefinition.").required();
  fields.add("version", &DefinitionReference::version, "Default: the stored one.");
}

void Defining::describe(Fields<Defining>& fields) {
  fields.add("definitionRef", &Defining::target, "The kind that it is about.").required();
  fields.add("extension", &Defining::extension, "For other tools.");
}

Kind WorkloadDefinitionSpec::kind(Maker make) {
  return definition_kind("WorkloadDefinition", "Gives a kind of workload a name for `type`.", make);
}

void WorkloadDefinitionSpec::describe(Fields<WorkloadDefinitionSpec>& fields) {
  fields.embed(&WorkloadDefinitionSpec::defines);
  fields.add("childResourceKinds", &WorkloadDefinitionSpec::child_kinds, "For the controllers of traits.");
  fields.add("podSpecPath", &WorkloadDefinitionSpec::pod_spec_path, "For the controllers of traits.");
  fields.add("revisionLabel", &WorkloadDefinitionSpec::revision_label, "For the controllers of traits.");
}

Kind TraitDefinitionSpec::kind(Maker make) {
  return definition_kind("TraitDefinition", "Gives a kind of trait a name, and says what it applies to.", make);
}

void TraitDefinitionSpec::describe(Fields<TraitDefinitionSpec>& fields) {
  fields.embed(&TraitDefinitionSpec::defines);
  fields.add("appliesToWorkloads", &TraitDefinitionSpec::applies_to,
             "Each as `PLURAL.GROUP`, `*.GROUP`, `GROUP/VERSION.Kind` or a WorkloadDefinition's name. Default: all.");
  fields
      .add("workloadRefPath", &TraitDefinitionSpec::workload_path,
           "Where a trait is told its workload. Default: `spec.workloadRef`, if its schema has that.")
      .check(check_field_path);
  fields.add("revisionEnabled", &TraitDefinitionSpec::has_revisions,
             "With such a trait, each revision of a Component is a workload of its own, and earlier ones run on.");
}

Kind ScopeDefinitionSpec::kind(Maker make) {
  return definition_kind("ScopeDefinition", "Says where a kind of scope lists its workloads.", make);
}

void ScopeDefinitionSpec::describe(Fields<ScopeDefinitionSpec>& fields) {
  fields.embed(&ScopeDefinitionSpec::defines);
  fields
      .add("workloadRefsPath", &ScopeDefinitionSpec::workloads_path,
           "Default: `spec.workloadRefs`, if its schema has that.")
      .check(check_field_path);
  fields
      .add("allowComponentOverlap", &ScopeDefinitionSpec::allows_overlap,
           "A component may be in several scopes of this kind.")
      .always();
}

}  // namespace drover::oam
