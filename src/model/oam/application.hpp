#pragma once

#include "model/oam/common.hpp"
#include "model/oam/data_flow.hpp"

namespace drover::oam {

struct ScopeUse {
  Reference scope;

  static void describe(Fields<ScopeUse>& fields);
};

struct ComponentUse {
  json::object inline_workload;
  std::string component;
  std::string instance_name;
  std::vector<json::object> parameters;
  std::vector<json::object> traits;
  std::vector<ScopeUse> scopes;
  std::string revision;
  DataFlow data;

  static void describe(Fields<ComponentUse>& fields);
};

struct ApplicationSpec {
  std::vector<ComponentUse> components;
  std::vector<ScopeUse> scopes;

  static Kind kind(Maker make);
  static void describe(Fields<ApplicationSpec>& fields);
};

struct TraitStanding {
  Reference trait;
  bool is_ready = false;
  std::string message;

  static void describe(Fields<TraitStanding>& fields);
};

struct WorkloadStanding {
  std::string component;
  Reference workload;
  bool is_ready = false;
  std::string message;
  std::vector<TraitStanding> traits;
  std::vector<ScopeUse> scopes;
  std::string revision;

  static void describe(Fields<WorkloadStanding>& fields);
};

/// The workload of an earlier revision of a Component, which runs on.
struct EarlierWorkload {
  std::string revision;
  Reference workload;

  static void describe(Fields<EarlierWorkload>& fields);
};

struct ApplicationStatus {
  Readiness readiness;
  std::vector<WorkloadStanding> workloads;
  std::vector<EarlierWorkload> history;
  DataStatus dependency;

  static void describe(Fields<ApplicationStatus>& fields);
};

using Application = Specified<ApplicationSpec, ApplicationStatus>;

struct Parameter {
  std::string name;
  Strings paths;
  bool is_required = false;
  std::string description;

  static void describe(Fields<Parameter>& fields);
};

struct ComponentSpec {
  json::object workload;
  std::vector<Parameter> parameters;

  static Kind kind(Maker make);
  static void describe(Fields<ComponentSpec>& fields);
};
struct RevisionReference {
  std::string name;
  std::int64_t number = 0;

  static void describe(Fields<RevisionReference>& fields);
};

struct ComponentStatus {
  Readiness readiness;
  std::optional<RevisionReference> latest;

  static void describe(Fields<ComponentStatus>& fields);
};

using Component = Specified<ComponentSpec, ComponentStatus>;

/// A Component's spec as it once was. It is called `COMPONENT-vNUMBER`.
struct ComponentRevision : Resource<ComponentRevision> {
  std::string component;
  std::int64_t number = 0;
  ComponentSpec spec;

  static const Kind& info();
  static void describe(Fields<ComponentRevision>& fields);
};

struct DefinitionReference {
  std::string name;
  std::string version;

  static void describe(Fields<DefinitionReference>& fields);
};

/// What the three Definition kinds share.
struct Defining {
  DefinitionReference target;
  json::object extension;

  static void describe(Fields<Defining>& fields);
};

struct WorkloadDefinitionSpec {
  Defining defines;
  std::vector<json::object> child_kinds;
  std::string pod_spec_path;
  std::string revision_label;

  static Kind kind(Maker make);
  static void describe(Fields<WorkloadDefinitionSpec>& fields);
};
using WorkloadDefinition = Specified<WorkloadDefinitionSpec>;

struct TraitDefinitionSpec {
  Defining defines;
  Strings applies_to;
  std::string workload_path;
  bool has_revisions = false;

  static Kind kind(Maker make);
  static void describe(Fields<TraitDefinitionSpec>& fields);
};
using TraitDefinition = Specified<TraitDefinitionSpec>;

struct ScopeDefinitionSpec {
  Defining defines;
  std::string workloads_path;
  bool allows_overlap = false;

  static Kind kind(Maker make);
  static void describe(Fields<ScopeDefinitionSpec>& fields);
};
using ScopeDefinition = Specified<ScopeDefinitionSpec>;

}  // namespace drover::oam
