#pragma once

#include "cluster/cluster.hpp"
#include "model/selector.hpp"

namespace drover {

/// Which objects a list or a watch is about.
struct Collection {
  const Kind& kind;
  /// Empty for all.
  std::string ns;
  Selector selector;

  bool covers(const ObjectPtr& object) const;
};

/// A place in a list, which a `continue` token stands for. The server keeps nothing for it.
struct Cursor {
  /// All pages show the cluster as it was at this revision. With 0, the next page shows the present.
  std::int64_t revision = 0;
  /// The position of the last object that was given. Empty at the start.
  std::string after;

  static Result<Cursor> parse(std::string_view token);
  std::string token() const { return fmt::format("{}:{}", revision, after); }
};

struct Page {
  std::vector<ObjectPtr> objects;
  std::int64_t revision = 0;
  /// Set if more objects follow.
  std::optional<Cursor> next;
};

/// Up to `limit` of the objects that follow the cursor, or with a limit of 0, all of them. What it gives is durable.
/// The error is `expired` if the history no longer reaches back to the cursor's revision.
Task<Result<Page>> read_page(Cluster& cluster, const Collection& collection, Cursor from = {}, std::size_t limit = 0);

}  // namespace drover
