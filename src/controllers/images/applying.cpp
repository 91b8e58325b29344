#include "controllers/images/applying.hpp"

#include "base/yielder.hpp"
#include "controllers/workloads/image_pins.hpp"

namespace drover {
namespace {

constexpr std::size_t most_images_resolved_at_once = 8;

std::optional<Template> template_run_by(const Object& object) {
  if (const auto* job = object.as<Job>()) return job->spec.replica_template;
  const auto* workload = object.as<Workload>();
  return workload != nullptr && workload->spec.mode == Mode::managed ? std::optional(workload->spec.replica_template)
                                                                     : std::nullopt;
}

}  // namespace

Result<AppliedImages> AppliedImages::with_policy(std::string_view pull) {
  static const NameMap<AskRegistry> policies{
      {"missing", AskRegistry::if_missing}, {"always", AskRegistry::always}, {"never", AskRegistry::never}};
  AppliedImages images;
  if (pull.empty()) return images;
  const AskRegistry* policy = lookup(policies, pull);
  if (policy == nullptr) return fail(Code::bad_request, "pull must be missing, always or never, not {}", quote(pull));
  images.override_ = *policy;
  return images;
}

std::string AppliedImages::describe_uses(const State& trial, const std::vector<Admitted>& applied,
                                         const NameMap<RunningContainer>& taken_over) {
  std::string lines;
  for (std::size_t i = 0; i < applied.size(); ++i) {
    const Object& object = *applied[i].object;
    const std::optional<Template> whole = template_run_by(object);
    const auto* job = object.as<Job>();
    const bool is_past_changing =
        job != nullptr && job->status.phase != JobPhase::waiting && !job->spec.schedule && !job->spec.reruns;
    if (!whole || is_past_changing) continue;
    json::object line{{"document", i},
                      {"isJob", job != nullptr},
                      {"namespace", object.meta.ns},
                      {"name", object.meta.name},
                      {"template", encode(*whole)}};
    std::set<std::string_view> seen;
    for (const Container* container : whole->all_containers()) {
      if (!seen.insert(container->image).second) continue;
      const ImageQuestion question = question_about(trial, object.meta.ns, *whole, *container);
      json::object use{{"image", question.image}, {"login", question.login}, {"asks", static_cast<int>(question.asks)}};
      if (const RunningContainer* running = lookup(taken_over, container->image))
        use["takenOver"] = json::object{{"node", running->node}, {"id", running->id}};
      append_at(line, "uses", std::move(use));
    }
    lines += to_json(line) + '\n';
  }
  return lines;
}

Result<> AppliedImages::take_document(std::string_view line) {
  TRY_LET(parsed, parse_json(line));
  const Peek document(parsed);
  TRY_LET(decoded, decode<Template>(document["template"].text(), "template"));
  const auto given = std::make_shared<const Template>(std::move(decoded));
  for (const Peek use : document["uses"].items()) {
    const auto asks = static_cast<AskRegistry>(use["asks"].integer());
    uses_.push_back({static_cast<std::size_t>(document["document"].integer()),
                     document["isJob"].is_true() ? &Job::info() : &Workload::info(),
                     document["name"].text(),
                     given,
                     {document["namespace"].text(), use["image"].text(), use["login"].text(),
                      override_.value_or(asks == AskRegistry::if_missing ? AskRegistry::unless_local : asks)}});
    if (const Peek running = use["takenOver"]; running.exists())
      uses_.back().taken_over = {running["node"].text(), running["id"].text()};
  }
  return {};
}

Task<Result<>> AppliedImages::take_uses(std::string_view described) {
  Yielder yielder(co_await CurrentLoop());
  for (const std::string_view line : split(described, '\n')) {
    if (!line.empty()) CO_TRY(take_document(line));
    if (yielder.is_due()) co_await yielder.rest();
  }
  co_return {};
}

Task<Result<>> AppliedImages::take_over(ImageResolver& resolver, Use& use, RunningContainer container) {
  CO_TRY_LET(pin, co_await resolver.adopt(use.question, {container}));
  if (!pin)
    co_return fail(Code::failed, "cannot read the image of the container {:.12} on {}, so nothing was applied",
                   printable(container.id), printable(container.node));
  use.after = std::move(pin);
  co_return {};
}

Task<Result<>> AppliedImages::resolve_one(ImageResolver& resolver, const State& state, Use& use) {
  if (const std::optional<RunningContainer> container = use.taken_over)
    co_return co_await take_over(resolver, use, *container);
  ImageQuestion& question = use.question;
  const std::string& image = question.image;
  const ObjectPtr current = state.find(*use.kind, question.ns, use.name);
  const Revision* present = current ? present_revision_of(state, *current) : nullptr;
  const bool is_unchanged = current && same(template_run_by(*current), std::optional(*use.given));
  const ImagePins pins = current ? present_pins_of(state, *current) : ImagePins();
  if (const ImagePin* pin = lookup(pins, image)) use.before = *pin;
  std::vector<RunningContainer> running;
  if (present != nullptr) running = containers_running(state, *present, image);
  std::ranges::transform(running, std::back_inserter(question.nodes), &RunningContainer::node);

  if (!use.before && !running.empty()) {
    const bool is_inherited = !present->status.unresolved.contains(image);
    CO_TRY_LET(adopted, co_await resolver.adopt(question, running));
    // What runs cannot be told just now, so nothing is known to have moved.
    if (!adopted && is_unchanged) co_return {};
    if (adopted) adopted->is_inherited = is_inherited;
    use.before = use.adopted = adopted;
  }
  question.known = use.before ? use.before : pin_in_namespace(state, question.ns, image);
  CO_TRY_LET(answer, co_await resolver.resolve(question));
  const std::string title = qualified(lowercase(use.kind->name), use.name);
  if (override_ == AskRegistry::always && answer.registry_failed)
    co_return fail(Code::failed, "{}: cannot pull {}, so nothing was applied: {}", title, image, answer.trouble);
  if (override_ == AskRegistry::never && !answer.pin)
    co_return fail(Code::failed, "{}: cannot use {}, so nothing was applied: {}", title, image, answer.trouble);
  if (!answer.pin) co_return {};
  if (answer.registry_failed)
    notes_.insert(fmt::format("{} is taken to be {}, as the cluster knows it, since its registry gave no digest: {}",
                              image, answer.pin->in_short(), answer.trouble));
  if (answer.shadows_registry)
    notes_.insert(fmt::format("{} is the image on {}, which is not in its registry; --pull always takes the registry's",
                              image, answer.pin->node));

  ImagePin pin = *answer.pin;
  if (!pin.architectures.empty() && !runs_on_some_node(state, pin))
    notes_.insert(fmt::format("{} is only for {}, which no node is, so it runs only under an emulator", image,
                              join(pin.architectures, ", ")));
  const std::optional<ImagePin> before = use.before;
  if (before && before->is_inherited && is_unchanged && !override_ && !pin.is_same_image(*before)) {
    notes_.insert(
        fmt::format("{} has moved since {} was started, before the upgrade; apply again to roll it", image, title));
    pin = *before;
  }
  pin.is_inherited = false;
  use.after = std::move(pin);
  co_return {};
}

Task<Result<>> AppliedImages::resolve(Cluster& cluster, Dispatcher& nodes, bool is_dry_run) {
  ImageResolver resolver(cluster, nodes, is_dry_run);
  NameMap<std::vector<Use*>> by_image;
  for (Use& use : uses_) by_image[use.question.image].push_back(&use);
  Semaphore turns(most_images_resolved_at_once);
  Result<> outcome;
  const auto resolve_in_turn = [&](const std::vector<Use*>& uses) -> Task<> {
    Semaphore::Turn turn(turns);
    co_await turn.wait();
    Yielder yielder(cluster.loop());
    for (Use* use : uses) {
      if (yielder.is_due()) co_await yielder.rest();
      if (!outcome) break;
      if (Result<> resolved = co_await resolve_one(resolver, cluster.state(), *use); !resolved)
        outcome = std::move(resolved);
    }
  };
  std::vector<Task<>> all;
  for (const auto& [image, uses] : by_image) all.push_back(resolve_in_turn(uses));
  co_await all_of(std::move(all));
  co_return outcome;
}

void AppliedImages::hand_over(Transaction& transaction, std::vector<Admitted>& applied) const {
  std::map<std::size_t, ImagePins> by_document;
  for (const Use& use : uses_) {
    const Revision* present = present_revision_of(transaction.state(), *applied.at(use.document).object);
    if (use.adopted && present != nullptr) add_pins(transaction, *present, {{use.question.image, *use.adopted}});
    if (use.after) by_document[use.document].emplace(use.question.image, *use.after);
  }
  for (const auto& [document, pins] : by_document) take_resolved_images(transaction, applied.at(document), pins);
}

void AppliedImages::report(json::object& reply) const {
  reply["images"] = json::array();
  for (const Use& use : uses_) {
    if (!use.before || !use.after || use.before->is_same_image(*use.after)) continue;
    append_at(reply, "images",
              string_map({{"kind", use.kind->name},
                          {"namespace", use.question.ns},
                          {"name", use.name},
                          {"image", use.question.image},
                          {"from", use.before->in_short()},
                          {"to", use.after->in_short()}}));
  }
  reply["notes"] = string_list({notes_.begin(), notes_.end()});
}

}  // namespace drover
