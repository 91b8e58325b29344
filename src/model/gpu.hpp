#pragma once

#include <array>

#include "model/fields.hpp"
#include "model/resources.hpp"

namespace drover {

/// What a node's agent makes of a GPU. Whether it is withdrawn is in the Node's spec.
enum class GpuState : std::uint8_t {
  available,
  /// A container that is not Drover's has it.
  claimed,
  /// It is left out by `--reserve` or `--capacity`, or the engine cannot give it to containers.
  reserved,
  /// It is in MIG mode, so its instances count in its place.
  partitioned,
  /// The driver has stopped listing it.
  missing,
  /// The driver does not answer.
  unknown,
};
constexpr std::array<std::string_view, 6> names_of(GpuState /*unused*/) {
  return {"Available", "Claimed", "Reserved", "Partitioned", "Missing", "Unknown"};
}

/// A GPU or a MIG instance.
struct GpuDevice {
  /// As `nvidia-smi` numbers it, and `GPU:INSTANCE` for a MIG instance. It can change when the host restarts.
  std::string index;
  /// Empty unless NVML has told of it.
  std::string uuid;
  std::string model;
  Quantity memory;
  /// For a MIG instance, the UUID of its GPU.
  std::string parent;
  /// The indexes of the GPUs that NVLink joins it to.
  Strings links;
  GpuState state = GpuState::available;
  /// The last critical error since its agent started.
  std::string fault;
  Time fault_time;

  /// What Replicas and the Node's spec call it.
  const std::string& id() const { return uuid.empty() ? index : uuid; }
  /// `name` is an index, a UUID or the start of one.
  bool is_called(std::string_view name) const;

  static void describe(Fields<GpuDevice>& fields);
};

/// Which GPUs will do for a replica.
struct GpuDemand {
  /// Any of these. Empty if all will do.
  Strings models;
  /// The least memory of each GPU, or of the replica's share of one.
  std::int64_t memory_bytes = 0;

  bool empty() const { return models.empty() && memory_bytes == 0; }
  /// `amount` is the thousandths of a GPU that the replica requests.
  bool is_met_by(const GpuDevice& device, std::int64_t amount) const;
  /// Such as " of the model A100 with 40Gi of memory", or nothing.
  std::string in_words() const;
  bool operator==(const GpuDemand&) const = default;
};

/// True if each word of `wanted` is a word of `model`, or several that follow each other, whatever their case. So
/// "a100" is in "NVIDIA A100-SXM4-80GB", and "A10" is not.
bool names_gpu_model(std::string_view wanted, std::string_view model);

/// How many devices a request of so many thousandths is on.
constexpr std::int64_t gpu_count_of(std::int64_t amount) { return (amount + whole_gpu - 1) / whole_gpu; }
/// The thousandths of each of those that it takes.
constexpr std::int64_t gpu_share_of(std::int64_t amount) { return amount < whole_gpu ? amount : whole_gpu; }

}  // namespace drover
