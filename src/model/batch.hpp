#pragma once

#include "model/workload.hpp"

namespace drover {

struct BatchSpec {
  std::string workload;
  std::int64_t replicas = 0;
  Labels labels;
  NameMap<std::string> env;
  Amendments terms;

  /// The template with this batch's labels, and with its variables in every container.
  Template applied_to(Template replica_template) const;
  static void describe(Fields<BatchSpec>& fields);
};

struct BatchStatus {
  std::string revision;
  std::string stable;
  SchedulingTerms terms;
  std::vector<SliceDeadline> clocks;

  static void describe(Fields<BatchStatus>& fields);
};

struct Batch : Resource<Batch> {
  BatchSpec spec;
  BatchStatus status;

  static const Kind& info();
  static void describe(Fields<Batch>& fields);
};

/// A replica's `spec.share` is this and a Batch's name, as the command line writes it.
inline constexpr std::string_view batch_prefix = "batch/";

}  // namespace drover
