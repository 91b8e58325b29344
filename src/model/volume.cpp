#include "model/volume.hpp"

#include "base/encoding.hpp"

namespace drover {

void VolumeSpec::describe(Fields<VolumeSpec>& fields) {
  fields.add("engineName", &VolumeSpec::engine_name, "Its name in `docker volume ls`. Default: drover_NAMESPACE_NAME.")
      .check(check_data_key);
  fields.add("driver", &VolumeSpec::driver, "The engine's volume driver. Default: local.");
  fields.add("options", &VolumeSpec::options, "The driver's options.");
  fields.add("labels", &VolumeSpec::labels, "Put on the Docker volume.").check(check_engine_labels);
  fields.add("external", &VolumeSpec::is_external, "A node must have it already. It is never made empty.");
  fields
      .add("node", &VolumeSpec::node,
           "The node whose copy to use, or on which to make it. Default: the one that has it, else any.")
      .check(check_name);
  fields.add("backup", &VolumeSpec::is_backed_up, "With `false`, no BackupTarget gets it.");
  fields.add("standby", &VolumeSpec::standby, "Keep a copy on another node, to start from if this one is lost.");
}

void VolumeStatus::describe(Fields<VolumeStatus>& fields) {
  fields.add("node", &VolumeStatus::node, "Where the data is. Whatever uses it runs there.");
  fields.add("workload", &VolumeStatus::workload, "For one replica's own data: the name of its workload.");
  fields.add("seat", &VolumeStatus::identity_slot, "For one replica's own data: the seat that it belongs to.");
  fields.add("imagePath", &VolumeStatus::image_path, "The image's own `VOLUME` that it backs.");
  fields.add("hostPaths", &VolumeStatus::host_paths,
             "The host paths, and volumes given through `docker:`, that it stands for.");
  fields.add("seen", &VolumeStatus::seen, "Its node has had it, so it is never made there anew and empty.");
  fields.add("provisional", &VolumeStatus::is_provisional,
             "Placement chose its node, which is not known to have made it. It is freed if the node never does.");
  fields.add("backups", &VolumeStatus::backups, "Its last backup in each BackupTarget.");
  fields.add("backupRequested", &VolumeStatus::backup_requested, "When `drover volume backup` last asked for one.");
  fields.add("standby", &VolumeStatus::standby, "Its standby copy.");
}

const Kind& Volume::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Volume",
                         "volumes",
                         {"vol"},
                         true,
                         "Data on one node's disk. It is made on first use if you have not made it.",
                         make};
  return kind;
}

void Volume::describe(Fields<Volume>& fields) {
  fields.add("spec", &Volume::spec, "Fixed once the volume is on a node, but for `backup` and `standby`.").always();
  fields.add("status", &Volume::status, "Written by Drover.").always();
}

VolumeSpec Volume::on_engine() const {
  VolumeSpec filled = spec;
  // Only the server acts on these.
  filled.is_external = false;
  filled.is_backed_up = true;
  filled.standby.reset();
  if (filled.engine_name.empty()) filled.engine_name = default_engine_name(meta.ns, meta.name);
  return filled;
}

bool Volume::is_on_one_disk() const {
  return status.host_paths.empty() && spec.options.empty() && (spec.driver.empty() || spec.driver == "local");
}

std::string StaleCopies::name_for(std::string_view engine_name) { return short_hash(engine_name, 32); }

const Kind& StaleCopies::info() {
  static const Kind kind{"drover.dev", "v1", "StaleCopies", "stalecopies", {}, false, "", make, true};
  return kind;
}

void StaleCopies::describe(Fields<StaleCopies>& fields) {
  fields.add("engineName", &StaleCopies::engine_name);
  fields.add("seat", &StaleCopies::identity_slot);
  fields.add("nodes", &StaleCopies::nodes);
}

std::string default_engine_name(std::string_view ns, std::string_view volume) {
  return fmt::format("drover_{}_{}", ns, volume);
}

bool is_nameless_volume(std::string_view engine_name) {
  return engine_name.size() == 64 && engine_name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string identity_volume_name(std::string_view identity_slot, std::string_view place) {
  return fmt::format("{}-{}", identity_slot, short_hash(place, 8));
}

}  // namespace drover
