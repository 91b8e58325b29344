#include "model/holding.hpp"

#include <limits>

namespace drover {
namespace {

/// A node may claim any capacity, so a sum over months stops at the largest number and does not wrap.
void add_saturating(std::int64_t& sum, std::int64_t amount, std::int64_t times) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(amount, times, &product) || __builtin_add_overflow(sum, product, &sum))
    sum = std::numeric_limits<std::int64_t>::max();
}

}  // namespace

void Holding::add(const Holding& other, std::int64_t times) {
  add_saturating(gpu_millis, other.gpu_millis, times);
  add_saturating(cpu_millis, other.cpu_millis, times);
  add_saturating(memory_mib, other.memory_mib, times);
  add_saturating(replicas, other.replicas, times);
}

void Holding::describe(Fields<Holding>& fields) {
  fields.add("gpu", &Holding::gpu_millis);
  fields.add("cpu", &Holding::cpu_millis);
  fields.add("memory", &Holding::memory_mib);
  fields.add("replicas", &Holding::replicas);
}

}  // namespace drover
