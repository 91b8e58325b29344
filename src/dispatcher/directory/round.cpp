#include "dispatcher/directory/round.hpp"

#include "wire/channel.hpp"

namespace drover {
namespace {

/// A node keeps a namespace's part for this long after its last replica there, since the next Job may come soon.
constexpr Duration time_to_keep_part = 10min;

std::int64_t version_in(const wire::PartVersions& versions, std::string_view part) {
  const std::int64_t* version = lookup(versions, part);
  return version == nullptr ? 0 : *version;
}

}  // namespace

DirectoryRound::Contents DirectoryRound::private_contents(const std::string& node, DirectoryCopy& copy) const {
  Contents contents{.is_private = true};
  const wire::PartVersions none;
  const wire::PartVersions& reported = copy.reported ? *copy.reported : none;
  const NameMap<std::int64_t>& needed = builder_.parts().needed_by(node);
  for (const auto& [part, version] : reported) {
    if (!wire::namespace_of_part(part).empty() && !needed.contains(part)) contents.dropped.push_back(part);
  }
  for (auto& [part, last_needed] : copy.private_parts) {
    if (needed.contains(part)) last_needed = now_;
    if (now_ - last_needed > time_to_keep_part) {
      contents.dropped.push_back(part);
    } else if (delta_.parts.contains(part)) {
      contents.changed.push_back(part);
    }
  }
  for (const std::string& part : contents.dropped) copy.private_parts.erase(part);
  for (const auto& [part, replicas] : needed) {
    if (copy.private_parts.try_emplace(part, now_).second &&
        version_in(reported, part) != builder_.parts().version_of(part))
      contents.whole.push_back(part);
  }
  return contents;
}

DirectoryRound::Contents DirectoryRound::shared_contents(const std::string& node, DirectoryCopy& copy) {
  Contents contents{.is_first = copy.reported.has_value()};
  const Boxed<wire::Peer>* peer = lookup(builder_.all().peers, node);
  const std::int64_t certificates = peer != nullptr && (*peer)->is_proxy ? builder_.certificates_version() : 0;
  if (std::exchange(copy.certificates_version, certificates) != certificates || contents.is_first)
    contents.certificates = certificates == 0 ? Certificates::none : Certificates::all;
  if (!copy.reported) return contents;
  const wire::PartVersions& reported = *copy.reported;
  if (!shared_versions_) shared_versions_ = builder_.parts().shared_versions();
  const wire::PartVersions& present = *shared_versions_;
  for (const auto& [part, version] : present) {
    if (version_in(reported, part) != version) contents.whole.push_back(part);
  }
  for (const auto& [part, version] : reported) {
    if (wire::namespace_of_part(part).empty() && !present.contains(part)) contents.dropped.push_back(part);
  }
  return contents;
}

wire::Directory DirectoryRound::directory_with(const Contents& contents) const {
  wire::Directory message{
      .complete = contents.is_complete, .replaced = contents.dropped, .is_private = contents.is_private};
  for (const std::string& part : contents.dropped) message.versions[part] = 0;
  for (const std::string& part : contents.whole) builder_.parts().add_whole(builder_.all(), part, message);
  const bool has_shared_changes = !contents.is_private && !contents.is_first;
  for (const auto& [part, change] : delta_.parts) {
    const bool is_shared = wire::namespace_of_part(part).empty();
    if (is_shared ? !has_shared_changes : !std::ranges::binary_search(contents.changed, part)) continue;
    // An entry has one shared part and one private part that it can be in, so those of a message never overlap.
    message.peers.insert(change.peers.begin(), change.peers.end());
    message.members.insert(change.members.begin(), change.members.end());
    message.services.insert(change.services.begin(), change.services.end());
    message.policies.insert(change.policies.begin(), change.policies.end());
    message.versions.insert(change.versions.begin(), change.versions.end());
  }
  if (contents.is_private) return message;
  if (contents.is_first) message.cluster = builder_.all().cluster;
  if (contents.is_first || delta_.has_new_settings) message.settings = builder_.all().settings;
  if (contents.is_first || wants_receipts_) message.receipt = receipt_;
  if (contents.certificates != Certificates::unchanged)
    message.certificates = contents.certificates == Certificates::all ? builder_.certificates() : wire::Certificates();
  return message;
}

DirectoryRound::Message DirectoryRound::message_with(const Contents& contents) {
  Message& message = made_[contents];
  if (!message) message = std::make_shared<const std::string>(wire::encode_message(directory_with(contents)));
  return message;
}

std::vector<DirectoryRound::Message> DirectoryRound::messages_for(const std::string& node, DirectoryCopy& copy) {
  Contents own = private_contents(node, copy);
  Contents shared = shared_contents(node, copy);
  const bool has_own = !own.changed.empty() || !own.whole.empty() || !own.dropped.empty();
  (has_own ? own : shared).is_complete = copy.reported && copy.reported->empty();
  copy.reported.reset();
  if (has_own) return {message_with(own), message_with(shared)};
  const auto is_shared = [](const auto& change) { return wire::namespace_of_part(change.first).empty(); };
  const bool has_news = shared.is_first || shared.certificates != Certificates::unchanged || delta_.has_new_settings ||
                        wants_receipts_ || std::ranges::any_of(delta_.parts, is_shared);
  if (has_news) return {message_with(shared)};
  return {};
}

}  // namespace drover
