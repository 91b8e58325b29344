#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/task.hpp"

namespace drover {

struct Record {
  std::string key;
  std::string value;
};

struct Snapshot {
  /// The one given with the last commit, or 0.
  std::int64_t revision = 0;
  std::vector<Record> records;
};

struct Write {
  std::string key;
  /// Nothing, to delete the key.
  std::optional<std::string> value;
};

/// Keys and values that outlive the process. It takes one call at a time.
class Store {
 public:
  virtual ~Store() = default;

  virtual Task<Result<Snapshot>> load() = 0;
  /// Makes all of the writes durable, in order, or none. After an error only `load` can tell which.
  virtual Task<Result<>> commit(std::int64_t revision, std::vector<Write> writes) = 0;
};

}  // namespace drover
