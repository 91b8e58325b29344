#pragma once

#include "dispatcher/images/engine_images.hpp"

namespace drover {

/// The names of all that a Revision, a Workload or a Job may run or go back to, for every architecture.
Strings image_names_of(const Object& object);
/// Whether a tag, a digest or an id, as an engine lists it, is among such names.
bool is_named_in(const NameMap<std::int64_t>& names, const std::string& name);

/// Has nodes remove the images that Drover brought and that no Revision, Workload or Job names. A node that is short of
/// disk does so at once. Others lose only their pinned and built names, once those have been unused for an hour. It
/// also forgets private images that no node has any more.
class ImageCollector final : public Observer {
 public:
  explicit ImageCollector(EngineImages engines);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  using NameSet = std::set<std::string, std::less<>>;

  /// `step` is 1 for an object that has come, and -1 for one that has gone.
  void count_names_of(const Object& object, std::int64_t step);
  bool is_needed(const std::string& name) const;
  Strings unneeded_on(const std::string& node) const;
  Task<> keep_freeing_disks();
  Task<> free_disk_of(std::string node);
  Task<> prune_build_cache_of(std::string node) const;
  Task<> keep_sweeping();
  Task<bool> collect(std::string node, std::string name) const;
  Result<> forget_absent_private_images() const;

  EngineImages engines_;
  /// How many objects have each name, as an engine lists it.
  NameMap<std::int64_t> needed_;
  /// The nodes on which `free_disk_of` is under way.
  NameSet being_freed_;
  Scope tasks_;
};

}  // namespace drover
