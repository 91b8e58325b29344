#include "agent/runtime/docker/docker_images.hpp"

#include "agent/runtime/pause_program.hpp"
#include "base/encoding.hpp"
#include "io/archive.hpp"

namespace drover {
namespace {

/// A pull that says nothing for this long is given up, and tried again.
constexpr Duration longest_pause = 5min;

/// Sums up the engine's lines about single layers.
class PullProgress {
 public:
  void take(Peek line) {
    const std::string status = line["status"].text();
    if (!line["progressDetail"].exists() || line["id"].text().empty()) return;
    Layer& layer = layers_[line["id"].text()];
    if (status == "Downloading") layer.bytes = line["progressDetail"]["current"].integer();
    layer.done = layer.done || status == "Pull complete" || status == "Already exists";
  }

  std::string words() const {
    std::int64_t bytes = 0;
    std::int64_t done = 0;
    for (const auto& [id, layer] : layers_) {
      bytes += layer.bytes;
      done += layer.done ? 1 : 0;
    }
    return layers_.empty()
               ? ""
               : fmt::format("{} of {} done, {} MiB fetched", done, counted(std::ssize(layers_), "layer"), bytes >> 20);
  }

 private:
  struct Layer {
    std::int64_t bytes = 0;
    bool done = false;
  };
  NameMap<Layer> layers_;
};

/// The engine answers 200 first, and tells of failure in one of the lines that follow.
Task<Result<>> follow_lines(Stream& reply, ImageStore::Progress progress) {
  StreamReader reader(reply);
  PullProgress sum;
  while (true) {
    CO_TRY_LET(line, co_await with_timeout(longest_pause, reader.line()));
    if (!line) co_return {};
    CO_TRY_LET(message, parse_json(*line));
    if (const Peek error = Peek(message)["errorDetail"]; error.exists())
      co_return fail(Code::failed, "{}", error["message"].text());
    sum.take(Peek(message));
    if (progress) progress(sum.words());
  }
}

Task<Result<>> follow_transfer(DockerApi& api, HttpRequest request, ImageStore::Progress progress) {
  CO_TRY_LET(stream, co_await with_timeout(longest_pause, api.open(std::move(request))));
  co_return co_await follow_lines(*stream, std::move(progress));
}

Task<Result<>> load_saved_image(DockerApi& api, Stream& saved) {
  CO_TRY_LET(reply,
             co_await api.open(
                 {"POST", "/images/load", {{"quiet", "false"}}, {{"content-type", "application/x-tar"}}, {}, &saved}));
  co_return co_await follow_lines(*reply, nullptr);
}

}  // namespace

Task<Result<>> DockerImages::note_lack_of_space(Task<Result<>> transfer) {
  Loop& loop = co_await CurrentLoop();
  const Result<> outcome = co_await transfer;
  // The engine has no code for this, only the kernel's words.
  if (!outcome && outcome.error().message.find("no space left on device") != std::string::npos)
    short_of_space_until_ = loop.uptime() + 1min;
  co_return outcome;
}

Task<Result<std::optional<ImageConfig>>> DockerImages::config_of(std::string image) {
  const Result<json::value> reply = co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(image))});
  if (!reply && reply.error().code == Code::not_found) co_return std::nullopt;
  if (!reply) co_return Failure(reply.error());
  ImageConfig config{.user = Peek(*reply)["Config"]["User"].text()};
  for (const auto& volume : Peek(*reply)["Config"]["Volumes"].members()) config.volumes.emplace_back(volume.key());
  co_return config;
}

Task<Result<std::optional<ImageFacts>>> DockerImages::inspect_image(std::string image) {
  const Result<json::value> reply = co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(image))});
  if (reply) co_return ImageFacts::of(Peek(*reply));
  if (reply.error().code == Code::not_found) co_return std::nullopt;
  co_return Failure(reply.error());
}

Task<Result<>> DockerImages::tag_image(std::string image, std::string tag) {
  return api_.command({"POST",
                       fmt::format("/images/{}/tag", escape_segment(image)),
                       {{"repo", repository_of(tag)}, {"tag", std::string(split(tag, ':').back())}}});
}

Task<Result<>> DockerImages::pull(std::string image, std::optional<RegistryLogin> login, Progress progress) {
  // With no tag, the engine would pull every tag there is.
  if (split(image, '/').back().find(':') == std::string_view::npos) image += ":latest";
  HttpRequest request{"POST", "/images/create", {{"fromImage", image}}};
  if (login) request.headers.emplace_back("x-registry-auth", login->header());
  return note_lack_of_space(follow_transfer(api_, std::move(request), std::move(progress)));
}

Task<Result<StreamPtr>> DockerImages::save_image(std::string image) {
  return api_.open({"GET", "/images/get", {{"names", image}}});
}

Task<Result<>> DockerImages::load_image(Stream& saved) { return note_lack_of_space(load_saved_image(api_, saved)); }

Task<Result<Strings>> DockerImages::image_ids() {
  CO_TRY_LET(images, co_await api_.call({.path = "/images/json", .query = {{"all", "true"}}}));
  Strings ids;
  for (const Peek image : Peek(images).items()) ids.push_back(image["Id"].text());
  co_return ids;
}

Task<Result<>> DockerImages::remove_image(std::string name) {
  return api_.command_unless_gone({"DELETE", "/images/" + escape_segment(name)});
}

Task<Result<>> DockerImages::untag_image(std::string tag) {
  // The engine has no call that takes the last tag and leaves the image, but it does so when the tag moves.
  CO_TRY_LET(pause, co_await pause_image());
  CO_TRY(co_await tag_image(pause, tag));
  co_return co_await remove_image(tag);
}

Task<Result<std::string>> DockerImages::pause_image() {
  static const std::string image = "drover-pause:" + short_hash(pause_program(), 12);
  CO_TRY_LET(present, co_await config_of(image));
  if (present) co_return image;
  Semaphore::Turn turn(importing_pause_);
  co_await turn.wait();
  // Whoever had the turn before may have imported it.
  CO_TRY_LET(imported, co_await config_of(image));
  if (imported) co_return image;
  CO_TRY_LET(tar, make_tar({{"pause", 0555, pause_program()}}));
  HttpRequest request{"POST",
                      "/images/create",
                      {{"fromSrc", "-"}, {"repo", image}},
                      {{"content-type", "application/x-tar"}},
                      std::move(tar)};
  CO_TRY(co_await follow_transfer(api_, std::move(request), nullptr));
  co_return image;
}

}  // namespace drover
