#include "model/batch.hpp"

#include <algorithm>

namespace drover {

Template BatchSpec::applied_to(Template replica_template) const {
  for (const auto& [key, value] : labels) replica_template.labels[key] = value;
  for (auto* containers : {&replica_template.init_containers, &replica_template.containers}) {
    for (Container& container : *containers) {
      for (const auto& [name, value] : env) container.set_variable(name, value);
    }
  }
  return replica_template;
}

void BatchSpec::describe(Fields<BatchSpec>& fields) {
  fields.add("workload", &BatchSpec::workload, "Whose replicas they are.").required();
  fields.add("replicas", &BatchSpec::replicas, "How many, beyond the workload's own `replicas`.").always();
  fields.add("labels", &BatchSpec::labels, "Laid over the template's.");
  fields.add("env", &BatchSpec::env, "Laid over each container's.");
  fields.add("terms", &BatchSpec::terms, "How they differ from the workload's other replicas.");
}

void BatchStatus::describe(Fields<BatchStatus>& fields) {
  fields.add("revision", &BatchStatus::revision,
             "The Revision of the workload's present template with these labels and variables.");
  fields.add("stable", &BatchStatus::stable, "The same for the Revision that a rollout is on its way from.");
  fields.add("terms", &BatchStatus::terms, "The workload's, as amended.");
  fields.add("clocks", &BatchStatus::clocks, "The time slices that are running.");
}

const Kind& Batch::info() {
  static const Kind kind{
      "drover.dev",
      "v1",
      "Batch",
      "batches",
      {},
      true,
      "Extra replicas of a workload, made by `drover scale` with `-e` or `-l`. Deleting it scales them down.",
      make};
  return kind;
}

void Batch::describe(Fields<Batch>& fields) {
  fields.add("spec", &Batch::spec, "Written by Drover.").always();
  fields.add("status", &Batch::status, "Written by Drover.").always();
}

}  // namespace drover
