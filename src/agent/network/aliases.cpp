#include "agent/network/aliases.hpp"

#include "agent/network/joining.hpp"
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
  return !context.assignment.address && needs_of(context.recipe()).network_attachments.contains(default_network);
}

Task<Result<Strings>> Aliases::update(const wire::Directory& directory) {
  for (const auto& [uid, member] : directory.members) {
    if (member->node != host_.settings.node || member->address) continue;
    const std::string name = network_of(member->ns);
    if (networks_.contains(name)) continue;
    CO_TRY(co_await engine_.create_network({name, {name}}, host_.marks()));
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
    Labels marks = host_.marks();
    marks[labels::uid] = uid;
    settled_.erase(uid);
    co_await engine_.set_aliases(std::move(marks), network_of(member->ns), wanted) == true
        ? void(settled_[uid] = wanted)
        : void(has_unsettled_ = true);
  }
  co_return Strings();
}

Result<> Aliases::join(const AssignmentContext& /*errand*/, const wire::Member& member, json::object& body) {
  if (!network_attachments_in(Peek(body)).empty())
    move_onto(body, network_of(member.ns), {{"Aliases", string_list(aliases_of(member))}}, {default_network});
  return {};
}

}  // namespace drover
