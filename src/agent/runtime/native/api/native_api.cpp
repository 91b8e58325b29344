#include "agent/runtime/native/api/native_api.hpp"

#include <fnmatch.h>

#include "base/relay.hpp"

namespace drover {
namespace {

struct NativeRoute {
  /// The method, the collection, `*` for a subject, and the action.
  std::string_view shape;
  NativeReply (*handler)(NativeCall&);
};

NativeReply list_no_networks(NativeCall& /*call*/) { co_return native_reply(json::array()); }

NativeReply find_no_network(NativeCall& call) {
  co_return fail(Code::not_found, "network {} not found", printable(call.subject));
}

NativeReply prune_no_cache(NativeCall& /*call*/) {
  co_return native_reply(json::object{{"CachesDeleted", nullptr}, {"SpaceReclaimed", 0}});
}

json::object described_event(const RuntimeEvent& event) {
  const std::int64_t millis = event.time.time_since_epoch().count();
  return {{"Type", event.type},
          {"Action", event.action},
          {"status", event.action},
          {"id", event.subject},
          {"scope", "local"},
          {"Actor", json::object{{"ID", event.subject}, {"Attributes", string_map(event.attributes)}}},
          {"time", millis / 1000},
          {"timeNano", millis * 1'000'000}};
}

Task<Result<>> send_events(NativeContext& context, NativeFilters filters, std::int64_t first, Time since, Time until,
                           Stream& client) {
  for (std::int64_t number = first;; ++number) {
    Result<RuntimeEvent> event =
        co_await (until == Time()
                      ? context.events.read(number)
                      : with_timeout(std::max<Duration>(until - context.loop.now(), 1ms), context.events.read(number)));
    if (!event || (until != Time() && event->time > until)) co_return {};
    const std::string type(event->type);
    NativeFilters::Traits traits{
        {"type", {type}},  {"event", {event->action, std::string(split(event->action, ':').front())}},
        {"container", {}}, {"volume", {}},
        {"network", {}},   {"image", {event->attributes["image"]}}};
    traits[type] = {event->subject, event->subject.substr(0, 12), event->attributes["name"]};
    std::erase_if(event->attributes,
                  [](const auto& entry) { return is_among(entry.first, "image name") && entry.second.empty(); });
    if (event->time >= since && filters.pass(event->attributes, traits))
      CO_TRY(co_await client.write(to_json(described_event(*event)) + '\n'));
  }
}

NativeReply follow_native_events(NativeCall& call) {
  CO_TRY_LET(filters, NativeFilters::of(call));
  NativeContext& context = call.runtime.context();
  const Time since = time_in_query(call, "since");
  const Time until = time_in_query(call, "until");
  const std::int64_t first = since == Time() && until == Time() ? context.events.next() : context.events.oldest();
  co_return HttpResponse{200,
                         {{"content-type", "application/json"}},
                         {},
                         produced_by(context.loop, [&context, filters, first, since, until](Stream& client) {
                           return send_events(context, filters, first, since, until, client);
                         })};
}

constexpr std::array<NativeRoute, 28> native_route_table{{
    {"GET containers json", native_routes::list_containers},
    {"GET containers * json", native_routes::inspect_container},
    {"GET containers * logs", native_routes::show_logs},
    {"GET containers * stats", native_routes::show_stats},
    {"POST containers * kill", native_routes::kill},
    {"POST containers * stop", native_routes::stop},
    {"POST containers * restart", native_routes::restart},
    {"POST containers * wait", native_routes::wait},
    {"GET containers * archive", native_routes::get_archive},
    {"HEAD containers * archive", native_routes::get_archive},
    {"PUT containers * archive", native_routes::put_archive},
    {"GET images json", native_routes::list_images},
    {"POST images create", native_routes::pull_image},
    {"POST images load", native_routes::load_images},
    {"GET images get", native_routes::save_images},
    {"GET images * json", native_routes::inspect_image},
    {"POST images * tag", native_routes::tag_image},
    {"DELETE images *", native_routes::remove_image},
    {"GET distribution * json", native_routes::ask_registry},
    {"POST auth", native_routes::check_login},
    {"GET volumes", native_routes::list_volumes},
    {"GET volumes *", native_routes::inspect_volume},
    {"DELETE volumes *", native_routes::remove_volume},
    {"GET networks", list_no_networks},
    {"GET networks *", find_no_network},
    {"GET system df", native_routes::show_disk_usage},
    {"POST build prune", prune_no_cache},
    {"GET events", follow_native_events},
}};

/// `words` are the method and the path's segments. Gives the subject if they have the shape.
std::optional<std::string> match_route(std::string_view shape, const Strings& words) {
  const std::vector<std::string_view> wanted = split(shape, ' ');
  const auto star = std::ranges::find(wanted, "*");
  if (star == wanted.end()) return std::ranges::equal(wanted, words) ? std::optional("") : std::nullopt;
  const auto after = wanted.end() - star - 1;
  if (words.size() < wanted.size() || !std::equal(wanted.begin(), star, words.begin()) ||
      !std::equal(star + 1, wanted.end(), words.end() - after))
    return std::nullopt;
  return join({words.begin() + (star - wanted.begin()), words.end() - after}, "/");
}

HttpResponse native_refusal(const Error& error) {
  static const std::map<Code, int> statuses{{Code::bad_request, 400}, {Code::invalid, 400},   {Code::unauthorized, 401},
                                            {Code::forbidden, 403},   {Code::not_found, 404}, {Code::conflict, 409},
                                            {Code::not_allowed, 501}};
  const int* status = lookup(statuses, error.code);
  return native_reply(json::object{{"message", error.message}}, status == nullptr ? 500 : *status);
}

}  // namespace

bool NativeCall::flag(std::string_view name) const {
  const std::string value = lowercase(request.query.get(name));
  return !value.empty() && !is_among(value, "0 no false none");
}

HttpResponse native_reply(const json::value& body, int status) {
  return {status, {{"content-type", "application/json"}}, to_json(body) + '\n'};
}

Time time_in_query(const NativeCall& call, std::string_view name) {
  const std::string text = call.request.query.get(name) + ".000";
  const std::vector<std::string_view> parts = split(text, '.');
  return Time(std::chrono::seconds(parse_integer(parts[0]).value_or(0)) +
              Duration(parse_integer(fmt::format("{:0<3.3}", parts[1])).value_or(0)));
}

Result<NativeFilters> NativeFilters::of(const NativeCall& call) {
  const std::string text = call.request.query.get("filters");
  TRY_LET(given, parse_json_object(text.empty() ? "{}" : text));
  NativeFilters filters;
  filters.given_ = std::move(given);
  return filters;
}

Strings NativeFilters::values_of(std::string_view key) const {
  // Clients send either a list, or a mapping to `true`.
  Strings values = texts_of_list(Peek(given_)[key]);
  for (const auto& member : Peek(given_)[key].members()) values.emplace_back(member.key());
  return values;
}

bool NativeFilters::pass(const Labels& labels, const Traits& traits) const {
  const auto has_label = [&](const std::string& wanted) {
    const auto halves = cut(wanted, '=');
    const std::string* value = lookup(labels, halves ? halves->first : wanted);
    return value != nullptr && (!halves || *value == halves->second);
  };
  return std::ranges::all_of(values_of("label"), has_label) && std::ranges::all_of(traits, [this](const auto& trait) {
           const Strings wanted = values_of(trait.first);
           const auto matches = [](const std::string& value, const std::string& pattern) {
             return ::fnmatch(pattern.c_str(), value.c_str(), FNM_PATHNAME) == 0;
           };
           return wanted.empty() || std::ranges::find_first_of(trait.second, wanted, matches) != trait.second.end();
         });
}

NativeReply NativeApi::answer(HttpRequest request) {
  Strings words = path_segments(request.path);
  if (!words.empty() && words.front().starts_with("v1.")) words.erase(words.begin());
  words.insert(words.begin(), request.method);
  NativeCall call{runtime_, std::move(request)};
  const auto matches = [&](std::string_view shape) {
    const std::optional<std::string> subject = match_route(shape, words);
    call.subject = subject.value_or("");
    return subject.has_value();
  };
  for (const NativeRoute& route : native_route_table) {
    if (matches(route.shape)) co_return co_await route.handler(call);
  }
  if (matches("POST containers * exec")) co_return co_await create_command(call);
  if (matches("POST exec * start") || matches("POST exec * resize") || matches("GET exec * json"))
    co_return co_await use_command(call, words.back());
  co_return fail(Code::not_allowed, "{} needs a node with Docker, and this one has the native runtime",
                 quote(words.back()));
}

Task<HttpResponse> NativeApi::handle(Result<HttpRequest> request) {
  Result<HttpResponse> reply = request ? co_await answer(std::move(*request)) : Failure(request.error());
  co_return reply ? std::move(*reply) : native_refusal(reply.error());
}

Task<> NativeApi::serve(StreamPtr connection) {
  const auto is_upload = [](const HttpRequest& request) {
    return request.method == "PUT" || request.path.ends_with("/images/load") || request.path.ends_with("/build");
  };
  return serve_connection(std::move(connection), std::bind_front(&NativeApi::handle, this), {.is_upload = is_upload});
}

}  // namespace drover
