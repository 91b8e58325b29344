#include "formats/catalog/parts.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t most_parts = 64;

class PartGatherer {
 public:
  PartGatherer(std::deque<Part>& parts, const InstallRequest& install_request, const RenderLookups& lookups,
               Strings& optional)
      : parts_(parts), install_request_(install_request), lookups_(lookups), optional_(optional) {}

  Result<Part*> add(const std::string& key, const std::string& id) {
    if (std::ranges::count(chain_, id) > 0)
      return fail(Code::invalid, "the dependencies go in a circle: {} -> {}", join(chain_, " -> "), id);
    if (const auto known = std::ranges::find(parts_, key, &Part::key); known != parts_.end()) {
      if (known->entry.spec.id() == id) return &*known;
      return fail(Code::invalid, "both {} and {} are wanted under the name {}", known->entry.spec.id(), id, key);
    }
    if (parts_.size() + chain_.size() == most_parts)
      return fail(Code::invalid, "it has more than the limit of {} dependencies", most_parts);
    Result<Entry> entry = lookups_.entry(id).and_then(read_again);
    if (!entry && chain_.empty()) return Failure(entry.error());
    if (!entry) return fail(Code::invalid, "{} depends on {}: {}", chain_.back(), id, entry.error().message);
    Part part{key, key.empty() ? install_request_.stack : tidy_name(fmt::format("{}-{}", install_request_.stack, key)),
              std::move(*entry)};
    chain_.push_back(id);
    for (const EntryDependency& dependency : part.entry.spec.dependencies) TRY(add_dependency(part, dependency));
    chain_.pop_back();
    if (std::ranges::count(parts_, key, &Part::key) > 0)
      return fail(Code::invalid, "{} and one of its own dependencies are both called {}", id, key);
    return &parts_.emplace_back(std::move(part));
  }

 private:
  Result<> add_dependency(Part& part, const EntryDependency& dependency) {
    if (dependency.is_optional && std::ranges::count(optional_, dependency.name) == 0)
      optional_.push_back(dependency.name);
    if (dependency.is_optional && std::ranges::count(install_request_.with, dependency.name) == 0) return {};
    TRY_LET(other,
            add(dependency.name,
                cut(dependency.entry, '/') ? dependency.entry : qualified(part.entry.spec.catalog, dependency.entry)));
    for (const auto& [name, value] : dependency.settings) {
      if (other->entry.spec.option(name) == nullptr)
        return fail(Code::invalid, "{} sets the option {}, which {} does not have", part.entry.spec.id(), quote(name),
                    other->entry.spec.id());
    }
    part.needs[dependency.name] = other;
    return {};
  }

  std::deque<Part>& parts_;
  const InstallRequest& install_request_;
  const RenderLookups& lookups_;
  Strings& optional_;
  Strings chain_;
};

}  // namespace

Result<> gather_parts(std::deque<Part>& parts, const std::string& id, const InstallRequest& install_request,
                      const RenderLookups& lookups, Strings& optional) {
  TRY(PartGatherer(parts, install_request, lookups, optional).add("", id));
  return {};
}

}  // namespace drover::catalog
