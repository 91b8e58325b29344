#include "agent/volumes/user_account.hpp"

#include <algorithm>

namespace drover {
namespace {

/// No volume of a template can have a dot in its name.
constexpr std::string_view account_volume_part = "user.account";

std::string home_folder_of(const RunAs& run_as) { return "/home/" + run_as.user; }

void add_account_variables(const RunAs& run_as, ContainerSpec& spec) {
  const std::vector<Peek> given = Peek(spec.docker.fields())["Env"].items();
  for (const auto& [name, value] :
       NameMap<std::string>{{"HOME", home_folder_of(run_as)}, {"USER", run_as.user}, {"LOGNAME", run_as.user}}) {
    const auto sets_it = [prefix = name + "="](Peek line) { return line.text().starts_with(prefix); };
    if (spec.env.contains(name) || std::ranges::any_of(given, sets_it)) continue;
    spec.forced_env.emplace(spec.forced_env.begin(), name, value);
  }
}

/// Gives the volume's folder on the host. The replica's containers share it, and it goes with the replica.
Task<Result<std::string>> write_account_volume(const AssignmentContext& context, RunAs run_as) {
  const std::string passwd = fmt::format(
      "{}:x:{}::{}:/bin/sh\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n",
      run_as.user, run_as.ids(), home_folder_of(run_as));
  const std::string group = fmt::format("{}:x:{}:\nroot:x:0:\nnogroup:x:65534:\n", run_as.user, run_as.gid);
  std::vector<ArchivedFile> files{
      {"passwd", 0644, passwd}, {"group", 0644, group}, {"home/", 0750, {}, run_as.uid, run_as.gid}};
  const std::string name = context.engine_name(account_volume_part);
  CO_TRY_LET(folder, co_await context.host.volumes.create_volume({name}, context.replica_labels()));
  CO_TRY_LET(opened, co_await context.host.volumes.open_volume(context.lease_on(name)));
  const Result<> written = co_await opened->write_files(std::move(files));
  CO_TRY(co_await opened->close());
  CO_TRY(written);
  co_return folder;
}

}  // namespace

Task<Result<>> add_user_account(const AssignmentContext& context, ContainerSpec& spec) {
  const std::optional<RunAs> run_as = context.replica_template().run_as;
  if (!run_as) co_return {};
  spec.run_as = run_as;
  add_account_variables(*run_as, spec);
  // These are mounted, and not copied in: the engine copies as root, and the image's links could lead to a host path.
  CO_TRY_LET(folder, co_await write_account_volume(context, *run_as));
  const auto mount = [&](std::string_view part, std::string_view parent, const std::string& target, bool read_only) {
    if (spec.has_mount_at(parent) || spec.has_mount_at(target)) return;
    spec.mounts.push_back({MountSpec::Type::bind, qualified(folder, part), target, read_only});
  };
  mount("passwd", "/etc", "/etc/passwd", true);
  mount("group", "/etc", "/etc/group", true);
  mount("home", "/home", home_folder_of(*run_as), false);
  co_return {};
}

}  // namespace drover
