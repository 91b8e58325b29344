#pragma once

#include "model/network.hpp"
#include "model/quota.hpp"
#include "model/template.hpp"
#include "model/volume.hpp"

namespace drover {

/// What a namespace has of its own on the engines.
struct NamespaceHoldings {
  std::string ns;
  /// The engine's names of its Networks.
  Strings networks;
};

/// Each overload adds an error for everything that reaches beyond an ordinary container and is not allowed. Of
/// `docker:`, only what is known to be harmless passes, so a field of a newer engine does not.
void check_privileges(const Template& replica_template, const Allowance& allowed, ValidationErrors& faults,
                      const NamespaceHoldings& own = {});
void check_privileges(const NetworkSpec& network, const Allowance& allowed, ValidationErrors& faults);
void check_privileges(const VolumeSpec& volume, const Allowance& allowed, ValidationErrors& faults);

/// Adds a fault for each container that would have more processes than are allowed, or logs that could fill a disk.
void check_container_limits(const Template& replica_template, const Allowance& allowed, ValidationErrors& faults);

}  // namespace drover
