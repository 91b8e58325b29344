#include "formats/binds/binds.hpp"

#include "formats/binds/bind_history.hpp"
#include "formats/binds/bind_volumes.hpp"
#include "formats/binds/carrying.hpp"
#include "formats/mounter.hpp"

namespace drover {
namespace {

using Sort = FileInfo::Sort;
using Mode = Bind::Mode;

/// Binds whose sources lie within the first one's.
using BindGroup = std::vector<const Bind*>;

bool is_within_any(std::string_view path, std::string_view folders) {
  return std::ranges::any_of(split(folders, ' '), [path](std::string_view folder) { return is_within(path, folder); });
}

/// What every host has of its own.
bool is_of_the_system(const Bind& bind) {
  if (bind.is_the_projects || is_within(bind.source, "/run/media")) return false;
  return bind.source == "/" ||
         is_within_any(bind.source,
                       "/dev /proc /sys /run /var/run /var/log /var/lib/docker /lib/modules /usr/src /etc/localtime "
                       "/etc/timezone /etc/machine-id /etc/os-release /etc/hostname /etc/passwd /etc/group "
                       "/etc/ssl/certs /usr/share/zoneinfo /tmp/.X11-unix");
}

/// A folder such as /run/mysqld or /var/log/shop, through which one service may hand a socket or a log to another.
bool may_be_a_meeting_place(const std::string& path) {
  return is_within_any(folder_of(path), "/run /var/run /var/log") && !path.ends_with(".sock") &&
         !is_within_any(path, "/run/dbus /var/run/dbus /run/udev");
}

bool seems_a_file(const Bind& bind) {
  return last_part_of(bind.source).find('.', 1) != std::string::npos && cut(last_part_of(bind.target), '.') &&
         !bind.target.ends_with(".d");
}

bool is_written(const BindGroup& group) { return !std::ranges::all_of(group, &Bind::is_read_only); }

bool wishes_for(const BindGroup& group, Mode mode) { return std::ranges::count(group, mode, &Bind::mode) > 0; }

bool is_on_each_node(const Bind* bind) { return Peek(bind->owner->body)["spec"]["per"].text() == "node"; }

std::set<const Document*> owners_in(const BindGroup& group) {
  std::set<const Document*> owners;
  for (const Bind* bind : group) owners.insert(bind->owner);
  return owners;
}

/// A bind that nothing writes to, and that overlaps none that is written to, is a group of its own.
std::vector<BindGroup> group_by_overlap(BindGroup binds) {
  std::ranges::stable_sort(binds, {}, [](const Bind* bind) { return bind->source.size(); });
  std::vector<BindGroup> trees;
  for (const Bind* bind : binds) {
    const auto holds_it = [bind](const BindGroup& tree) { return is_within(bind->source, tree.front()->source); };
    const auto tree = std::ranges::find_if(trees, holds_it);
    if (tree == trees.end()) {
      trees.push_back({bind});
    } else {
      tree->push_back(bind);
    }
  }
  std::vector<BindGroup> groups;
  for (BindGroup& tree : trees) {
    BindGroup live;
    for (const Bind* bind : tree) {
      const auto writes_there = [bind](const Bind* other) {
        return !other->is_read_only &&
               (is_within(bind->source, other->source) || is_within(other->source, bind->source));
      };
      if (std::ranges::any_of(tree, writes_there)) {
        live.push_back(bind);
      } else {
        groups.push_back({bind});
      }
    }
    if (!live.empty()) groups.push_back(std::move(live));
  }
  // What is written has fewer choices of a node, so it goes first.
  std::ranges::stable_partition(groups, is_written);
  return groups;
}

class BindPlanner {
 public:
  BindPlanner(Conversion& conversion, const ProjectBinds& project)
      : conversion_(conversion),
        environment_(conversion.environment),
        project_(project),
        carrier_(conversion),
        volumes_(conversion, project) {
    for (const Bind& bind : project.binds) {
      if (chooses_its_nodes(*bind.owner)) self_placed_.insert(bind.owner);
    }
  }

  void mount_all() {
    BindGroup of_the_system;
    BindGroup rest;
    for (const Bind& bind : project_.binds) {
      if (bind.mode == Mode::carry) {
        carry_or_refuse(bind);
      } else if (bind.mode == Mode::each_node) {
        mount_host_path(bind, bind.source, true);
      } else {
        if (bind.mode == Mode::none && is_of_the_system(bind)) {
          of_the_system.push_back(&bind);
        } else {
          rest.push_back(&bind);
        }
      }
    }
    mount_system_paths(of_the_system);
    groups_ = group_by_overlap(rest);
    for (const BindGroup& group : groups_) {
      if (is_written(group)) {
        mount_data(group);
      } else {
        mount_read_only(*group.front());
      }
    }
    carrier_.make_mount_points();
  }

 private:
  bool exists(const Bind& bind) const { return environment_.look_at(bind.source).sort != Sort::missing; }
  std::string shown(const Bind& bind) const { return environment_.shown(bind.source); }

  Peek live_owner_of(const Bind& bind) const { return live_object_of(conversion_, *bind.owner); }

  void note(const Bind& bind, std::string_view words) {
    conversion_.diagnostics.notes.push_back(fmt::format("{}: note: {} {}", bind.origin.place(), shown(bind), words));
  }

  void carry_or_refuse(const Bind& bind) {
    if (!exists(bind)) return bind.origin.refuse(shown(bind) + " does not exist");
    if (const Result<> carried = carrier_.carry(bind); !carried)
      return bind.origin.refuse("it cannot be carried along, since " + carried.error().message);
    note(bind, "is carried along, as a copy that cannot be written to");
  }

  static void mount_host_path(const Bind& bind, const std::string& path, bool is_on_every_node) {
    if (!bind.options.empty()) return add_engine_bind(bind, path);
    json::object source;
    slot_at(source, "hostPath.path") = path;
    if (is_on_every_node && !bind.is_read_only) slot_at(source, "hostPath.shared") = true;
    json::object how{{"mountPath", bind.target}};
    if (bind.is_read_only) how["readOnly"] = true;
    Mounter(*bind.owner)
        .mount(container_of(bind), path == "/" ? "root" : last_part_of(path), std::move(source), std::move(how));
  }

  /// Unlike a `hostPath`, this has the engine make a folder that is missing.
  static void add_engine_bind(const Bind& bind, const std::string& path) {
    Strings options = bind.options;
    if (bind.is_read_only) options.insert(options.begin(), "ro");
    append_at(
        container_of(bind), "docker.HostConfig.Binds",
        json::string(fmt::format("{}:{}{}{}", path, bind.target, options.empty() ? "" : ":", join(options, ","))));
  }

  void place_together(const BindGroup& group) {
    const std::string name = bind_volume_name(conversion_, project_, *group.front());
    for (const Bind* bind : group) {
      if (!is_on_each_node(bind))
        object_in(bind->owner->body, "spec.template.sharedOnNode")[name] = group.front()->source;
    }
  }

  void mount_system_paths(const BindGroup& binds) {
    BindGroup meeting;
    for (const Bind* bind : binds) {
      if (may_be_a_meeting_place(bind->source)) meeting.push_back(bind);
    }
    std::set<const Bind*> shared;
    for (const BindGroup& group : group_by_overlap(meeting)) {
      if (owners_in(group).size() == 1) continue;
      place_together(group);
      shared.insert(group.begin(), group.end());
    }
    for (const Bind* bind : binds) {
      if (shared.contains(bind)) {
        add_engine_bind(*bind, bind->source);
      } else {
        mount_host_path(*bind, bind->source, true);
      }
    }
  }

  /// The paths are those of whichever node runs the replicas.
  void leave_to_node(const BindGroup& group, std::string_view why) {
    const bool is_made = is_written(group) && group.front()->may_be_made && !exists(*group.front());
    for (const Bind* bind : group) {
      if (is_made) {
        add_engine_bind(*bind, bind->source);
      } else {
        mount_host_path(*bind, bind->source, false);
      }
    }
    group.front()->origin.warn(fmt::format("{} is that of whichever node runs the replica, since {}, and {}",
                                           shown(*group.front()), why,
                                           is_made ? "is made empty where it is missing" : "must exist there"));
  }

  /// Mounts the node's own path, and keeps all its users on one node, unless a lone service has chosen its nodes
  /// itself.
  void share_on_node(const BindGroup& group, std::string_view why) {
    leave_to_node(group, why);
    if (!is_self_placed(group) || owners_in(group).size() > 1) place_together(group);
  }

  /// `place` is where the group's outermost path is.
  void pin(const BindGroup& group, const HostData& place) {
    Strings owners;
    for (const Bind* bind : group) {
      const std::string inner = path_below(bind->source, group.front()->source);
      const std::string path = inner.empty() ? place.path : qualified(place.path, inner);
      if (bind->may_be_made) {
        add_engine_bind(*bind, path);
      } else {
        mount_host_path(*bind, path, false);
      }
      slot_at(bind->owner->body, "spec.placement.nodes") = string_list({place.node});
      if (std::ranges::count(owners, bind->owner->name()) == 0) owners.push_back(bind->owner->name());
    }
    const bool is_local = place.path == group.front()->source && place.node == environment_.own_node();
    note(*group.front(), fmt::format("is {}, so {} {} pinned to {}",
                                     is_local ? "this machine's own" : fmt::format("{} there", place.path),
                                     join_some(owners), owners.size() == 1 ? "is" : "are", place.node));
  }

  bool is_for_project_token() const { return environment_.is_confined() || conversion_.options.is_for_project; }

  bool can_pin_here(const BindGroup& group) const {
    if (environment_.own_node().empty() || is_for_project_token()) return false;
    // Groups that share a service go to one node, so all of them must be able to.
    std::set<const Document*> owners = owners_in(group);
    for (std::size_t before = 0; before != owners.size();) {
      before = owners.size();
      for (const BindGroup& other : groups_) {
        if (std::ranges::any_of(other, [&](const Bind* bind) { return owners.contains(bind->owner); }))
          owners.merge(owners_in(other));
      }
    }
    return can_be_pinned(conversion_, std::move(owners), environment_.own_node());
  }

  bool is_self_placed(const BindGroup& group) const {
    return std::ranges::any_of(group, [this](const Bind* bind) { return self_placed_.contains(bind->owner); });
  }

  bool has_volume(const BindGroup& group) const {
    const Bind& root = *group.front();
    return !wishes_for(group, Mode::pin) && volumes_.overlaps(namespace_of(conversion_, *root.owner), root.source);
  }

  void keep_in_volume(const BindGroup& group) {
    const Bind& root = *group.front();
    if (environment_.look_at(root.source).sort == Sort::other)
      return root.origin.refuse(shown(root) + " is no file or folder that can be read and copied to a node");
    if (root.is_read_only && !root.is_the_projects && root.mode != Mode::volume && !has_volume(group))
      return root.origin.refuse(fmt::format(
          "{} holds a path that is written to, so all of it would be copied to a node; say volume or eachNode for it "
          "in x-drover.binds",
          shown(root)));
    for (const Bind* bind : group) {
      const auto is_label = [](const std::string& option) { return is_among(option, "z Z private rprivate"); };
      if (is_on_each_node(bind)) {
        bind->origin.refuse(fmt::format(
            "{} can be on one node only, and this service runs on each; add :ro to carry a small one along, or say "
            "eachNode for it in x-drover.binds",
            shown(*bind)));
      } else if (!std::ranges::all_of(bind->options, is_label)) {
        bind->origin.refuse("mounts propagate only through a path of the node; say eachNode for it in x-drover.binds");
      } else {
        volumes_.mount(*bind, root);
      }
    }
  }

  /// Whether the path is missing, or holds only what keeps an empty folder in git.
  bool is_blank(const std::string& path) const {
    const FileInfo facts = environment_.look_at(path);
    if (facts.sort != Sort::folder) return facts.sort == Sort::missing || is_placeholder_file(path);
    const Result<Strings> names = environment_.entries(path);
    return names && std::ranges::all_of(*names, [&](const std::string& name) {
             const std::string inner = qualified(path, name);
             return !environment_.look_at(inner).is_link && is_blank(inner);
           });
  }

  /// By node, the path that stood for the group's outermost one.
  NameMap<std::string> earlier_places(const BindGroup& group) const {
    NameMap<std::string> places;
    for (const Bind* bind : group) {
      const std::string tail = bind->source.substr(group.front()->source.size());
      for (const HostData& place : earlier_places_of(conversion_, project_, *bind)) {
        if (place.path.ends_with(tail))
          places.emplace(place.node, place.path.substr(0, place.path.size() - tail.size()));
      }
    }
    return places;
  }

  /// Data stays where it is, whichever machine the files are applied from next.
  void keep_on_its_node(const BindGroup& group, const NameMap<std::string>& places) {
    const Bind& root = *group.front();
    const auto& [node, path] = *places.begin();
    const bool is_here = places.size() == 1 && node == environment_.own_node();
    if (is_here && conversion_.options.is_for_project) return hand_over(group);
    if (is_here && (path == root.source || !is_blank(root.source))) return pin(group, {node, root.source});
    const bool was_pinned = live_owner_of(root)["spec"]["placement"]["nodes"].exists();
    const bool is_the_nodes = is_self_placed(group) || (!root.is_the_projects && !was_pinned);
    if (path == root.source && is_the_nodes && !conversion_.options.is_for_project) {
      if (places.size() == 1) return share_on_node(group, "it has data there");
      if (is_self_placed(group) || owners_in(group).size() == 1) return leave_to_node(group, "it has data there");
    }
    if (places.size() > 1)
      return root.origin.refuse(fmt::format(
          "{} has data on both {} and {}, and must be one folder; in x-drover.binds say eachNode to go on so, or "
          "volume to start from this machine's copy",
          shown(root), node, places.rbegin()->first));
    if (is_blank(root.source) && !conversion_.options.is_for_project) return pin(group, {node, path});
    root.origin.refuse(fmt::format(
        "{} is in use as {} on {}, which this machine's copy would not reach; apply from there, or say volume for it "
        "in x-drover.binds to start from this copy",
        shown(root), path, node));
  }

  /// The files are copied while nothing writes to them, or the copy would miss something.
  void hand_over(const BindGroup& group) {
    for (const Bind* bind : group) {
      if (live_owner_of(*bind).exists())
        return bind->origin.refuse(
            fmt::format("{} cannot be copied while {} has it; run drover delete -f first, which keeps all data",
                        shown(*bind), bind->owner->name()));
    }
    keep_in_volume(group);
  }

  void mount_data(const BindGroup& group) {
    const Bind& root = *group.front();
    if (wishes_for(group, Mode::volume) || has_volume(group)) return keep_in_volume(group);
    if (const NameMap<std::string> places = earlier_places(group); !places.empty())
      return keep_on_its_node(group, places);
    for (const Bind* bind : group) {
      // Compose would make a folder there, which is never what was meant.
      if (bind->is_the_projects && !exists(*bind) && (!bind->may_be_made || seems_a_file(*bind)))
        return bind->origin.refuse(shown(*bind) + " does not exist");
    }
    if (can_pin_here(group)) return pin(group, {environment_.own_node(), root.source});
    const Sort sort = environment_.look_at(root.source).sort;
    const bool wants_node = is_self_placed(group) && (!root.is_the_projects || wishes_for(group, Mode::pin));
    const bool is_not_here = sort == Sort::missing || sort == Sort::other;
    if (wants_node) {
      share_on_node(group, "its service names its nodes");
    } else if (!conversion_.options.can_seed || (!root.is_the_projects && is_not_here)) {
      share_on_node(group, "it is no file or folder of this machine");
    } else if (wishes_for(group, Mode::pin)) {
      root.origin.refuse(
          fmt::format("{} cannot be pinned to this machine, which is no node that it may run on", root.owner->name()));
    } else {
      keep_in_volume(group);
    }
  }

  void mount_read_only(const Bind& bind) {
    const BindGroup alone{&bind};
    if (bind.mode == Mode::volume || has_volume(alone)) return keep_in_volume(alone);
    if (bind.is_the_projects && !exists(bind)) return bind.origin.refuse(shown(bind) + " does not exist");
    if (bind.is_the_projects && bind.mode == Mode::none && carrier_.carry(bind)) return note(bind, "is carried along");
    if (exists(bind) && can_pin_here(alone)) return pin(alone, {environment_.own_node(), bind.source});
    if (is_self_placed(alone) && (!bind.is_the_projects || bind.mode == Mode::pin || is_on_each_node(&bind)))
      return leave_to_node(alone, "its service names its nodes");
    if (!bind.is_the_projects) return leave_to_node(alone, "it is outside the project");
    if (bind.mode == Mode::none) return keep_in_volume(alone);
    bind.origin.refuse(
        fmt::format("{} cannot be pinned to this machine, which is no node that it may run on", bind.owner->name()));
  }

  Conversion& conversion_;
  ReaderEnvironment& environment_;
  const ProjectBinds& project_;
  Carrier carrier_;
  BindVolumes volumes_;
  std::vector<BindGroup> groups_;
  /// The owners whose files say where they run, recorded before the planner pins any owner itself.
  std::set<const Document*> self_placed_;
};

}  // namespace

void mount_binds(Conversion& conversion, const ProjectBinds& project) { BindPlanner(conversion, project).mount_all(); }

json::object& container_of(const Bind& bind) { return container_in(*bind.owner, bind.container); }

std::string namespace_of(const Conversion& conversion, const Document& document) {
  const std::string ns = Peek(document.body)["metadata"]["namespace"].text();
  return ns.empty() ? conversion.environment.ns : ns;
}

Peek live_object_of(Conversion& conversion, const Document& document) {
  const Kind& kind = *conversion.kinds.of_document(document.body).value();
  return conversion.environment.object(kind, namespace_of(conversion, document), document.name());
}

void put_owner(const FileInfo& file, json::object& item) {
  // Where others may do what its owner may, but for writing, it does not matter whose it is.
  const bool is_private = ((file.mode >> 6) & ~file.mode & 05) != 0;
  if (is_private && file.user != 0) item["user"] = file.user;
  if (is_private && file.group != 0) item["group"] = file.group;
}

}  // namespace drover
