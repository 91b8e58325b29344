#include "cli/daemon/machine_record.hpp"

#include <sys/stat.h>

#include "base/encoding.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

std::string line_in_file(const std::string& path) { return std::string(trim(read_file(path, 4096).value_or(""))); }

/// The second is for boards without DMI.
std::string hardware_id() {
  for (const char* path : {"/sys/class/dmi/id/product_uuid", "/sys/firmware/devicetree/base/serial-number"}) {
    if (const std::string id = line_in_file(path); !id.empty()) return short_hash(lowercase(id), 32);
  }
  return "";
}

std::string inode_of_key(const DataFolder& folder) {
  struct stat facts{};
  return ::stat(folder.path_of(DataFile::node_key).c_str(), &facts) == 0 ? std::to_string(facts.st_ino) : "";
}

bool is_on_an_interface(Ipv4 address) { return std::ranges::count(interfaces(), address, &Interface::address) > 0; }

}  // namespace

void MachineRecord::describe(Fields<MachineRecord>& fields) {
  fields.add("path", &MachineRecord::path_);
  fields.add("hardware", &MachineRecord::hardware_);
  fields.add("keyInode", &MachineRecord::key_inode_);
  fields.add("address", &MachineRecord::address_);
  fields.add("refused", &MachineRecord::is_refused_);
}

Result<MachineRecord> MachineRecord::read(const DataFolder& folder) {
  TRY_LET(text, folder.read(DataFile::machine));
  Result<MachineRecord> record = decode<MachineRecord>(text.empty() ? "{}" : text, "machine");
  if (!record)
    return fail(Code::failed, "{}: {}; remove it, unless this machine is a clone", folder.path_of(DataFile::machine),
                record.error().message);
  return record;
}

Result<> MachineRecord::write(const DataFolder& folder, const std::string& address, bool is_refused) {
  MachineRecord record;
  record.path_ = folder.absolute_path();
  record.hardware_ = hardware_id();
  record.key_inode_ = inode_of_key(folder);
  // An address that is not this host's own is a NAT's.
  const Ipv4 given = Ipv4::parse(address).value_or(Ipv4());
  record.address_ = is_on_an_interface(given) ? given : likeliest_address();
  record.is_refused_ = is_refused;
  return folder.write(DataFile::machine, encode(record));
}

bool MachineRecord::is_copy(const DataFolder& folder) const {
  if (is_refused_) return true;
  // Each sign alone has an everyday cause: a new lease of an address, a new mainboard, a folder put on a larger disk.
  if (!address_ || is_on_an_interface(address_)) return false;
  const std::string hardware = hardware_id();
  const bool has_other_hardware = !hardware.empty() && !hardware_.empty() && hardware != hardware_;
  return has_other_hardware || key_inode_ != inode_of_key(folder);
}

bool MachineRecord::shares_engine_with_original(const DataFolder& folder, std::string_view docker) const {
  if (path_.empty() || path_ == folder.absolute_path() || key_inode_ == inode_of_key(folder)) return false;
  const auto of_original = [this](DataFile file) { return DataFolder::qualified_path(path_, file); };
  return line_in_file(of_original(DataFile::engine)) == docker &&
         folder.read(DataFile::node_key) == line_in_file(of_original(DataFile::node_key)) &&
         lock_holder(of_original(DataFile::lock));
}

}  // namespace drover
