#include "agent/runtime/native/images/native_images.hpp"

#include "agent/runtime/native/images/layers.hpp"

namespace drover {

std::string NativeImages::config_path(std::string_view id) const {
  return fmt::format("{}/{}.json", context_.folders.images(), split(id, ':').back());
}

Result<> NativeImages::load() {
  const std::string path = context_.folders.images() + "/index";
  TRY_LET(text, exists(path) ? read_file(path, 1U << 28U) : "{}");
  const Result<json::object> stored = parse_json_object(text);
  if (!stored) return while_doing(path, stored.error());
  for (const Peek id : Peek(*stored)["images"].items()) {
    Result<StoredImage> image = read_file(config_path(id.text()), 1U << 26U).and_then(StoredImage::from_config);
    if (!image) return while_doing(config_path(id.text()), image.error());
    index_.add(std::move(*image));
  }
  for (const auto& [name, id] : Peek(*stored)["names"].texts()) index_.name(name, id);
  remove_unused_files();
  return {};
}

Task<Result<>> NativeImages::save_index() {
  return writer_.run<Result<>>(
      [path = context_.folders.images() + "/index", text = index_.text()] { return write_private_file(path, text); });
}

std::shared_ptr<void> NativeImages::hold_layers() {
  ++holds_;
  return {nullptr, [this](void* /*nothing*/) {
            if (--holds_ == 0 && has_unused_files_) remove_unused_files();
          }};
}

void NativeImages::remove_unused_files() {
  has_unused_files_ = holds_ > 0;
  if (has_unused_files_) return;
  std::set<std::string> used;
  std::ranges::transform(index_.layers_in_use(), std::inserter(used, used.end()), layer_name);
  for (const std::string& name : names_in_folder(context_.folders.layers()).value_or(Strings())) {
    if (!used.contains(name) && !name.starts_with("pause-"))
      (void)context_.discard(qualified(context_.folders.layers(), name));
  }
  for (const std::string& name : names_in_folder(context_.folders.images()).value_or(Strings())) {
    if (name.ends_with(".json") && index_.find(fmt::format("sha256:{}", split(name, '.').front())) == nullptr)
      (void)remove_file(qualified(context_.folders.images(), name));
  }
}

void NativeImages::note_failure(const Error& error) {
  if (lowercase(error.message).find("no space left on device") == std::string::npos) return;
  short_of_space_until_ = context_.loop.uptime() + 1min;
  remove_unused_files();
}

std::int64_t NativeImages::size_of(const StoredImage& image) const {
  std::int64_t bytes = 0;
  for (const std::string& layer : image.layers) bytes += size_of_layer(context_.folders, layer);
  return bytes;
}

Task<Result<>> NativeImages::add(std::string config, Strings names, std::string_view action) {
  CO_TRY_LET(image, StoredImage::from_config(config));
  const std::string id = image.id;
  CO_TRY(co_await writer_.run<Result<>>([path = config_path(id), config] { return write_private_file(path, config); }));
  index_.add(std::move(image));
  for (const std::string& name : names) index_.name(name, id);
  context_.events.add({"image", std::string(action), id, {{"name", names.empty() ? id : names.front()}}});
  co_return co_await save_index();
}

Task<Result<std::optional<ImageConfig>>> NativeImages::config_of(std::string image) {
  const StoredImage* found = index_.find(image);
  if (found == nullptr) co_return std::nullopt;
  const Peek settings = Peek(found->config)["config"];
  ImageConfig config{.user = settings["User"].text()};
  for (const auto& volume : settings["Volumes"].members()) config.volumes.emplace_back(volume.key());
  co_return config;
}

Task<Result<std::optional<ImageFacts>>> NativeImages::inspect_image(std::string image) {
  const StoredImage* found = index_.find(image);
  if (found == nullptr) co_return std::nullopt;
  const json::object inspection = index_.inspection_of(*found);
  co_return ImageFacts::of(Peek(inspection));
}

Task<Result<Strings>> NativeImages::image_ids() {
  Strings ids;
  for (const auto& [id, image] : index_.images()) ids.push_back(id);
  co_return ids;
}

Task<Result<>> NativeImages::tag_image(std::string image, std::string tag) {
  const StoredImage* found = index_.find(image);
  if (found == nullptr) co_return fail(Code::not_found, "No such image: {}", printable(image));
  CO_TRY(check_image_name(tag));
  if (cut(tag, '@')) co_return fail(Code::bad_request, "{} has a digest, so it cannot be a tag", quote(tag));
  index_.name(tag, found->id);
  context_.events.add({"image", "tag", found->id, {{"name", listed_image_name(tag)}}});
  co_return co_await save_index();
}

Task<Result<>> NativeImages::untag_image(std::string tag) {
  const StoredImage* found = index_.find(tag);
  if (found == nullptr) co_return {};
  context_.events.add({"image", "untag", found->id, {{"name", found->id}}});
  index_.unname(tag);
  co_return co_await save_index();
}

Task<Result<std::vector<ImageRemoval>>> NativeImages::remove(std::string name, bool is_forced) {
  const StoredImage* found = index_.find(name);
  const std::string id = found == nullptr ? "" : found->id;
  // Its files go only once the index on disk no longer has it.
  const std::shared_ptr<void> hold = hold_layers();
  CO_TRY_LET(steps, index_.remove(name, user_of_(id), is_forced));
  context_.events.add({"image", steps.back().first == "Deleted" ? "delete" : "untag", id, {{"name", id}}});
  CO_TRY(co_await save_index());
  has_unused_files_ = true;
  co_return std::move(steps);
}

Task<Result<>> NativeImages::remove_image(std::string name) {
  if (index_.find(name) != nullptr) CO_TRY(co_await remove(std::move(name), false));
  co_return {};
}

}  // namespace drover
