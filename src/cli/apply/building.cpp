#include "cli/apply/building.hpp"

#include <filesystem>

#include "base/relay.hpp"
#include "cli/apply/buildx.hpp"
#include "cli/output.hpp"
#include "formats/docker_build/dockerfile.hpp"
#include "formats/docker_build/ignore_file.hpp"
#include "io/archive.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_file = 4ULL << 30U;
constexpr std::size_t largest_text = 1U << 20U;
/// The Dockerfile is sent under this name, wherever it is and whatever is ignored.
constexpr const char* sent_dockerfile = ".drover.Dockerfile";
constexpr std::string_view how_to_get_buildkit =
    "for BuildKit, install docker with its buildx plug-in on this machine, and leave DOCKER_BUILDKIT unset";

std::string dockerfile_path(const Build& build) { return fs::path(build.context) / build.dockerfile; }

Task<Result<>> send_entry(Stream& engine, TarWriter& tar, const ArchivedFile& file) {
  CO_TRY_LET(entry, tar.add(file));
  co_return co_await engine.write(entry);
}

Task<Result<>> send_folder(Stream& engine, TarWriter& tar, const std::string& root, const std::string& inner,
                           const IgnoreFile& ignored) {
  CO_TRY_LET(names, names_in_folder(qualified(root, inner)));
  for (const std::string& name : names) {
    const std::string path = inner + name;
    const std::string whole = qualified(root, path);
    std::error_code error;
    const fs::file_status status = fs::symlink_status(whole, error);
    const auto mode = static_cast<std::int64_t>(status.permissions() & fs::perms::mask);
    const bool is_ignored = ignored.matches(path);
    if (fs::is_directory(status)) {
      if (!is_ignored) CO_TRY(co_await send_entry(engine, tar, {path + "/", mode}));
      if (!is_ignored || ignored.has_exceptions()) CO_TRY(co_await send_folder(engine, tar, root, path + "/", ignored));
    } else if (!is_ignored && fs::is_symlink(status)) {
      CO_TRY(co_await send_entry(engine, tar, {.path = path, .mode = mode, .link = fs::read_symlink(whole, error)}));
    } else if (!is_ignored && fs::is_regular_file(status)) {
      CO_TRY_LET(bytes, read_file(whole, largest_file));
      if (bytes.size() > largest_file) co_return fail(Code::too_large, "{} is larger than the limit of 4 GiB", whole);
      CO_TRY(co_await send_entry(engine, tar, {path, mode, bytes}));
    }
  }
  co_return {};
}

/// The build with its Dockerfile's text, in which the image that `choose` gives stands for each base image. A further
/// context that is an image is put in the same way, which works with any builder. A remote build stays as it is.
Result<Build> with_bases_chosen(Build build, const std::function<std::string(const std::string&)>& choose) {
  if (build.is_remote()) return build;
  TRY_LET(text,
          build.dockerfile_text.empty() ? read_file(dockerfile_path(build), largest_text) : build.dockerfile_text);
  TRY_LET(arguments, parse_json(build.parameters.at("buildargs")));
  const NameMap<std::string> contexts = build.contexts;
  build.dockerfile_text = replace_base_images(text, Peek(arguments).texts(), [&](const std::string& base) {
    const std::string* context = lookup(contexts, base);
    if (context == nullptr) return choose(base);
    if (!context->starts_with(Build::image_scheme)) return base;
    build.contexts.erase(base);
    return choose(context->substr(Build::image_scheme.size()));
  });
  return build;
}

void add_after_its_bases(const Build& build, const std::vector<Build>& all, std::set<const Build*>& seen,
                         std::vector<const Build*>& order) {
  if (!seen.insert(&build).second) return;
  (void)with_bases_chosen(build, [&](const std::string& base) {
    for (const Build& other : all) {
      if (listed_image_name(other.image) == listed_image_name(base)) add_after_its_bases(other, all, seen, order);
    }
    return base;
  });
  order.push_back(&build);
}

std::string ignore_file_path(const Build& build) {
  const std::string own_rules = dockerfile_path(build) + ".dockerignore";
  return exists(own_rules) ? own_rules : qualified(build.context, ".dockerignore");
}

Result<std::string> ignore_rules_of(const Build& build) {
  const std::string path = ignore_file_path(build);
  return !build.is_remote() && exists(path) ? read_file(path, largest_text) : "";
}

Task<Result<>> send_context(const Build& build, Stream& engine) {
  CO_TRY_LET(text, ignore_rules_of(build));
  CO_TRY_LET(ignored, IgnoreFile::parse(text + "\n.dockerignore\n", ignore_file_path(build)));
  TarWriter tar;
  CO_TRY(co_await send_folder(engine, tar, build.context, "", ignored));
  CO_TRY(co_await send_entry(engine, tar, {sent_dockerfile, 0644, build.dockerfile_text}));
  // The engine drops these two before a COPY can see them.
  CO_TRY(
      co_await send_entry(engine, tar, {".dockerignore", 0644, fmt::format("{}\n.dockerignore\n", sent_dockerfile)}));
  co_return co_await engine.write(tar.finish());
}

/// Gives the image's id.
Task<Result<std::string>> follow_build(Stream& progress, std::string_view name) {
  StreamReader reader(progress);
  for (std::string id;;) {
    CO_TRY_LET(line, co_await reader.line());
    if (!line) co_return id.empty() ? fail(Code::failed, "the engine gave no image") : Result<std::string>(id);
    CO_TRY_LET(message, parse_json(*line));
    if (Peek(message)["error"].exists()) co_return fail(Code::failed, "{}", Peek(message)["error"].text());
    if (Peek(message)["aux"]["ID"].exists()) id = Peek(message)["aux"]["ID"].text();
    const std::string text = Peek(message)["stream"].text();
    for (const std::string_view part : split(text, '\n')) {
      if (!trim(part).empty()) say_to_stderr(fmt::format("{}: {}", name, trim(part)));
    }
  }
}

/// Gives the image's id.
Task<Result<std::string>> build_with_classic_builder(Client& client, const Build& build) {
  if (!build.secrets.empty() || !build.ssh.empty() || !build.contexts.empty() || !build.entitlements.empty())
    say_to_stderr(
        fmt::format("{}: warning: the classic builder gets no secrets, ssh, additional_contexts or entitlements; {}",
                    build.place, how_to_get_buildkit));
  HttpRequest request{
      "POST",
      "/v1.44/build",
      {{"forcerm", "1"}, {"collect", "true"}, {"dockerfile", build.is_remote() ? build.dockerfile : sent_dockerfile}},
      {{"content-type", "application/x-tar"}}};
  request.query.insert(request.query.end(), build.parameters.begin(), build.parameters.end());
  if (build.is_remote()) request.query.emplace_back("remote", build.context);
  Result<> sent;
  const StreamPtr context = produced_by(co_await CurrentLoop(), [&](Stream& engine) -> Task<Result<>> {
    if (!build.is_remote()) sent = co_await send_context(build, engine);
    co_return sent;
  });
  request.upload = context.get();
  const Result<StreamPtr> progress = co_await client.open(std::move(request));
  // The error from packing the context says more than "the connection broke".
  if (!progress && !sent && sent.error().code != Code::unavailable) co_return Failure(sent.error());
  if (!progress) co_return Failure(progress.error());
  co_return co_await follow_build(**progress, build.image);
}

/// BuildKit cannot run a build on a network of Docker's.
bool needs_classic_builder(const Build& build) {
  const std::string* network = lookup(build.parameters, "networkmode");
  return network != nullptr && !is_among(*network, "default host none");
}

Task<Result<std::string>> build_with_either(Client& client, const Build& build) {
  if (needs_classic_builder(build)) co_return co_await build_with_classic_builder(client, build);
  if (co_await has_buildx()) {
    say_to_stderr("building " + build.image);
    CO_TRY_LET(rules, ignore_rules_of(build));
    co_return co_await build_with_buildx(client, build, std::move(rules));
  }
  Result<std::string> id = co_await build_with_classic_builder(client, build);
  if (!id) say_to_stderr(fmt::format("note: that was the classic builder; {}", how_to_get_buildkit));
  co_return id;
}

Task<Result<std::string>> build_and_tag(Client& client, const Build& given, const NameMap<std::string>& built) {
  HttpRequest bases{"POST", "/v1.44/build/bases"};
  const auto choose = [&](const std::string& base) {
    const std::string* own = lookup(built, listed_image_name(base));
    return bases.query.emplace_back("baseImage", own == nullptr ? base : *own).second;
  };
  CO_TRY_LET(build, with_bases_chosen(given, choose));
  CO_TRY(co_await client.open(std::move(bases)));
  CO_TRY_LET(id, co_await build_with_either(client, build));
  CO_TRY(co_await tag_as_built(client, build, id));
  co_return built_name_of(build, id);
}

}  // namespace

std::string built_name_of(const Build& build, std::string_view id) {
  const std::string repository = build.image.substr(0, build.image.find_first_of(":@", build.image.rfind('/') + 1));
  return fmt::format("{}:{}{:.12}", repository, built_tag_prefix, split(id, ':').back());
}

Task<Result<>> tag_as_built(Client& client, const Build& build, std::string id) {
  const std::string name = built_name_of(build, id);
  const std::size_t colon = name.rfind(':');
  CO_TRY(co_await client.open(
      {"POST",
       fmt::format("/v1.44/images/{}/tag", escape_segment(id)),
       {{"repo", name.substr(0, colon)}, {"tag", name.substr(colon + 1)}, {"namespace", client.ns()}}}));
  co_return {};
}

Result<> check_build(const Build& build) {
  if (build.is_remote()) return {};
  if (!is_folder(build.context))
    return fail(Code::invalid, "{} cannot be built: there is no folder {}", build.image, build.context);
  if (build.dockerfile_text.empty() && !exists(dockerfile_path(build)))
    return fail(Code::invalid, "{} cannot be built: there is no {}", build.image, dockerfile_path(build));
  return {};
}

std::vector<const Build*> in_building_order(const std::vector<Build>& builds) {
  std::set<const Build*> seen;
  std::vector<const Build*> order;
  for (const Build& build : builds) add_after_its_bases(build, builds, seen, order);
  return order;
}

Task<Result<std::string>> build_image(Client& client, const Build& build, const NameMap<std::string>& built) {
  Result<std::string> image = co_await build_and_tag(client, build, built);
  co_return image ? image
                  : fail(Code::failed, "{}: {} cannot be built, so nothing was applied: {}", build.place, build.image,
                         image.error().message);
}

}  // namespace drover
