#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

class Checkpoint;

/// Remembers which of a runtime's images Drover brought there. An image that it has no record of is someone else's.
class ImageLedger {
 public:
  /// Reads the record from the checkpoint, and keeps it there from now on.
  void keep_in(Checkpoint& checkpoint);

  bool has(std::string_view id) const { return record_.images.contains(id); }
  /// `names` are those that the image came with. A name that anyone gives it later keeps it from being collected.
  Task<> add(std::string id, Strings names, Time now);
  /// Forgets the images that the runtime no longer had when it listed these, at `listed`.
  Task<> keep_only(const std::vector<ImageFacts>& present, Time listed);

  /// The names by which the image may be removed: those that Drover gave it, or its id if it is ours and has none.
  Strings collectable_names_of(const ImageFacts& image) const;
  /// The same for all, the oldest first.
  Strings collectable_names(std::vector<ImageFacts> present) const;

 private:
  struct Entry {
    Strings names;
    Time brought;

    static void describe(Fields<Entry>& fields);
  };
  struct Record {
    /// By id.
    NameMap<Entry> images;

    static void describe(Fields<Record>& fields);
  };

  Task<> save();

  Record record_;
  Checkpoint* checkpoint_ = nullptr;
};

}  // namespace drover
