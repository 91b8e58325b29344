#include "agent/runtime/staging.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/encoding.hpp"
#include "io/mounts.hpp"

namespace drover {
namespace {

/// As in the kernel.
constexpr std::int64_t most_links_followed = 40;

bool is_at_or_below(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Where a path leads at this moment. A part that is missing is taken as it is written.
struct Destination {
  std::filesystem::path real = "/";
  std::int64_t links = 0;
  /// Some step is in a folder that a project may write to, and so could be replaced by a link.
  bool is_exposed = false;
  /// Such a step is a link now.
  bool has_untrusted_link = false;
};

void follow_links(const std::filesystem::path& path, const Strings& writable, Destination& reached) {
  if (path.is_absolute()) reached.real = "/";
  for (const std::filesystem::path& step : path.relative_path()) {
    if (step == "..") reached.real = reached.real.parent_path();
    if (step.empty() || step == "." || step == "..") continue;
    const bool is_exposed =
        std::ranges::any_of(writable, [&](const std::string& folder) { return is_at_or_below(reached.real, folder); });
    reached.is_exposed |= is_exposed;
    std::error_code is_no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(reached.real / step, is_no_link);
    if (is_no_link) {
      reached.real /= step;
      continue;
    }
    reached.has_untrusted_link |= is_exposed;
    if (++reached.links > most_links_followed) return;
    follow_links(target, writable, reached);
  }
}

Destination destination_of(const std::string& path, const Strings& writable) {
  Destination reached;
  follow_links(path, writable, reached);
  return reached;
}

Strings real_paths_of(Strings writable) {
  // A folder comes before those in it, which add nothing to it whatever they have been replaced by.
  std::ranges::sort(writable);
  Strings real;
  for (const std::string& path : writable) {
    if (const Destination found = destination_of(path, real); !found.is_exposed) real.push_back(found.real);
  }
  return real;
}

struct CheckedPath {
  std::string real;
  /// The path is itself an allowed one and no project can change where it leads, so the runtime may be given it as it
  /// is.
  bool is_fixed = false;
  /// The deepest allowed path that it is at or below.
  std::string allowed = "/";
};

Result<CheckedPath> check_links_in(const HostBind& bind, const std::optional<wire::HostPathRules>& rules) {
  const Strings writable = rules ? real_paths_of(rules->writable) : Strings();
  const Destination found = destination_of(bind.path, writable);
  if (found.links > most_links_followed) return fail(Code::failed, "it has too many links");
  if (!rules) return CheckedPath{found.real, false, found.real};
  // A path without links is what admission has checked.
  bool is_allowed = found.links == 0;
  std::filesystem::path deepest = "/";
  for (const AllowedPath& entry : rules->allowed) {
    const Destination root = destination_of(entry.path, writable);
    if (root.has_untrusted_link || (entry.read_only && !bind.read_only)) continue;
    if (found.real == root.real && found.links == root.links && !found.is_exposed)
      return CheckedPath{found.real, true, found.real};
    if (entry.below ? !is_at_or_below(found.real, root.real) : found.real != root.real) continue;
    is_allowed = true;
    if (is_at_or_below(root.real, deepest)) deepest = root.real;
  }
  if (is_allowed) return CheckedPath{found.real, false, deepest};
  return fail(Code::failed, "a link leads it out of the paths that the Quota allows for {}",
              bind.read_only ? "reading" : "writing");
}

std::string sub_path_staging_folder(std::string_view uid) { return fmt::format("/run/drover-sub-paths/{}", uid); }

std::string staged_source_of(const ConfinedPaths& paths, const HostBind& bind) {
  return qualified(host_path_staging_folder(paths.uid),
                   short_hash(fmt::format("{}\n{}\n{}", paths.container, bind.read_only, bind.path), 16));
}

/// Gives the source for the runtime. `in_use` are those that the container was made with, if it exists.
Result<std::string> confine_one(const ConfinedPaths& paths, const HostBind& bind, const std::optional<Strings>& in_use,
                                const Result<>& can_mount) {
  TRY_LET(checked, check_links_in(bind, paths.rules));
  std::string staged = staged_source_of(paths, bind);
  if (in_use ? std::ranges::count(*in_use, staged) == 0 : checked.is_fixed) return bind.path;
  TRY(can_mount);
  std::optional<OpenAs> open_as;
  if (paths.run_as)
    open_as = OpenAs{checked.allowed, static_cast<uid_t>(paths.run_as->uid), static_cast<gid_t>(paths.run_as->gid)};
  TRY(bind_without_links(checked.real, bind.creates ? IfMissing::make_folder : IfMissing::fail, staged, open_as));
  return staged;
}

Result<Strings> confine_all(const std::string& socket, const ConfinedPaths& paths,
                            const std::optional<Strings>& in_use) {
  const Result<> can_mount =
      ::geteuid() == 0
          ? in_mounts_of_listener(socket, [] { return Result<>(); })
          : fail(Code::failed, "for a project, a path inside an allowed one needs an agent that runs as root");
  Strings sources;
  const auto confine_each = [&]() -> Result<> {
    for (const HostBind& bind : paths.binds) {
      const Result<std::string> source = confine_one(paths, bind, in_use, can_mount);
      if (!source) return while_doing("cannot mount the host path " + quote(bind.path), source.error());
      sources.push_back(*source);
    }
    return {};
  };
  TRY(can_mount ? in_mounts_of_listener(socket, confine_each) : confine_each());
  return sources;
}

}  // namespace

std::string host_path_staging_folder(std::string_view uid) { return fmt::format("/run/drover-host-paths/{}", uid); }

std::string staging_path_of(const SubPath& part) {
  return qualified(sub_path_staging_folder(part.uid),
                   short_hash(join({part.container, part.volume.engine_name, part.path}, "\n"), 16));
}

Task<Result<Strings>> MountStaging::confine(ConfinedPaths paths, std::optional<Strings> in_use) {
  if (!worker_) worker_ = std::make_unique<Worker>();
  return worker_->run<Result<Strings>>([socket = socket_, paths = std::move(paths), in_use = std::move(in_use)] {
    return confine_all(socket, paths, in_use);
  });
}

Task<Result<>> MountStaging::restore(ConfinedPaths paths, Strings sources) {
  std::erase_if(sources, [folder = host_path_staging_folder(paths.uid)](const std::string& source) {
    return !source.starts_with(folder);
  });
  if (!sources.empty() || paths.rules) CO_TRY(co_await confine(std::move(paths), std::move(sources)));
  co_return {};
}

Result<> MountStaging::stage(const std::string& volume_folder, const SubPath& part) const {
  return bind_beneath(socket_, volume_folder, part.path, staging_path_of(part));
}

Result<> MountStaging::release(std::string_view uid) const {
  for (const std::string& folder : {sub_path_staging_folder(uid), host_path_staging_folder(uid)}) {
    if (is_folder(folder)) TRY(unbind_all_in(socket_, folder));
  }
  return {};
}

}  // namespace drover
