#include "agent/network/aliases.hpp"

#include "base/encoding.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

Strings aliases_of(const wire::Member& member, const wire::Directory& directory = {}) {
  Strings all;
  for (const std::string& service : member.services) {
    for (const std::string& name : wire::names_of_service(member.ns, service, member.ns)) {
      all.push_back(name);
      if (!member.host.empty()) all.push_back(fmt::format("{}.{}", member.host, name));
    }
    if (const Boxed<wire::ServiceEntry>* entry = lookup(directory.services, qualified(member.ns, service)))
      std::ranges::copy((*entry)->spec.aliases, std::back_inserter(all));
  }
  for (const auto& [scope, names] : member.scopes) all.insert(all.end(), names.begin(), names.end());
  return all;
}

}  // namespace

std::string Aliases::network_of(std::string_view ns) const {
  return fmt::format("{}{}.{}", own_network_prefix, ns, short_hash(host_.cluster + host_.settings.node, 6));
}

bool Aliases::is_for(const AssignmentContext& context) const {
  return !context.assignment.address &&
         needs_of(context.replica_template()).network_attachments.contains(default_network);
}

Task<Result<Strings>> Aliases::update(const wire::Directory& directory) {
  for (const auto& [uid, member] : directory.members) {
    if (member->node != host_.settings.node || member->address) continue;
    const std::string name = network_of(member->ns);
    if (networks_.contains(name)) continue;
    CO_TRY(co_await host_.runtime.networks().create_network({name, {name}}, host_.node_labels()));
    networks_.insert(name);
  }
  co_return Strings();
}

Task<Strings> Aliases::finish(const wire::Directory& directory) {
  std::erase_if(settled_, [&](const auto& entry) { return !directory.members.contains(entry.first); });
  has_unsettled_ = false;
  for (const auto& [uid, member] : directory.members) {
    if (member->node != host_.settings.node || member->address) continue;
    const Strings wanted = aliases_of(*member, directory);
    if (const Strings* known = lookup(settled_, uid); known != nullptr && *known == wanted) continue;
    Labels labels = host_.node_labels();
    labels[labels::uid] = uid;
    settled_.erase(uid);
    const Result<bool> is_set =
        co_await host_.runtime.networks().set_aliases(std::move(labels), network_of(member->ns), wanted);
    if (is_set.value_or(false)) {
      settled_[uid] = wanted;
    } else {
      has_unsettled_ = true;
    }
  }
  co_return Strings();
}

void Aliases::join(const AssignmentContext& /*context*/, const wire::Member& member, SandboxSpec& sandbox) {
  sandbox.interface =
      SandboxInterface{.network = network_of(member.ns), .aliases = aliases_of(member), .replaces = {default_network}};
}

}  // namespace drover
