// Pulls an image from its registry.

#include "agent/runtime/native/images/layers.hpp"
#include "agent/runtime/native/images/native_images.hpp"
#include "io/confined_transfers.hpp"
#include "io/digest.hpp"

namespace drover {
namespace {

constexpr std::size_t layers_fetched_at_once = 3;
constexpr std::int64_t tries_for_a_layer = 3;
/// A registry that sends nothing for this long is given up.
constexpr Duration longest_silence_of_registry = 2min;

/// Counts what comes, and fails when nothing does.
class WatchedDownload final : public Stream {
 public:
  WatchedDownload(StreamPtr source, std::function<void(std::int64_t)> count)
      : source_(std::move(source)), count_(std::move(count)) {}

  Task<Result<std::string>> read() override {
    CO_TRY_LET(bytes, co_await with_timeout(longest_silence_of_registry, source_->read()));
    count_(std::ssize(bytes));
    co_return std::move(bytes);
  }
  Task<Result<>> write(std::string_view bytes) override { return source_->write(bytes); }
  void finish_writing() override {}

 private:
  StreamPtr source_;
  std::function<void(std::int64_t)> count_;
};

class LayerFetcher {
 public:
  LayerFetcher(NativeContext& context, Registry& registry, std::string repository, ImageStore::Progress progress)
      : context_(context), registry_(registry), repository_(std::move(repository)), progress_(std::move(progress)) {}

  /// `blobs` are the manifest's, in the order of the image's `layers`.
  Task<Result<>> fetch_missing(std::vector<Peek> blobs, Strings layers) {
    if (blobs.size() != layers.size())
      co_return fail(Code::failed, "its manifest and its configuration differ in the number of layers");
    std::vector<Task<>> fetches;
    std::set<std::string> seen;
    for (std::size_t index = 0; index < layers.size(); ++index) {
      if (seen.insert(layers[index]).second && !has_layer(context_.folders, layers[index]))
        fetches.push_back(fetch_in_turn(blobs[index], layers[index]));
    }
    total_ = std::ssize(layers);
    done_ = total_ - std::ssize(fetches);
    co_await first_of(all_of(std::move(fetches)), has_failed_.wait());
    co_return outcome_;
  }

 private:
  void tell() const {
    if (progress_)
      progress_(fmt::format("{} of {} done, {} MiB fetched", done_, counted(total_, "layer"), bytes_ >> 20));
  }

  Task<Result<>> fetch(Peek blob, std::string layer) {
    const std::string digest = blob["digest"].text();
    if (!is_digest(digest)) co_return fail(Code::failed, "its manifest names a layer by no digest");
    CO_TRY_LET(draft, make_scratch_folder(context_));
    CO_TRY_LET(source, co_await with_timeout(longest_silence_of_registry, registry_.open_blob(repository_, digest)));
    WatchedDownload download(std::move(source), [this](std::int64_t count) {
      bytes_ += count;
      tell();
    });
    CO_TRY_LET(found, co_await write_file_from(context_.threads, download, *draft + "/blob", blob["size"].integer()));
    if (found != digest)
      co_return fail(Code::failed, "what it sent for the layer {:.19} does not have that digest", digest);
    co_return co_await context_.threads.run<Result<>>(
        [folders = context_.folders, draft, layer] { return finish_layer(folders, *draft, layer); });
  }

  Task<> fetch_in_turn(Peek blob, std::string layer) {
    Semaphore::Turn turn(turns_);
    co_await turn.wait();
    Result<> fetched = co_await fetch(blob, layer);
    for (std::int64_t tries = 1; !fetched && fetched.error().code == Code::unavailable && tries < tries_for_a_layer;
         ++tries) {
      co_await sleep(back_off(500ms, tries, 5s));
      fetched = co_await fetch(blob, layer);
    }
    ++done_;
    tell();
    if (fetched) co_return;
    outcome_ = std::move(fetched);
    has_failed_.notify();
  }

  NativeContext& context_;
  Registry& registry_;
  std::string repository_;
  ImageStore::Progress progress_;
  Semaphore turns_{layers_fetched_at_once};
  std::int64_t total_ = 0;
  std::int64_t done_ = 0;
  std::int64_t bytes_ = 0;
  Result<> outcome_;
  Signal has_failed_;
};

}  // namespace

Task<Result<>> NativeImages::pull_from_registry(std::string image, RegistryLogin login, Progress progress) {
  const std::shared_ptr<void> hold = hold_layers();
  Registry registry = access_.registry_at(registry_of(image), std::move(login));
  const auto [repository, reference] = repository_and_reference(image);
  CO_TRY_LET(manifest, co_await with_timeout(longest_silence_of_registry, registry.manifest_of(repository, reference)));
  Strings names{fmt::format("{}@{}", repository_of(image), manifest.digest)};
  if (!cut(image, '@')) names.insert(names.begin(), listed_image_name(image));
  if (manifest.is_index()) {
    CO_TRY_LET(entry, manifest_for_host(Peek(manifest.contents)["manifests"]));
    const std::string digest = Peek(entry)["digest"].text();
    if (!is_digest(digest)) co_return fail(Code::failed, "its index names a manifest by no digest");
    CO_TRY_LET(own, co_await with_timeout(longest_silence_of_registry, registry.manifest_of(repository, digest)));
    manifest = std::move(own);
  }
  const std::string id = Peek(manifest.contents)["config"]["digest"].text();
  if (!is_digest(id))
    co_return fail(Code::failed, "its manifest names no configuration, as one of schema 1 does; push the image anew");
  CO_TRY_LET(config, co_await with_timeout(longest_silence_of_registry, registry.read_blob(repository, id)));
  CO_TRY_LET(stored, StoredImage::from_config(config));
  LayerFetcher fetcher(context_, registry, repository, std::move(progress));
  CO_TRY(co_await fetcher.fetch_missing(Peek(manifest.contents)["layers"].items(), stored.layers));
  co_return co_await add(std::move(config), std::move(names), "pull");
}

Task<Result<>> NativeImages::pull(std::string image, std::optional<RegistryLogin> login, Progress progress) {
  CO_TRY(check_image_name(image));
  const Result<> pulled = co_await pull_from_registry(image, login.value_or(RegistryLogin()), std::move(progress));
  if (pulled) co_return {};
  note_failure(pulled.error());
  // From a runtime, `unavailable` would mean that it could not be asked itself.
  co_return fail(Code::failed, "the registry {}: {}", registry_of(image), pulled.error().message);
}

}  // namespace drover
