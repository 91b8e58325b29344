#pragma once

#include <span>

#include "cluster/transaction.hpp"
#include "controllers/workloads/summary.hpp"

namespace drover {

/// For plans that have been carried out in the transaction: adds the seizures that would follow, as each victim seeks
/// room in its turn. The transaction is left as it was.
void add_later_seizures(Transaction& transaction, std::span<Summary> plans);

/// Carries out the workload's plan, and gives it with every victim and with its digest. Do not commit that.
Summary foresee(Transaction& transaction, const std::string& ns, const std::string& name);

/// Fails unless the workload, as it is in the transaction, would now do just what the plan with this digest showed.
/// The transaction is left as it was.
Result<> check_plan_holds(Transaction& transaction, const Workload& workload, std::string_view digest);

}  // namespace drover
