#include "agent/runtime/native/launch.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <thread>

#include "agent/runtime/hosts_file.hpp"
#include "agent/runtime/native/cgroups.hpp"
#include "io/confinement.hpp"
#include "io/file_trees.hpp"
#include "io/tree_archive.hpp"
#include "model/network.hpp"

namespace drover {
namespace {

/// Neither side can be led out of its folder by a link, which the image or another container may have made.
Result<> copy_confined_tree(const std::string& root, const std::string& path, const std::string& into) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("cannot make a pipe");
  Result<> packed;
  Result<> unpacked;
  std::thread packer([&, output = FileDescriptor(ends[1])] {
    packed = confine_thread_to(root).and_then([&] { return pack_tree(path + "/.", ".", output); });
  });
  std::thread unpacker([&, input = FileDescriptor(ends[0])] {
    unpacked = confine_thread_to(into).and_then([&]() -> Result<> {
      TRY(unpack_tree(input, "/", Unpacking::files_and_top));
      return {};
    });
  });
  packer.join();
  unpacker.join();
  return unpacked ? packed : unpacked;
}

Result<> prepare_mount_sources(const Launch& launch) {
  // Two containers may come to one empty volume at once.
  static std::mutex filling;
  for (const ContainerMount& mount : launch.container->mounts()) {
    if (mount.type == DockerMount::Type::bind && !exists(mount.source)) {
      if (!mount.creates_source)
        return fail(Code::failed, "bind source path does not exist: {}", printable(mount.source));
      TRY(make_public_folder(mount.source));
    }
    if (!launch.is_first || !mount.is_filled_from_image ||
        !open_in_root(launch.setting.root, mount.target, O_PATH | O_DIRECTORY))
      continue;
    const std::string& volume = launch.setting.volumes.at(mount.source);
    const std::lock_guard turn(filling);
    const Result<> filled =
        has_entries(volume) ? Result<>() : copy_confined_tree(launch.setting.root, mount.target, volume);
    if (!filled)
      return while_doing(fmt::format("cannot fill the volume {} from the image", mount.source), filled.error());
  }
  return {};
}

Result<> wire_run(int pid, const Wiring& wiring) {
  const FileDescriptor network(::open(fmt::format("/proc/{}/ns/net", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!network) return system_failure("cannot find the container's network");
  const Result<bool> wired = wire_into_bridge(network, wiring);
  return wired ? Result<>() : fail(Code::failed, "cannot give the container its network: {}", wired.error().message);
}

/// The host's own, with what the container's settings replace. A resolver on the host's loopback is out of its reach.
std::string resolv_conf_for(const ContainerRecord& container) {
  const auto given = [&](const char* field) { return texts_of_list(container.host_config()[field]); };
  std::string own = read_file(resolv_conf_path, 1U << 16U).value_or("");
  const bool is_apart = !container.is_on_host_network();
  if (is_apart && own.find("nameserver 127.0.0.53") != std::string::npos)
    own = read_file("/run/systemd/resolve/resolv.conf", 1U << 16U).value_or(own);
  std::string text;
  for (const std::string& server : given("Dns")) text += fmt::format("nameserver {}\n", printable(server));
  if (!given("DnsSearch").empty()) text += fmt::format("search {}\n", printable(join(given("DnsSearch"), " ")));
  if (!given("DnsOptions").empty()) text += fmt::format("options {}\n", printable(join(given("DnsOptions"), " ")));
  for (const std::string_view line : split(trim(own), '\n')) {
    const bool is_replaced = (line.starts_with("nameserver") && !given("Dns").empty()) ||
                             (line.starts_with("search") && !given("DnsSearch").empty()) ||
                             (line.starts_with("options") && !given("DnsOptions").empty());
    if (!is_replaced && (!is_apart || !line.starts_with("nameserver 127."))) text += fmt::format("{}\n", line);
  }
  return text;
}

}  // namespace

Result<std::string> mount_container_root(const NativeFolders& folders, const ContainerRecord& container) {
  TRY(detach_thread_from_host_mounts());
  // The options must fit in a page, so the paths are relative. overlayfs takes a layer only once, and its topmost
  // place hides the others anyway.
  Strings lower;
  for (const std::string& layer : Strings(container.layers.rbegin(), container.layers.rend())) {
    if (std::ranges::count(lower, layer) == 0) lower.push_back(layer);
  }
  const std::string options =
      fmt::format("lowerdir={0},upperdir=../containers/{1}/upper,workdir=../containers/{1}/work,index=off",
                  join(lower, ":"), container.id);
  std::string root = fmt::format("{}/{}/root", folders.containers(), container.id);
  if (::chdir(folders.layers().c_str()) != 0 || ::mount("overlay", root.c_str(), "overlay", 0, options.c_str()) != 0)
    return system_failure(
        fmt::format("cannot mount its image, which needs overlayfs over the file system of {}", folders.top));
  return root;
}

Result<> write_network_files(const ContainerRecord& container, const std::string& folder) {
  const Wiring wiring = container.wiring.value_or(Wiring());
  const Ipv4 gateway = wiring.bridge.gateway;
  Result<std::string> hosts = hosts_file_for(container.config(), container.host_config(), wiring.address, gateway);
  if (container.is_on_host_network())
    hosts = extra_host_lines(container.host_config(), Ipv4{0x7f000001}).map([](const std::string& extra) {
      return read_file("/etc/hosts", 16U << 20U).value_or("") + extra;
    });
  if (!hosts) return Failure(hosts.error());
  TRY(update_file(qualified(folder, "hosts"), *hosts, 0644));
  TRY(update_file(qualified(folder, "hostname"), container.config()["Hostname"].text() + '\n', 0644));
  TRY(update_file(qualified(folder, "resolv.conf"), resolv_conf_for(container), 0644));
  return {};
}

Result<int> set_up_run(Launch launch) {
  const ContainerRecord& container = *launch.container;
  TRY_LET(root, mount_container_root(launch.folders, container));
  hide_hybrid_cgroups();
  // The OCI runtime makes mount points in the image, which any user must be able to pass.
  ::umask(022);
  TRY_LET(user,
          resolve_user_in(root, container.config()["User"].text(), texts_of_list(container.host_config()["GroupAdd"])));
  launch.setting.root = root;
  launch.setting.user = user;
  if (container.sandbox_id().empty()) TRY(write_network_files(container, launch.setting.network_files));
  TRY(prepare_mount_sources(launch));
  TRY_LET(spec, oci_spec_for(container, launch.setting));
  TRY_LET(pid, launch.programs.create(launch.process, std::move(spec)));
  if (container.wiring) TRY(wire_run(pid, *container.wiring));
  return pid;
}

}  // namespace drover
