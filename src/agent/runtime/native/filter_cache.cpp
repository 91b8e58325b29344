#include "agent/runtime/native/filter_cache.hpp"

#include "base/encoding.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// A filter follows from a container's capabilities, of which few sets are in use.
constexpr std::size_t most_filters = 64;
constexpr std::size_t largest_filter = 64U << 10U;

std::string source_of_filter(const json::object& spec) { return to_json(Peek(spec)["linux"]["seccomp"].members()); }

}  // namespace

bool FilterCache::add_compiled_filter(json::object& spec) {
  const std::string source = source_of_filter(spec);
  const std::lock_guard turn(mutex_);
  const std::string* compiled = lookup(compiled_, source);
  if (compiled != nullptr) object_at(spec, "annotations")["run.oci.seccomp_bpf_data"] = *compiled;
  return compiled != nullptr;
}

void FilterCache::keep(const json::object& spec, const std::string& file) {
  const std::string compiled = read_file(file, largest_filter).value_or("");
  // An annotation of the container's own may have changed how it was compiled, so it must not serve others.
  if (compiled.empty() || compiled.size() > largest_filter || !Peek(spec)["annotations"].members().empty()) return;
  const std::lock_guard turn(mutex_);
  if (compiled_.size() < most_filters) compiled_[source_of_filter(spec)] = to_base64(compiled);
}

}  // namespace drover
