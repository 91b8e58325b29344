#pragma once

#include "model/oam/common.hpp"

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
  std::vector<json::object> inputs;
  std::vector<json::object> outputs;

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

  static void describe(Fields<WorkloadStanding>& fields);
};

struct ApplicationStatus {
  Readiness readiness;
  std::vector<WorkloadStanding> workloads;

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
using Component = Specified<ComponentSpec>;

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

inline constexpr const char* no_revisions = "component revisions are not supported yet";
inline constexpr const char* no_data_passing = "data inputs and outputs are not supported yet";

}  // namespace drover::oam
