#include "api/paging.hpp"

#include <algorithm>

#include "base/yielder.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

constexpr std::size_t whole_list = std::numeric_limits<std::uint32_t>::max();

std::string state_key_of(const Object& object) { return qualified(object.meta.ns, object.meta.name); }

/// A list is in the order of these. Events go by time, and all else by namespace and name.
std::string list_position_of(const Object& object) {
  const auto* event = object.as<Event>();
  if (event == nullptr) return state_key_of(object);
  return fmt::format("{:020}/{}", event->last.time_since_epoch().count(), state_key_of(object));
}

/// The first `most` objects after the key `after`, as they were at `revision`: the present ones, with the changes since
/// then undone.
Result<std::vector<ObjectPtr>> objects_as_of(const Cluster& cluster, const Collection& collection,
                                             std::int64_t revision, std::string_view after, std::size_t most) {
  NameMap<ObjectPtr> earlier;
  TRY(cluster.visit_changes_after(revision, [&](const Change& change) {
    const Object& object = change.object();
    if (&object.kind() != &collection.kind || (!collection.ns.empty() && object.meta.ns != collection.ns)) return;
    if (std::string key = state_key_of(object); key > after) earlier.try_emplace(std::move(key), change.before);
  }));
  std::vector<ObjectPtr> present =
      cluster.state().list_after(collection.kind, collection.ns, after, most + earlier.size());
  if (earlier.empty()) return present;

  std::vector<ObjectPtr> found;
  auto next = present.begin();
  for (auto& [key, before] : earlier) {
    const auto place = std::ranges::lower_bound(next, present.end(), key, {},
                                                [](const ObjectPtr& object) { return state_key_of(*object); });
    std::move(next, place, std::back_inserter(found));
    next = place != present.end() && state_key_of(**place) == key ? place + 1 : place;
    if (before) found.push_back(std::move(before));
  }
  std::move(next, present.end(), std::back_inserter(found));
  found.resize(std::min(found.size(), most));
  return found;
}

/// In the order of the list, and at least the first `most` of them. The selector is not applied yet.
Result<std::vector<ObjectPtr>> page_candidates(const Cluster& cluster, const Collection& collection, const Cursor& from,
                                               std::size_t most) {
  const bool is_of_events = &collection.kind == &Event::info();
  if (!is_of_events && &collection.kind != &Definition::info())
    return objects_as_of(cluster, collection, from.revision, from.after, most);

  TRY_LET(all, objects_as_of(cluster, collection, from.revision, "", whole_list));
  const auto position = [](const ObjectPtr& object) { return list_position_of(*object); };
  if (is_of_events) {
    std::ranges::stable_sort(all, {}, [](const ObjectPtr& event) { return event->as<Event>()->last; });
  } else {
    std::ranges::copy(built_in_definitions(), std::back_inserter(all));
    std::ranges::sort(all, {}, position);
  }
  all.erase(all.begin(), std::ranges::upper_bound(all, from.after, {}, position));
  return std::move(all);
}

}  // namespace

bool Collection::covers(const ObjectPtr& object) const {
  return object && &object->kind() == &kind && (ns.empty() || object->meta.ns == ns) && selector.matches(*object);
}

Result<Cursor> Cursor::parse(std::string_view token) {
  if (token.empty()) return Cursor();
  const auto [number, position] = cut(token, ':').value_or(std::pair("", ""));
  const std::int64_t revision = parse_integer(number).value_or(-1);
  if (revision < 0 || position.empty())
    return fail(Code::bad_request, "continue must be the metadata.continue of a list, not {}", quote(token));
  return Cursor{revision, std::string(position)};
}

Task<Result<Page>> read_page(Cluster& cluster, const Collection& collection, Cursor from, std::size_t limit) {
  if (from.revision == 0) from.revision = cluster.revision();
  if (limit == 0 || limit > whole_list) limit = whole_list;
  // One more than the limit shows whether the list goes on.
  CO_TRY_LET(candidates,
             page_candidates(cluster, collection, from, collection.selector.empty() ? limit + 1 : whole_list));
  CO_TRY(co_await cluster.durable());

  Page page{.revision = from.revision};
  Yielder yielder(cluster.loop());
  for (ObjectPtr& candidate : candidates) {
    if (yielder.is_due()) co_await yielder.rest();
    ObjectPtr object = std::move(candidate);
    if (!collection.covers(object)) continue;
    if (page.objects.size() == limit) {
      page.next = Cursor{from.revision, list_position_of(*page.objects.back())};
      break;
    }
    page.objects.push_back(std::move(object));
  }
  co_return std::move(page);
}

}  // namespace drover
