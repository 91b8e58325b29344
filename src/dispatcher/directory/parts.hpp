#pragma once

#include <array>

#include "wire/directory.hpp"

namespace drover {

/// Knows which entries are in each part of the directory, each part's version, and which parts each node needs.
class DirectoryParts {
 public:
  /// By part: its changed entries, with a null for each that has left it, and its new version.
  using Changes = NameMap<wire::Directory>;

  /// Call it before `all` takes the delta.
  Changes note(const wire::Directory& all, const wire::Directory& delta);

  /// Of the shared parts that are not empty.
  wire::PartVersions shared_versions() const;
  std::int64_t version_of(std::string_view part) const;
  /// Has the message give the whole part.
  void add_whole(const wire::Directory& all, const std::string& part, wire::Directory& message) const;
  /// The namespaces' parts that the node's replicas can reach, each with the number of those replicas.
  const NameMap<std::int64_t>& needed_by(std::string_view node) const;

 private:
  /// By an entry's key, the hash of the entry.
  using Hashes = NameMap<std::uint64_t>;
  struct Part {
    /// The sum of the hashes, so that a change costs the same however large the part is.
    std::uint64_t sum = 0;
    Hashes peers;
    Hashes members;
    Hashes services;
    Hashes policies;
  };
  template <class Entry>
  using Entries = NameMap<Boxed<Entry>> wire::Directory::*;

  template <class Entry>
  void note_entries(Entries<Entry> entries, Hashes Part::* hashes, const wire::Directory& all,
                    const wire::Directory& delta, Changes& changes);
  void count_needs(const wire::Member& member, std::int64_t step);

  NameMap<Part> parts_;
  /// By node.
  NameMap<NameMap<std::int64_t>> needs_;
};

}  // namespace drover
