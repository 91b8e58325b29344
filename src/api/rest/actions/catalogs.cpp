#include "api/rest/actions/catalogs.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/rest/objects/differences.hpp"
#include "api/rest/objects/writes.hpp"
#include "base/encoding.hpp"
#include "catalog/installer.hpp"
#include "catalog/offers.hpp"
#include "cluster/apply.hpp"
#include "controllers/catalogs/image_configs.hpp"
#include "controllers/workloads/stack_switch.hpp"
#include "model/config.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

template <class T>
json::object as_json(const T& value) {
  return parse_json_object(encode(value)).value();
}

json::object offer_json(EntrySpec spec) {
  static const NameMap<std::string> types{
      {"png", "png"}, {"svg", "svg+xml"}, {"jpg", "jpeg"}, {"jpeg", "jpeg"}, {"webp", "webp"}};
  const std::string* type = lookup(types, lowercase(split(spec.logo, '.').back()));
  if (const Bytes* logo = lookup(spec.files, spec.logo); logo != nullptr && type != nullptr)
    spec.logo = fmt::format("data:image/{};base64,{}", *type, to_base64(logo->raw));
  spec.files.clear();
  return as_json(spec);
}

json::array questions_json(const State& state, const std::string& ns, const catalog::Rendering& rendering) {
  json::array all;
  for (const catalog::Question& question : rendering.questions) {
    json::object one = as_json(question.option);
    if (question.value) one["value"] = *question.value;
    if (!question.problem.empty()) one["problem"] = question.problem;
    const Kind* kind = question.option.kind();
    for (const ObjectPtr& object : kind == nullptr ? std::vector<ObjectPtr>() : state.list(*kind, ns))
      append_at(one, "existing", json::string(object->meta.name));
    all.emplace_back(std::move(one));
  }
  return all;
}

json::array changes_json(const NameMap<ObjectPtr>& before, const std::vector<Admitted>& applied) {
  json::array all;
  for (const Admitted& one : applied) {
    const ObjectPtr* earlier = lookup(before, one.object->title());
    if (earlier == nullptr) continue;
    for (json::value& change :
         changed_fields(one.object->kind(), users_part_of(**earlier), users_part_of(*one.object))) {
      change.as_object()["object"] = one.object->title();
      all.push_back(std::move(change));
    }
  }
  return all;
}

Result<HttpResponse> carry_out(const Call& call, catalog::Installer& installer, const catalog::Rendering& rendering,
                               bool dry_run) {
  Transaction transaction(call.cluster);
  const State& state = transaction.state();
  NameMap<ObjectPtr> before;
  if (const auto* stack = state.get<Stack>(call.ns, call.name)) {
    for (const Object* member : state.members_of(*stack))
      before[member->title()] = state.find(member->kind(), call.ns, member->meta.name);
  }
  TRY_LET(installed, installer.carry_out(transaction, rendering, call.caller));
  json::array changes = changes_json(before, installed.applied);
  json::object reply = finish_applying(transaction, installed.applied, installed.stacked, call.caller, dry_run);
  reply["stack"] = object_json(*state.get<Stack>(call.ns, call.name));
  reply["changes"] = std::move(changes);
  reply["warnings"] = string_list(installed.warnings);
  reply["digest"] = catalog::digest_of(rendering);
  for (const Document& document : dry_run ? rendering.documents : std::deque<Document>())
    append_at(reply, "documents", document.body);
  if (!dry_run) TRY(transaction.commit());
  return json_response(to_json(reply));
}

Result<HttpResponse> offers_reply(const Call& call) {
  TRY(call.allow_only({"namespace", "entry"}));
  const std::string given = call.request.query.get("namespace");
  const std::string ns = !given.empty()           ? given
                         : call.caller.ns.empty() ? std::string(default_namespace)
                                                  : call.caller.ns;
  TRY(authorize(call.caller, Verb::read, Catalog::info(), ns, ""));
  const State& state = call.cluster.state();
  if (const std::string wanted = call.request.query.get("entry"); !wanted.empty()) {
    TRY_LET(spec, catalog::find_offer(state, ns, wanted));
    return json_response(to_json(offer_json(spec)));
  }
  json::object reply{{"catalogs", json::array()}};
  for (const Catalog* catalog : catalog::catalogs_for(state, ns)) append_at(reply, "catalogs", object_json(*catalog));
  for (const EntrySpec* offer : catalog::offers_for(state, ns)) append_at(reply, "entries", offer_json(*offer));
  return json_response(to_json(reply));
}

}  // namespace

Task<Result<HttpResponse>> serve_offers(const Call& call) {
  return report_on(call.cluster, call.caller, call.cluster.state().count(CatalogEntry::info()),
                   [&] { return offers_reply(call); });
}

Task<Result<HttpResponse>> serve_refresh(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY_LET(before, call.target());
  co_await call.backends.catalogs.refresh(*before->as<Catalog>());
  CO_TRY_LET(after, call.target());
  co_return json_response(object_text(*after));
}

Task<Result<HttpResponse>> serve_install(const Call& call) {
  CO_TRY(call.allow_only({"dryRun", "questions"}));
  CO_TRY_LET(dry_run, call.is_dry_run());
  CO_TRY_LET(only_asks, call.flag("questions"));
  CO_TRY_LET(body, call.request.body.empty() ? json::object() : call.body());
  catalog::Order order;
  ValidationErrors faults("the request", Source::user);
  type_of<catalog::Order>().read(body, &order, faults);
  CO_TRY(faults.result());
  const auto occasions = names_of(catalog::InstallAction());
  const auto occasion =
      static_cast<catalog::InstallAction>(std::ranges::find(occasions, call.subresource) - occasions.begin());
  const State& state = call.cluster.state();
  catalog::Installer installer(state, occasion, call.ns, call.name, std::move(order));
  if (!only_asks)
    co_await installer.glean(images_on(call.backends.nodes, state),
                             call.caller.is_project() ? AddressGuard(state, call.ns) : AddressGuard());
  CO_TRY_LET(rendering, installer.render());
  const SnapshotJob job = [&] { return carry_out(call, installer, rendering, dry_run); };
  if (!only_asks)
    co_return dry_run ? co_await read_on_snapshot(call.cluster, call.caller, call.request.body.size(), job) : job();
  co_return json_response(to_json(json::object{{"questions", questions_json(state, call.ns, rendering)},
                                               {"optional", string_list(rendering.optional)}}));
}

Task<Result<HttpResponse>> serve_stop_or_start(const Call& call) {
  CO_TRY(call.allow_only({"dryRun"}));
  CO_TRY_LET(dry_run, call.is_dry_run());
  CO_TRY_LET(target, call.target());
  const StackSwitch wanted = call.subresource == "stop" ? StackSwitch::stop : StackSwitch::start;
  CO_TRY_LET(switched, co_await switch_stack(call.cluster, call.caller, *target->as<Stack>(), wanted, dry_run));
  json::object reply = object_json(switched.stack);
  reply["workloads"] = string_list(switched.workloads);
  co_return json_response(to_json(reply));
}

}  // namespace drover
