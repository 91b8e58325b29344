#include "agent/volumes/transfers.hpp"

#include "agent/images/image_links.hpp"
#include "agent/volumes/volume_files.hpp"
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

/// Holds a name in a set for as long as it lives.
class NameLock {
 public:
  NameLock(std::set<std::string>& names, std::string name)
      : names_(names), name_(std::move(name)), is_ours_(names.insert(name_).second) {}
  NameLock(const NameLock&) = delete;
  NameLock& operator=(const NameLock&) = delete;
  ~NameLock() {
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
class HeadRecorder final : public Stream {
 public:
  explicit HeadRecorder(Stream& source) : source_(source) {}

  Task<Result<std::string>> read() override {
    CO_TRY_LET(bytes, co_await source_.read());
    head += bytes.substr(0, longest_tar_headers - head.size());
    co_return std::move(bytes);
  }
  Task<Result<>> write(std::string_view bytes) override { return source_.write(bytes); }
  void finish_writing() override {}

  std::string head;

 private:
  Stream& source_;
};

std::string new_lease_name() { return "drover_transfer_" + to_hex(secure_bytes(6)); }

VolumeLease transfer_lease(const Host& host, const std::string& name, const wire::Attach& request) {
  VolumeLease lease{name, host.node_labels(), request.volume.engine_name};
  lease.labels[labels::name] = name;
  lease.labels[labels::transfer] = name_of(request.purpose);
  return lease;
}

Task<Result<bool>> has_volume(Host& host, const std::string& name) {
  CO_TRY_LET(volumes, co_await host.volumes.list_volumes({}));
  co_return std::ranges::count(volumes, name, &VolumeFacts::name) > 0;
}

Task<Result<>> send_all(Result<StreamPtr> source, Stream& tunnel) {
  CO_TRY(co_await wire::answer_attach(tunnel, source ? Result<>() : Failure(source.error())));
  co_return co_await copy_stream(**source, tunnel);
}

Task<Result<>> check_volume_exists(Host& host, const std::string& name) {
  CO_TRY_LET(exists, co_await has_volume(host, name));
  if (exists && !host.importing.contains(name)) co_return {};
  co_return fail(Code::not_found, "{} has no Docker volume {}", host.settings.node, quote(name));
}

Task<Result<>> send_fingerprints(OpenVolume& volume, const Strings& paths, Stream& tunnel) {
  CO_TRY(co_await wire::answer_attach(tunnel, {}));
  const Result<NameMap<std::string>> found = co_await fingerprints_in(volume, paths);
  const json::object reply =
      found ? json::object{{"fingerprints", string_map(*found)}} : json::object{{"error", found.error().message}};
  CO_TRY(co_await tunnel.write(to_json(reply)));
  tunnel.finish_writing();
  co_return {};
}

Task<Result<>> take_update(OpenVolume& volume, Stream& tunnel) {
  CO_TRY(co_await wire::answer_attach(tunnel, {}));
  wire::Upload upload(tunnel);
  const Result<> outcome = co_await volume.write_tar(upload);
  co_await upload.answer(outcome);
  co_return outcome;
}

/// Exports, fingerprints, updates or erases from a volume that the node has.
Task<Result<>> serve_existing_volume(Host& host, const wire::Attach& request, Stream& tunnel) {
  const NameLock name(host.transfer_leases, new_lease_name());
  if (const Result<> exists = co_await check_volume_exists(host, request.volume.engine_name); !exists)
    co_return co_await wire::answer_attach(tunnel, exists);
  const VolumeLease lease = transfer_lease(host, name.name(), request);
  if (request.purpose == wire::Purpose::erase_from_volume)
    co_return co_await wire::answer_attach(tunnel, co_await host.volumes.erase_files(lease, request.paths));

  const Result<std::unique_ptr<OpenVolume>> opened = co_await host.volumes.open_volume(lease);
  if (!opened) co_return co_await wire::answer_attach(tunnel, Failure(opened.error()));
  OpenVolume& volume = **opened;
  if (request.purpose == wire::Purpose::export_volume) {
    (void)co_await send_all(co_await volume.read_tar("."), tunnel);
  } else if (request.purpose == wire::Purpose::survey_volume) {
    (void)co_await send_fingerprints(volume, request.paths, tunnel);
  } else {
    (void)co_await take_update(volume, tunnel);
  }
  co_return co_await volume.close();
}

Task<Result<>> unpack_upload(OpenVolume& volume, Stream& upload) {
  HeadRecorder archive(upload);
  CO_TRY(co_await volume.write_tar(archive));
  // The runtime may stop at the archive's end mark, before the sender has said that it is whole.
  CO_TRY(co_await read_to_end(archive, 1U << 20U));
  if (archive.head.empty()) co_return fail(Code::bad_request, "the archive is empty");
  // A database insists on the owner and the mode of the top folder, which `write_tar` leaves alone.
  const Result<TarEntry> first = first_entry_of(archive.head, 0);
  if (!first || first->name != "./") co_return {};
  const FileHeader& top = first->header;
  co_return co_await volume.write_files({{.mode = top.mode, .user = top.user, .group = top.group}});
}

Task<Result<>> fill_volume(Host& host, const std::string& lease_name, const wire::Attach& request, Stream& upload) {
  CO_TRY(co_await host.volumes.create_volume(request.volume, host.node_labels()));
  CO_TRY_LET(volume, co_await host.volumes.open_volume(transfer_lease(host, lease_name, request)));
  const Result<> unpacked = co_await unpack_upload(*volume, upload);
  // Until its lease has gone, the volume counts as unfinished.
  const Result<> closed = co_await volume->close();
  co_return unpacked ? closed : unpacked;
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
  const NameLock lock(host.importing, volume);
  CO_TRY(co_await wire::answer_attach(
      tunnel, lock.is_ours() ? Result<>() : fail(Code::conflict, "it is being imported already")));
  const NameLock name(host.transfer_leases, new_lease_name());
  const Result<> outcome = co_await fill_volume(host, name.name(), request, upload);
  if (!outcome) (void)co_await host.volumes.remove_volume(volume);
  co_await upload.answer(outcome);
  co_return outcome;
}

}  // namespace

Task<> serve_transfer(Host& host, wire::Attach request, StreamPtr tunnel, std::function<void()> on_imported) {
  if (request.purpose == wire::Purpose::image) {
    (void)co_await send_image(host.runtime.images(), request, *tunnel);
  } else if (request.purpose == wire::Purpose::own_image) {
    (void)co_await wire::answer_attach(*tunnel, co_await host.images.own(request.image));
  } else if (request.purpose == wire::Purpose::collect_image) {
    (void)co_await wire::answer_attach(*tunnel, co_await host.images.collect(request.image));
  } else if (request.purpose != wire::Purpose::import_volume) {
    (void)co_await serve_existing_volume(host, request, *tunnel);
  } else if (wire::Upload upload(*tunnel); co_await import_volume(host, request, *tunnel, upload)) {
    on_imported();
  }
}

Task<> clear_abandoned_transfers(Host& host, Inventory& inventory) {
  for (const VolumeLease& lease : inventory.transfer_leases) {
    if (!has_labels(lease.labels, host.node_labels()) || host.transfer_leases.contains(lease.name)) continue;
    // The inventory may be from before a transfer ended well.
    const Result<bool> was_abandoned = co_await host.volumes.break_lease(lease.name);
    if (!was_abandoned.value_or(false) || lease.labels.at(labels::transfer) != name_of(wire::Purpose::import_volume))
      continue;
    log::warning("removing the volume {}, whose import was cut off", lease.volume);
    (void)co_await host.volumes.remove_volume(lease.volume);
    std::erase_if(inventory.volumes, [&](const VolumeFacts& known) { return known.name == lease.volume; });
  }
}

}  // namespace drover
