#include "agent/runtime/native/images/layers.hpp"

#include <fcntl.h>
#include <sys/utsname.h>

#include <cstdio>
#include <thread>

#include "io/confinement.hpp"
#include "io/file_trees.hpp"
#include "io/tree_archive.hpp"
#include "model/image.hpp"

namespace drover {
namespace {

std::string folder_of_layer(const NativeFolders& folders, std::string_view digest) {
  return qualified(folders.layers(), layer_name(digest));
}

/// Higher is better, and 0 does not run here.
int rank_of_platform(Peek platform) {
  const std::string architecture = platform["architecture"].text();
  const std::string variant = platform["variant"].text();
  if (!platform.exists()) return 1;
  if (platform["os"].text() != "linux" || !runs_natively(host_architecture(), architecture)) return 0;
  const bool is_32_bit_on_64 = is_among(architecture, "386 arm") && is_among(host_architecture(), "x86_64 aarch64");
  // A variant such as amd64's v3 needs instructions that this host may lack.
  const bool is_usual_variant = variant.empty() || is_among(variant, "v1 v7 v8");
  return (is_32_bit_on_64 ? 2 : 4) + (is_usual_variant ? 1 : 0);
}

}  // namespace

std::string layer_name(std::string_view digest) { return std::string(split(digest, ':').back().substr(0, 24)); }

bool has_layer(const NativeFolders& folders, std::string_view digest) {
  return read_file(folder_of_layer(folders, digest) + "/digest", digest.size()) == digest;
}

std::int64_t size_of_layer(const NativeFolders& folders, std::string_view digest) {
  return parse_integer(read_file(folder_of_layer(folders, digest) + "/size", 32).value_or("")).value_or(0);
}

Result<> finish_layer(const NativeFolders& folders, const std::string& draft, const std::string& digest) {
  const std::string files = draft + "/fs";
  TRY(make_public_folder(files));
  const FileDescriptor blob(::open((draft + "/blob").c_str(), O_RDONLY | O_CLOEXEC));
  if (!blob) return system_failure("cannot read the layer");
  Result<std::string> found;
  std::thread([&] {
    found = confine_thread_to(files).and_then([&] { return unpack_tree(blob, "/", Unpacking::layer); });
  }).join();
  if (!found) return while_doing(fmt::format("cannot unpack the layer {:.19}", digest), found.error());
  if (*found != digest)
    return fail(Code::failed, "the layer {:.19} is damaged: its contents do not have that digest", digest);
  TRY_LET(survey, survey_tree(files));
  TRY(update_file(draft + "/size", std::to_string(survey.bytes), 0600));
  TRY(update_file(draft + "/digest", digest, 0600));
  TRY(sync_file_system(draft));
  const Result<> moved = move_folder(draft, folder_of_layer(folders, digest));
  // Another pull may have been quicker.
  return has_layer(folders, digest) ? Result<>() : moved;
}

std::string host_architecture() {
  utsname host{};
  ::uname(&host);
  return host.machine;
}

Result<json::object> manifest_for_host(Peek manifests) {
  const std::vector<Peek> all = manifests.items();
  const auto best = std::ranges::max_element(all, {}, [](Peek entry) { return rank_of_platform(entry["platform"]); });
  if (best == all.end() || rank_of_platform((*best)["platform"]) == 0)
    return fail(Code::failed, "no matching manifest: the image is not made for Linux on {}", host_architecture());
  return best->members();
}

}  // namespace drover
