#include "api/rest/objects/paging.hpp"

#include <algorithm>

#include "base/yielder.hpp"
#include "cluster/listing.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

constexpr std::size_t whole_list = std::numeric_limits<std::uint32_t>::max();

/// A list is in the order of these. Events go by time, and all else by namespace and name.
std::string list_position_of(const Object& object) {
  const auto* event = object.as<Event>();
  if (event == nullptr) return state_key_of(object);
  return fmt::format("{:020}/{}", event->last.time_since_epoch().count(), state_key_of(object));
}

/// In the order of the list, and at least the first `most` of them. The selector is not applied yet.
Task<Result<std::vector<ObjectPtr>>> page_candidates(const Cluster& cluster, const Collection& collection,
                                                     const Cursor& from, std::size_t most) {
  const bool is_of_events = &collection.kind == &Event::info();
  if (!is_of_events && &collection.kind != &Definition::info())
    co_return co_await list_as_of(cluster, {collection.kind, collection.ns, from.after, most}, from.revision);

  CO_TRY_LET(all, co_await list_as_of(cluster, {collection.kind, collection.ns}, from.revision));
  const auto position = [](const ObjectPtr& object) { return list_position_of(*object); };
  if (is_of_events) {
    std::ranges::stable_sort(all, {}, [](const ObjectPtr& event) { return event->as<Event>()->last; });
  } else {
    std::ranges::copy(built_in_definitions(), std::back_inserter(all));
    std::ranges::sort(all, {}, position);
  }
  all.erase(all.begin(), std::ranges::upper_bound(all, from.after, {}, position));
  co_return std::move(all);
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
             co_await page_candidates(cluster, collection, from, collection.selector.empty() ? limit + 1 : whole_list));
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
