#include "dispatcher/directory/parts.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

std::uint64_t hash_of_entry(const std::string& key, const std::string& encoded) {
  const std::string hash = hash_of(key + encoded);
  return std::uint64_t{read_big_endian(hash)} << 32U | read_big_endian(std::string_view(hash).substr(4));
}

template <class Entry>
void copy_entries(const NameMap<std::uint64_t>& keys, const NameMap<Boxed<Entry>>& all, NameMap<Boxed<Entry>>& into) {
  for (const auto& [key, hash] : keys) into[key] = all.at(key);
}

}  // namespace

template <class Entry>
void DirectoryParts::note_entries(Entries<Entry> entries, Hashes Part::* hashes, const wire::Directory& all,
                                  const wire::Directory& delta, Changes& changes) {
  for (const auto& [key, entry] : delta.*entries) {
    if (const Boxed<Entry>* before = lookup(all.*entries, key)) {
      const std::string name = wire::part_of(key, **before);
      Part& part = parts_[name];
      part.sum -= (part.*hashes).extract(key).mapped();
      (changes[name].*entries)[key] = {};
    }
    if (!entry) continue;
    const std::string name = wire::part_of(key, *entry);
    Part& part = parts_[name];
    part.sum += (part.*hashes)[key] = hash_of_entry(key, encode(*entry));
    (changes[name].*entries)[key] = entry;
  }
}

void DirectoryParts::count_needs(const wire::Member& member, std::int64_t step) {
  NameMap<std::int64_t>& needed = needs_[member.node];
  const auto count = [&](const std::string& ns) {
    const std::string part = wire::private_part_of(ns);
    needed[part] += step;
    if (needed[part] == 0) needed.erase(part);
  };
  count(member.ns);
  std::ranges::for_each(member.visited, count);
  if (needed.empty()) needs_.erase(member.node);
}

DirectoryParts::Changes DirectoryParts::note(const wire::Directory& all, const wire::Directory& delta) {
  Changes changes;
  note_entries(&wire::Directory::peers, &Part::peers, all, delta, changes);
  note_entries(&wire::Directory::members, &Part::members, all, delta, changes);
  note_entries(&wire::Directory::services, &Part::services, all, delta, changes);
  note_entries(&wire::Directory::policies, &Part::policies, all, delta, changes);
  for (const auto& [uid, member] : delta.members) {
    if (member) count_needs(*member, 1);
    if (const Boxed<wire::Member>* before = lookup(all.members, uid)) count_needs(**before, -1);
  }
  for (auto& [name, change] : changes) {
    const Part& part = parts_[name];
    if (part.peers.empty() && part.members.empty() && part.services.empty() && part.policies.empty())
      parts_.erase(name);
    change.versions[name] = version_of(name);
  }
  return changes;
}

std::int64_t DirectoryParts::version_of(std::string_view part) const {
  const Part* found = lookup(parts_, part);
  // Positive, and never 0.
  return found == nullptr ? 0 : static_cast<std::int64_t>(found->sum >> 2U) + 1;
}

wire::PartVersions DirectoryParts::shared_versions() const {
  wire::PartVersions versions;
  for (const auto& [name, part] : parts_) {
    if (wire::namespace_of_part(name).empty()) versions[name] = version_of(name);
  }
  return versions;
}

void DirectoryParts::add_whole(const wire::Directory& all, const std::string& part, wire::Directory& message) const {
  message.replaced.push_back(part);
  message.versions[part] = version_of(part);
  const Part* keys = lookup(parts_, part);
  if (keys == nullptr) return;
  copy_entries(keys->peers, all.peers, message.peers);
  copy_entries(keys->members, all.members, message.members);
  copy_entries(keys->services, all.services, message.services);
  copy_entries(keys->policies, all.policies, message.policies);
}

const NameMap<std::int64_t>& DirectoryParts::needed_by(std::string_view node) const {
  static const NameMap<std::int64_t> none;
  const NameMap<std::int64_t>* needed = lookup(needs_, node);
  return needed == nullptr ? none : *needed;
}

}  // namespace drover
