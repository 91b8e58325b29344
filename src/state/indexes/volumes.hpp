#pragma once

#include "model/volume.hpp"
#include "state/kind_index.hpp"

namespace drover {

class VolumeIndex final : public IndexOf<Volume> {
 public:
  const ObjectSet<Volume>& called(std::string_view engine_name) const { return by_engine_name_.at(engine_name); }
  const ObjectSet<Volume>& of_identity(std::string_view ns, std::string_view identity_slot) const {
    return by_identity_.at(qualified(ns, identity_slot));
  }
  /// The data of the workload's identity slots, those that no replica holds now included.
  const ObjectSet<Volume>& of_identities_of(const Workload& workload) const {
    return by_workload_.at(qualified(workload.meta.ns, workload.meta.name));
  }
  const ObjectSet<Volume>& being_destroyed_on(std::string_view node) const { return being_destroyed_.at(node); }
  /// The Volumes that are bound to the node, and that it has not been seen to have.
  const ObjectSet<Volume>& unseen_on(std::string_view node) const { return unseen_.at(node); }

 private:
  void file(const Volume& volume, Sign sign) override;

  Index<Volume> by_engine_name_;
  Index<Volume> by_identity_;
  Index<Volume> by_workload_;
  Index<Volume> being_destroyed_;
  Index<Volume> unseen_;
};

}  // namespace drover
