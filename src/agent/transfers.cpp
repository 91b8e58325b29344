#include "agent/transfers.hpp"

#include "agent/tar.hpp"
#include "agent/volume_files.hpp"
#include "base/encoding.hpp"
#include "base/log.hpp"
#include "base/random.hpp"
#include "base/waiting.hpp"
#include "model/selector.hpp"
#include "wire/channel.hpp"
#include "wire/labels.hpp"
#include "wire/upload.hpp"

namespace drover {
namespace {

constexpr std::string_view mount_point = "/volume";

/// Holds a name in a set for as long as it lives.
class Claim {
 public:
  Claim(std::set<std::string>& names, std::string name)
      : names_(names), name_(std::move(name)), is_ours_(names.insert(name_).second) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (is_ours_) names_.erase(name_);
  }

  const std::string& name() const { return name_; }
  bool is_ours() const { return is_ours_; }

 private:
  std::set<std::string>& names_;
  std::string name_;
  bool is_ours_;
};

/// Passes a stream on, keeping its first bytes.
class Eavesdropper final : public Stream {
 public:
  explicit Eavesdropper(Stream& source) : source_(source) {}

  Task<Result<std::string>> read() override {
    CO_TRY_LET(bytes, co_await source_.read());
    head += bytes.substr(0, tar_block_size - head.size());
    co_return std::move(bytes);
  }
  Task<Result<>> write(std::string_view bytes) override { return source_.write(bytes); }
  void finish_writing() override {}

  std::string head;

 private:
  Stream& source_;
};

std::string copy_helper_name() { return "drover_transfer_" + to_hex(secure_bytes(6)); }

/// A container through which the engine reads and writes the volume. It is started only to remove `request.paths`.
Task<Result<std::string>> make_copy_helper(Host& host, const std::string& name, const wire::Attach& request) {
  CO_TRY_LET(image, co_await host.images.obtain_pause());
  Labels marks = host.marks();
  marks[labels::name] = name;
  marks[labels::transfer] = name_of(request.purpose);
  json::object body{{"Image", image}, {"Labels", string_map(marks)}};
  array_at(body, "Entrypoint").emplace_back("/pause");
  if (request.purpose == wire::Purpose::erase_from_volume) {
    body["WorkingDir"] = mount_point;
    body["Cmd"] = string_list(request.paths);
    body["NetworkDisabled"] = true;
  }
  array_at(object_at(body, "HostConfig"), "Mounts")
      .push_back(json::object{{"Type", "volume"}, {"Source", request.volume.engine_name}, {"Target", mount_point}});
  co_return co_await host.engine.create(name, std::move(body));
}

Task<Result<bool>> has_volume(Host& host, const std::string& name) {
  CO_TRY_LET(volumes, co_await host.engine.list_volumes({}));
  co_return std::ranges::count(volumes, name, &VolumeFacts::name) > 0;
}

Task<Result<>> send_all(Result<StreamPtr> source, Stream& tunnel) {
  CO_TRY(co_await wire::answer_attach(tunnel, source ? Result<>() : Failure(source.error())));
  co_return co_await copy_stream(**source, tunnel);
}

Task<Result<std::string>> make_copy_helper_of_existing(Host& host, const std::string& name,
                                                       const wire::Attach& request) {
  CO_TRY_LET(exists, co_await has_volume(host, request.volume.engine_name));
  if (!exists || host.importing.contains(request.volume.engine_name))
    co_return fail(Code::not_found, "{} has no Docker volume {}", host.settings.node,
                   quote(request.volume.engine_name));
  co_return co_await make_copy_helper(host, name, request);
}

Task<Result<>> send_fingerprints(Engine& engine, const std::string& copy_helper, const Strings& paths, Stream& tunnel) {
  CO_TRY(co_await wire::answer_attach(tunnel, {}));
  const Result<NameMap<std::string>> found =
      co_await fingerprints_in(engine, copy_helper, std::string(mount_point), paths);
  const json::object reply =
      found ? json::object{{"fingerprints", string_map(*found)}} : json::object{{"error", found.error().message}};
  CO_TRY(co_await tunnel.write(to_json(reply)));
  tunnel.finish_writing();
  co_return {};
}

Task<Result<>> take_update(Engine& engine, const std::string& copy_helper, Stream& tunnel) {
  CO_TRY(co_await wire::answer_attach(tunnel, {}));
  wire::Upload upload(tunnel);
  const Result<> outcome = co_await engine.put_files(copy_helper, std::string(mount_point), upload);
  co_await upload.answer(outcome);
  co_return outcome;
}

Task<Result<>> run_to_its_end(Engine& engine, const std::string& copy_helper) {
  CO_TRY(co_await engine.start(copy_helper));
  for (std::int64_t looks = 0;; ++looks) {
    CO_TRY_LET(found, co_await engine.inspect(copy_helper));
    const ContainerFacts facts = found.value_or(ContainerFacts{.state = RunState::exited, .exit_code = EINTR});
    if (facts.state == RunState::exited && facts.exit_code == 0) co_return {};
    if (facts.state == RunState::exited)
      co_return fail(Code::failed, "cannot remove a file: {}",
                     std::generic_category().message(static_cast<int>(facts.exit_code)));
    co_await sleep(back_off(5ms, looks, 1s));
  }
}

/// Exports, surveys, updates or erases from a volume that the node has.
Task<> serve_existing_volume(Host& host, const wire::Attach& request, Stream& tunnel) {
  Engine& engine = host.engine;
  const Claim name(host.copy_helpers, copy_helper_name());
  const Result<std::string> copy_helper = co_await make_copy_helper_of_existing(host, name.name(), request);
  if (!copy_helper) {
    (void)co_await wire::answer_attach(tunnel, Failure(copy_helper.error()));
    co_return;
  }
  if (request.purpose == wire::Purpose::export_volume) {
    (void)co_await send_all(co_await engine.get_files(*copy_helper, qualified(mount_point, ".")), tunnel);
  } else if (request.purpose == wire::Purpose::survey_volume) {
    (void)co_await send_fingerprints(engine, *copy_helper, request.paths, tunnel);
  } else if (request.purpose == wire::Purpose::update_volume) {
    (void)co_await take_update(engine, *copy_helper, tunnel);
  } else {
    (void)co_await wire::answer_attach(tunnel, co_await run_to_its_end(engine, *copy_helper));
  }
  (void)co_await engine.remove(*copy_helper);
}

Task<Result<>> fill_volume(Host& host, const std::string& name, const wire::Attach& request, Stream& upload,
                           std::string& copy_helper) {
  CO_TRY(co_await host.engine.create_volume(request.volume, host.marks()));
  CO_TRY_LET(id, co_await make_copy_helper(host, name, request));
  copy_helper = id;
  Eavesdropper archive(upload);
  CO_TRY(co_await host.engine.put_files(id, std::string(mount_point), archive));
  // The engine may stop at the archive's end mark, before the sender has said that it is whole.
  CO_TRY(co_await read_to_end(archive, 1U << 20U));
  if (archive.head.empty()) co_return fail(Code::bad_request, "the archive is empty");
  // The engine passes over the owner and the mode of the top folder, on which a database insists.
  std::optional<ArchivedFile> top = top_folder_of(archive.head);
  if (!top) co_return {};
  top->path = qualified(mount_point.substr(1), "");
  co_return co_await host.engine.put_files(id, "/", make_tar({*top}));
}

Task<Result<>> import_volume(Host& host, const wire::Attach& request, Stream& tunnel, wire::Upload& upload) {
  const std::string& volume = request.volume.engine_name;
  Result<> is_free = (co_await has_volume(host, volume)).and_then([&](bool exists) {
    return exists
               ? fail(Code::conflict,
                      "{} has a Docker volume {} already, and an import overwrites nothing; rebind to it, or remove it",
                      host.settings.node, quote(volume))
               : Result<>();
  });
  if (!is_free) co_return co_await wire::answer_attach(tunnel, is_free);
  const Claim claim(host.importing, volume);
  CO_TRY(co_await wire::answer_attach(
      tunnel, claim.is_ours() ? Result<>() : fail(Code::conflict, "it is being imported already")));
  const Claim name(host.copy_helpers, copy_helper_name());
  std::string copy_helper;
  Result<> outcome = co_await fill_volume(host, name.name(), request, upload, copy_helper);
  // Until its copy helper has gone, the volume counts as unfinished.
  if (Result<> removed = copy_helper.empty() ? Result<>() : co_await host.engine.remove(copy_helper); outcome)
    outcome = std::move(removed);
  if (!outcome) (void)co_await host.engine.remove_volume(volume);
  co_await upload.answer(outcome);
  co_return outcome;
}

}  // namespace

Task<> serve_transfer(Host& host, wire::Attach request, StreamPtr tunnel, std::function<void()> on_imported) {
  if (request.purpose == wire::Purpose::image) {
    (void)co_await send_all(co_await host.engine.save_image(request.image), *tunnel);
  } else if (request.purpose == wire::Purpose::own_image) {
    (void)co_await wire::answer_attach(*tunnel, co_await host.images.own(request.image));
  } else if (request.purpose == wire::Purpose::collect_image) {
    (void)co_await wire::answer_attach(*tunnel, co_await host.images.collect(request.image));
  } else if (request.purpose != wire::Purpose::import_volume) {
    co_await serve_existing_volume(host, request, *tunnel);
  } else if (wire::Upload upload(*tunnel); co_await import_volume(host, request, *tunnel, upload)) {
    on_imported();
  }
}

Task<> clear_abandoned_transfers(Host& host, Inventory& inventory) {
  for (const Tenant& container : inventory.containers) {
    const std::string* purpose = lookup(container.labels, labels::transfer);
    if (purpose == nullptr || !has_labels(container.labels, host.marks()) || host.copy_helpers.contains(container.name))
      continue;
    // The inventory may be from before a transfer ended well.
    if (!(co_await host.engine.inspect(container.id)).value_or(std::nullopt) ||
        !co_await host.engine.remove(container.id))
      continue;
    for (const std::string& volume :
         *purpose == name_of(wire::Purpose::import_volume) ? container.volumes : Strings()) {
      log::warning("removing the volume {}, whose import was cut off", volume);
      (void)co_await host.engine.remove_volume(volume);
      std::erase_if(inventory.volumes, [&](const VolumeFacts& known) { return known.name == volume; });
    }
  }
}

}  // namespace drover
