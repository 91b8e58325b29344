#include "model/gpu_rules.hpp"

#include "model/needs.hpp"

namespace drover {
namespace {

constexpr std::int64_t least_gpu_share = 10;
constexpr std::size_t most_gpu_models = 16;
constexpr std::size_t longest_gpu_model = 96;
constexpr std::int64_t least_gpu_memory = std::int64_t{1} << 20U;

void check_gpu_amount(const Amounts& amounts, std::string_view field, ValidationErrors& faults) {
  const Quantity* amount = lookup(amounts, gpu_resource);
  if (amount == nullptr || amount->millis() % whole_gpu == 0) return;
  if (amount->millis() < least_gpu_share || amount->millis() > whole_gpu)
    faults.add(field,
               fmt::format("{} is neither a whole number nor a share of one GPU, from 0.01 to 0.99", amount->text()));
}

void check_gpus_of(const Container& container, ValidationErrors& faults) {
  const Requirements& asked = container.resources;
  check_gpu_amount(asked.requests, "requests.gpu", faults);
  check_gpu_amount(asked.limits, "limits.gpu", faults);
  if (asked.gpu_models.empty() && !asked.gpu_memory) return;
  if (requests_of(container)[gpu_resource] == 0)
    faults.add(asked.gpu_memory ? "gpuMemory" : "gpuModels", "the container requests no gpu");
  if (asked.gpu_memory && asked.gpu_memory->whole() < least_gpu_memory)
    faults.add("gpuMemory", fmt::format("{} is less than 1Mi; give a unit, as in 40Gi", asked.gpu_memory->text()));
  if (asked.gpu_models.size() > most_gpu_models)
    return faults.add("gpuModels", fmt::format("more than the limit of {}", most_gpu_models));
  for (const std::string& model : asked.gpu_models) {
    if (model.size() > longest_gpu_model || printable(model) != model || !names_gpu_model(model, model))
      faults.add("gpuModels", fmt::format("{} is not a model, such as A100 or RTX 4090", quote(model)));
  }
}

}  // namespace

void check_gpu_requests(const Template& whole, ValidationErrors& faults) {
  const std::vector<const Container*> all = whole.all_containers();
  const std::size_t inits = whole.init_containers.size();
  const Strings* models = nullptr;
  std::int64_t sum = 0;
  bool has_share = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Requirements& asked = all[i]->resources;
    const ValidationErrors::Inside inside(faults, i < inits ? fmt::format("initContainers[{}].resources", i)
                                                            : fmt::format("containers[{}].resources", i - inits));
    check_gpus_of(*all[i], faults);
    if (models != nullptr && !asked.gpu_models.empty() && asked.gpu_models != *models)
      faults.add("gpuModels", "another container names other models; a replica's GPUs are chosen together");
    if (!asked.gpu_models.empty()) models = &asked.gpu_models;
    const std::int64_t amount = i < inits ? 0 : requests_of(*all[i])[gpu_resource];
    sum += amount;
    has_share |= amount > 0 && amount < whole_gpu;
  }
  if (has_share && sum > whole_gpu)
    faults.add("containers", fmt::format("they request {} GPUs in all; a replica has whole GPUs, or shares of one",
                                         quantity_of(gpu_resource, sum).text()));
}

}  // namespace drover
