#pragma once

#include "model/address.hpp"
#include "server/data_folder.hpp"

namespace drover {

/// Where a node's data folder was when a server last accepted its agent. The record is kept in the folder, so a copy of
/// the folder can tell that it is one, even while the original is away or no server runs.
class MachineRecord {
 public:
  /// A folder with no record, such as one of an earlier release, counts as an original.
  static Result<MachineRecord> read(const DataFolder& folder);
  /// Records this machine. `address` is the node's, and may be empty.
  static Result<> write(const DataFolder& folder, const std::string& address, bool is_refused);

  /// Whether the folder has come from another machine, or a server has refused it as a copy.
  bool is_copy(const DataFolder& folder) const;
  /// Whether the folder that this one was copied from is in use on this host, for the engine at `docker`. The node's
  /// containers there are then the original's own, and the copy must not touch them.
  bool shares_engine_with_original(const DataFolder& folder, std::string_view docker) const;

  static void describe(Fields<MachineRecord>& fields);

 private:
  std::string path_;
  /// The firmware's id of the machine, which a hypervisor makes anew for a clone. Empty if it cannot be read.
  std::string hardware_;
  /// The inode number of the node's key, which a copy of the files does not keep.
  std::string key_inode_;
  /// One that the machine had on an interface.
  Ipv4 address_;
  bool is_refused_ = false;
};

}  // namespace drover
