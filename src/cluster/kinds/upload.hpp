#pragma once

#include "cluster/transaction.hpp"
#include "model/upload.hpp"

namespace drover {

/// The hashes of the parts that the cluster has yet to be sent, each once.
Strings missing_parts_of(const State& state, const Upload& upload);

/// A fault for each Upload of the Job's template that does not exist or is not whole.
void check_uploads_exist(const State& state, const Job& job, ValidationErrors& faults);
/// For a template that is not a Job's, which would keep no Upload from being freed.
void refuse_uploads(const Template& replica_template, ValidationErrors& faults);

/// Erases the Upload, with the parts that no other lists, unless a Job mounts it.
void free_if_unused(Transaction& transaction, std::string_view ns, std::string_view upload);

}  // namespace drover
