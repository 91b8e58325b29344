#include "api/rest/actions/upload_parts.hpp"

#include <algorithm>

#include "api/common/status.hpp"
#include "base/encoding.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/kinds/upload.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

Result<> check_parts_fit(const Call& call, const Upload& upload, const Strings& missing) {
  if (!call.caller.is_project()) return {};
  NameMap<std::int64_t> sizes;
  for (const PartReference& part : upload.spec.parts) sizes[part.hash] = part.size;
  std::int64_t needed = 0;
  // The store holds them in base64.
  for (const std::string& hash : missing) needed += sizes[hash] * 4 / 3;
  const State& state = call.cluster.state();
  const std::int64_t room = std::max<std::int64_t>(store_room_in(state, call.ns).bytes, 0);
  if (needed <= room) return {};
  return fail(Code::forbidden, "it needs {}Ki, and {}Ki are left: {}; {}", needed / 1024, room / 1024,
              words_for(state, call.ns, StoreLimit::bytes), advice_for(StoreLimit::bytes));
}

Result<std::vector<std::string_view>> parts_in_body(std::string_view body) {
  constexpr std::size_t header_size = 8;
  std::vector<std::string_view> parts;
  while (!body.empty()) {
    const std::size_t size = body.size() < header_size ? 0 : read_big_endian(body.substr(4));
    if (size == 0 || size > body.size() - header_size || parts.size() == most_upload_parts)
      return fail(Code::bad_request, "the body must be parts, each after four zero bytes and its length in four");
    parts.push_back(body.substr(header_size, size));
    body.remove_prefix(header_size + size);
  }
  return parts;
}

Result<> store_part(const Call& call, std::string_view bytes) {
  TRY_LET(object, call.target());
  UploadPart part;
  part.meta = {UploadPart::name_for(bytes), call.ns};
  const auto is_this = [&](const PartReference& listed) {
    return listed.hash == part.meta.name && listed.size == std::ssize(bytes);
  };
  if (std::ranges::none_of(object->as<Upload>()->spec.parts, is_this))
    return fail(Code::bad_request, "{} lists no part {} of {} bytes", object->title(), part.meta.name, bytes.size());
  if (call.cluster.state().get<UploadPart>(call.ns, part.meta.name) != nullptr) return {};
  part.data.raw = bytes;
  Transaction transaction(call.cluster);
  transaction.create(std::move(part));
  TRY(check_footprint_in(transaction, call.caller, call.ns));
  return transaction.commit();
}

}  // namespace

Result<HttpResponse> serve_missing_parts(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(object, call.target());
  const Strings missing = missing_parts_of(call.cluster.state(), *object->as<Upload>());
  TRY(check_parts_fit(call, *object->as<Upload>(), missing));
  return json_response(to_json(json::object{{"missing", string_list(missing)}}));
}

Task<Result<HttpResponse>> serve_new_parts(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY(call.target());
  CO_TRY_LET(parts, parts_in_body(call.request.body));
  for (const std::string_view part : parts) {
    co_await yield();
    co_await call.cluster.until_writable();
    CO_TRY(store_part(call, part));
  }
  co_return json_response("{}");
}

}  // namespace drover
