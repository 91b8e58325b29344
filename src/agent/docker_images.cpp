#include "agent/docker_engine.hpp"
#include "base/waiting.hpp"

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
Task<Result<>> follow_lines(Stream& reply, Engine::Progress progress) {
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

Task<Result<>> follow_transfer(DockerApi& api, HttpRequest request, Engine::Progress progress) {
  CO_TRY_LET(stream, co_await with_timeout(longest_pause, api.open(std::move(request))));
  co_return co_await follow_lines(*stream, std::move(progress));
}

}  // namespace

Task<Result<std::optional<Strings>>> DockerEngine::image_volumes(std::string image) {
  const Result<json::value> reply = co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(image))});
  if (!reply && reply.error().code == Code::not_found) co_return std::nullopt;
  if (!reply) co_return Failure(reply.error());
  Strings paths;
  for (const auto& volume : Peek(*reply)["Config"]["Volumes"].members()) paths.emplace_back(volume.key());
  co_return paths;
}

Task<Result<std::string>> DockerEngine::image_user(std::string image) {
  CO_TRY_LET(reply, co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(image))}));
  co_return Peek(reply)["Config"]["User"].text();
}

Task<Result<std::optional<ImageFacts>>> DockerEngine::inspect_image(std::string image) {
  const Result<json::value> reply = co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(image))});
  if (reply) co_return ImageFacts::of(Peek(*reply));
  if (reply.error().code == Code::not_found) co_return std::nullopt;
  co_return Failure(reply.error());
}

Task<Result<>> DockerEngine::tag_image(std::string image, std::string tag) {
  return command({"POST",
                  fmt::format("/images/{}/tag", escape_segment(image)),
                  {{"repo", repository_of(tag)}, {"tag", std::string(split(tag, ':').back())}}});
}

Task<Result<>> DockerEngine::pull(std::string image, std::string login, Progress progress) {
  // With no tag, the engine would pull every tag there is.
  if (split(image, '/').back().find(':') == std::string_view::npos) image += ":latest";
  HttpRequest request{"POST", "/images/create", {{"fromImage", image}}};
  if (!login.empty()) request.headers.emplace_back("x-registry-auth", login);
  return follow_transfer(api_, std::move(request), std::move(progress));
}

Task<Result<StreamPtr>> DockerEngine::save_image(std::string image) {
  return api_.open({"GET", "/images/get", {{"names", image}}});
}

Task<Result<>> DockerEngine::load_image(Stream& saved) {
  CO_TRY_LET(reply,
             co_await api_.open(
                 {"POST", "/images/load", {{"quiet", "false"}}, {{"content-type", "application/x-tar"}}, {}, &saved}));
  co_return co_await follow_lines(*reply, nullptr);
}

Task<Result<Strings>> DockerEngine::image_ids() {
  CO_TRY_LET(images, co_await api_.call({.path = "/images/json", .query = {{"all", "true"}}}));
  Strings ids;
  for (const Peek image : Peek(images).items()) ids.push_back(image["Id"].text());
  co_return ids;
}

Task<Result<>> DockerEngine::remove_image(std::string name) {
  return get_rid_of({"DELETE", "/images/" + escape_segment(name)});
}

Task<Result<>> DockerEngine::import(std::string image, std::string tar) {
  return follow_transfer(api_,
                         {"POST",
                          "/images/create",
                          {{"fromSrc", "-"}, {"repo", image}},
                          {{"content-type", "application/x-tar"}},
                          std::move(tar)},
                         nullptr);
}

}  // namespace drover
