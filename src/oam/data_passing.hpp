#pragma once

#include <optional>

#include "oam/blueprint.hpp"

namespace drover::oam {

/// Refuses an output's name that is there twice, an input that names no output, and inputs that wait for each other.
Result<> check_data_flow(const Blueprint& blueprint);

/// Passes the values of an application's outputs to its inputs. A value is read from the object as it is in the
/// cluster.
class DataPassing {
 public:
  DataPassing(const Transaction& transaction, const Application& application, const Blueprint& blueprint);

  /// The document with the values of its inputs. Nothing if some input has none yet, which is added to `unsatisfied`.
  Result<std::optional<json::object>> fill(const Planned& planned);

  std::vector<UnsatisfiedInput> unsatisfied;

 private:
  /// An error says what the output waits for.
  Result<json::value> value_of(const Planned& producer, const DataOutput& output) const;

  const Transaction& transaction_;
  const Application& application_;
  NameMap<std::pair<const Planned*, const DataOutput*>> outputs_;
};

}  // namespace drover::oam
