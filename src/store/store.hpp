#pragma once

#include <optional>
#include <vector>

#include "base/result.hpp"
#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

/// The format that this release writes. It refuses a newer one.
inline constexpr std::int64_t store_format = 2;

inline Failure newer_format(std::string_view place, std::int64_t format) {
  return fail(Code::failed, "{} has store format {}, and this release reads up to {}; run a newer Drover", place,
              format, store_format);
}

struct Record {
  std::string key;
  std::string value;
};

struct Snapshot {
  /// The revision of the last commit, or 0.
  std::int64_t revision = 0;
  std::vector<Record> records;
  /// False if the snapshot has only what has changed since the last load.
  bool is_whole = true;
  Strings erased;
};

struct Write {
  std::string key;
  /// The new value, or nothing to delete the key.
  std::optional<std::string> value;
};

/// Keys and values that outlive the process. It takes one load or commit at a time.
/// A `failed` error means that the store is damaged or not ours. Others may pass.
class Store {
 public:
  virtual ~Store() = default;

  virtual Task<Result<Snapshot>> load() = 0;

  /// What others have written since the last load, if the store can tell, and otherwise everything.
  virtual Task<Result<Snapshot>> load_changes() { return load(); }

  /// Makes all of the writes durable, in order, or none. After an error only `load` can tell which.
  virtual Task<Result<>> commit(std::int64_t revision, std::vector<Write> writes) = 0;

  /// Succeeds only if no other writer had taken over when it was called.
  virtual Task<Result<>> confirm() { co_return {}; }
};

}  // namespace drover
