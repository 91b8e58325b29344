#include "agent/images/image_ledger.hpp"

#include <set>

#include "agent/checkpoint.hpp"
#include "base/log.hpp"

namespace drover {

void ImageLedger::Entry::describe(Fields<Entry>& fields) {
  fields.add("names", &Entry::names);
  fields.add("brought", &Entry::brought);
}

void ImageLedger::Record::describe(Fields<Record>& fields) { fields.add("images", &Record::images); }

void ImageLedger::keep_in(Checkpoint& checkpoint) {
  checkpoint_ = &checkpoint;
  const Result<std::string> text = checkpoint.read();
  if (text && text->empty()) return;
  Result<Record> saved = text.and_then([](const std::string& json) { return decode<Record>(json, "images"); });
  if (!saved) {
    log::error("cannot tell which images Drover brought, so those that are here stay: {}", saved.error().message);
    return;
  }
  record_ = std::move(*saved);
}

Task<> ImageLedger::save() {
  if (checkpoint_ == nullptr) co_return;
  if (const Result<> written = co_await checkpoint_->write(encode(record_)); !written)
    log::error("cannot record which images Drover brought: {}", written.error().message);
}

Task<> ImageLedger::add(std::string id, Strings names, Time now) {
  Entry& entry = record_.images[id];
  entry.brought = now;
  for (std::string& name : names) {
    if (std::ranges::count(entry.names, name) == 0) entry.names.push_back(std::move(name));
  }
  co_await save();
}

Task<> ImageLedger::keep_only(const std::vector<ImageFacts>& present, Time listed) {
  std::set<std::string_view> ids;
  for (const ImageFacts& image : present) ids.insert(image.id);
  const auto is_gone = [&](const auto& entry) { return entry.second.brought < listed && !ids.contains(entry.first); };
  if (std::erase_if(record_.images, is_gone) > 0) co_await save();
}

Strings ImageLedger::collectable_names_of(const ImageFacts& image) const {
  const Entry* entry = lookup(record_.images, image.id);
  if (entry != nullptr && image.tags.empty()) return image.digests.empty() ? Strings{image.id} : image.digests;
  Strings names;
  std::ranges::copy_if(image.tags, std::back_inserter(names), [&](const std::string& tag) {
    return is_pinned_name(tag) || is_built_image(tag) ||
           (entry != nullptr && std::ranges::count(entry->names, tag) > 0);
  });
  return names;
}

Strings ImageLedger::collectable_names(std::vector<ImageFacts> present) const {
  std::ranges::sort(present, {}, [this](const ImageFacts& image) {
    const Entry* entry = lookup(record_.images, image.id);
    return std::pair(entry == nullptr ? Time() : entry->brought, std::string_view(image.id));
  });
  Strings names;
  for (const ImageFacts& image : present) std::ranges::move(collectable_names_of(image), std::back_inserter(names));
  return names;
}

}  // namespace drover
