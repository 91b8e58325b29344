#include "api/rest/views/search.hpp"

#include "api/common/status.hpp"
#include "cluster/listing.hpp"
#include "model/event.hpp"
#include "model/replica.hpp"

namespace drover {
namespace {

constexpr std::size_t most_matches = 30;

json::object match_json(const Object& object) {
  const Kind& kind = object.kind();
  json::object match{{"apiVersion", kind.api_version()},
                     {"kind", kind.name},
                     {"plural", kind.plural},
                     {"namespace", object.meta.ns},
                     {"name", object.meta.name}};
  if (const auto* replica = object.as<Replica>()) {
    match["node"] = replica->spec.node;
    if (replica->owner() != nullptr) match["workload"] = replica->owner()->name;
  }
  return match;
}
}  // namespace

Task<Result<HttpResponse>> serve_search(const Call& call) {
  CO_TRY(call.allow_only({"q"}));
  const std::string text = lowercase(trim(call.request.query.get("q")));
  if (text.empty()) co_return fail(Code::bad_request, "give a part of a name as q");
  // A match at the start of a name is better, and then a shorter name.
  std::multimap<std::pair<bool, std::size_t>, json::object> best;
  std::int64_t total = 0;
  const auto consider = [&](const Object& object) {
    const Metadata& meta = object.meta;
    const std::size_t at = meta.name.find(text);
    if (at == std::string::npos || !may_read(call.caller, object)) return;
    ++total;
    const std::pair rank(at > 0, meta.name.size());
    if (best.size() == most_matches && rank >= best.rbegin()->first) return;
    best.emplace(rank, match_json(object));
    if (best.size() > most_matches) best.erase(std::prev(best.end()));
  };
  // A custom kind may be deleted while this rests, so each is looked up when its turn comes.
  for (std::size_t i = 0; i < call.cluster.kinds().all().size(); ++i) {
    const Kind& kind = *call.cluster.kinds().all()[i];
    if (!kind.is_internal && &kind != &Event::info())
      co_await visit_in_slices(call.cluster.state(), kind, "", consider);
  }
  json::array items;
  for (auto& [rank, match] : best) items.emplace_back(std::move(match));
  co_return json_response(to_json(json::object{{"total", total}, {"items", std::move(items)}}));
}

}  // namespace drover
