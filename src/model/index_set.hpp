#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/type.hpp"

namespace drover {

/// The most indexes that one array, or one list of them that a user writes, may have.
inline constexpr std::int64_t most_array_indexes = 10'000;
/// Slurm allows no higher one either.
inline constexpr std::int64_t highest_array_index = 4'000'000;
/// Each index that is under way has a replica, and may have a line in its Job's status.
inline constexpr std::int64_t most_indexes_at_once = 1'000;

/// Some of a Job's indexes. They are kept as ranges, and written as Slurm writes them: `0-9,20,30-90:10`.
class IndexSet {
 public:
  /// Refuses more than `most` indexes. An empty text is an empty set.
  static Result<IndexSet> parse(std::string_view text, std::int64_t most = most_array_indexes);
  std::string text() const;
  /// The start of `text`, for a message.
  std::string short_text() const;

  bool empty() const { return ranges_.empty(); }
  std::int64_t size() const;
  bool contains(std::int64_t index) const;
  /// The lowest `most` members, in order.
  std::vector<std::int64_t> first(std::int64_t most) const;
  std::vector<std::int64_t> members() const { return first(size()); }
  IndexSet without(const IndexSet& other) const;

  void insert(std::int64_t index);

  bool operator==(const IndexSet&) const = default;

 private:
  struct Range {
    std::int64_t first;
    std::int64_t last;
    bool operator==(const Range&) const = default;
  };

  /// In order, with a gap between any two.
  std::vector<Range> ranges_;
};
DROVER_DECLARE_TYPE(IndexSet);

/// What `--array` takes: indexes, and perhaps how many of them run at once, as in `0-99%8`.
struct JobArray {
  IndexSet indexes;
  std::optional<std::int64_t> limit;

  static Result<JobArray> parse(std::string_view text);
  std::string text() const;

  bool operator==(const JobArray&) const = default;
};
DROVER_DECLARE_TYPE(JobArray);

}  // namespace drover
