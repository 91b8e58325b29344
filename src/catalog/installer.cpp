#include "catalog/installer.hpp"

#include "base/encoding.hpp"
#include "base/waiting.hpp"
#include "catalog/fetching.hpp"
#include "catalog/offers.hpp"
#include "catalog/pinning.hpp"
#include "cluster/access/principals.hpp"
#include "cluster/apply.hpp"
#include "cluster/events.hpp"
#include "cluster/kinds/strategy.hpp"
#include "cluster/volumes/left_answers.hpp"
#include "model/config.hpp"
#include "model/privileges.hpp"
#include "model/registry_login.hpp"
#include "web/registry.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t longest_stack_name = 40;

/// Letters and digits, so that it can stand in a URL.
std::string new_password() {
  std::string password = to_base64(secure_bytes(96));
  std::erase_if(password, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return password.substr(0, 24);
}

Failure placed(Error error, const std::deque<Document>& documents) {
  for (Cause& cause : error.causes) {
    cause.message = fmt::format("{}: {}", documents.at(cause.document).place_of(cause.field), cause.message);
    cause.field.clear();
  }
  if (!error.causes.empty()) error.message = error.causes.front().message;
  return Failure(std::move(error));
}

/// An admin is allowed anything, and must not learn only later what an entry has asked for.
void warn_of_privileges(const State& state, const Object& object, Strings& warnings) {
  const Template* pod = strategy_of(object).template_of(object);
  ValidationErrors faults(object.title(), Source::user);
  if (pod != nullptr) check_privileges(*pod, {}, faults, holdings_of(state, object.meta.ns));
  if (const auto* volume = object.as<Volume>()) check_privileges(volume->spec, {}, faults);
  const Result<> ordinary = faults.result();
  for (const Cause& cause : ordinary ? std::vector<Cause>() : ordinary.error().causes)
    warnings.push_back(
        fmt::format("warning: {} reaches beyond an ordinary container, by {}", object.title(), cause.field));
}

/// The names of the Volumes that its documents make or mount.
std::set<std::string> volumes_in(const Rendering& rendering) {
  std::set<std::string> names;
  for (const Document& document : rendering.documents) {
    if (document.kind() == Volume::info().name) names.insert(document.name());
    const Result<Template> pod =
        decode<Template>(to_json(Peek(document.body)["spec"]["template"].members()), "template");
    if (!pod) continue;
    const Strings mounted = needs_of(*pod).volumes;
    names.insert(mounted.begin(), mounted.end());
  }
  return names;
}

bool was_left_by(const Object& object, std::string_view stack) {
  const std::string* former = lookup(object.meta.annotations, left_by_annotation);
  return stack_of(object).empty() && former != nullptr && *former == stack;
}

}  // namespace

void Order::describe(Fields<Order>& fields) {
  fields.add("entry", &Order::entry);
  fields.add("set", &Order::answers);
  fields.add("unset", &Order::unset);
  fields.add("with", &Order::with);
  fields.add("without", &Order::without);
  fields.add("pullSecret", &Order::pull_secret);
  fields.add("digest", &Order::digest);
  fields.add("constraints", &Order::constraints);
  fields.add("autoUpgrade", &Order::auto_upgrade);
  fields.add("noAutoUpgrade", &Order::ends_auto_upgrade);
}

void Installer::Memory::describe(Fields<Memory>& fields) {
  fields.add("entries", &Memory::entries);
  fields.add("images", &Memory::images);
}

Result<InstallRequest> Installer::wishes_for(const Stack* stack) const {
  if (const auto* ns = state_.get<Namespace>("", ns_); ns == nullptr) return not_found(Namespace::info(), "", ns_);
  if (const FieldError objection = check_short_name(name_))
    return fail(Code::bad_request, "the Stack's name: {}", *objection);
  if (name_.size() > longest_stack_name)
    return fail(Code::bad_request, "the Stack's name is longer than the limit of {} characters", longest_stack_name);
  if (stack != nullptr && stack->meta.is_being_deleted())
    return fail(Code::conflict, "{} is being deleted", stack->title());
  if (occasion_ == InstallAction::install && stack != nullptr)
    return fail(Code::already_exists, "{} exists already; choose another name with --name, or reconfigure it",
                stack->title());
  if (occasion_ != InstallAction::install && stack == nullptr) return not_found(Stack::info(), ns_, name_);
  if (stack != nullptr && stack->spec.format != Format::catalog)
    return fail(Code::conflict, "{} was applied from files, and not installed; apply them again", stack->title());
  if (order_.entry.empty() == (occasion_ == InstallAction::install))
    return fail(Code::bad_request, "name an entry for an install, and only for that");

  const StackSpec spec = stack == nullptr ? StackSpec() : stack->spec;
  InstallRequest install_request{
      name_, ns_, order_.answers, spec.answers, {}, spec.with, order_.pull_secret.value_or(spec.pull_secret)};
  install_request.constraints = order_.constraints.value_or(spec.constraints);
  if (const auto* secret = state_.get<Secret>(ns_, passwords_of(name_))) {
    for (const auto& [key, bytes] : secret->data) install_request.passwords[key] = bytes.raw;
  }
  install_request.passwords.insert(earlier_passwords.begin(), earlier_passwords.end());
  for (const std::string& field : order_.unset) {
    if (!install_request.recorded.contains(field) && !install_request.passwords.contains(field))
      return fail(Code::invalid, "{} has no answer to take back", quote(field));
    install_request.unset.insert(field);
  }
  for (const std::string& key : order_.without) {
    if (std::erase(install_request.with, key) == 0)
      return fail(Code::invalid, "{} is not among the optional dependencies that were chosen", quote(key));
  }
  for (const std::string& key : order_.with) {
    if (std::ranges::count(install_request.with, key) == 0) install_request.with.push_back(key);
  }
  return install_request;
}

Result<EntrySpec> Installer::entry_called(const std::string& id) {
  const EntrySpec* kept = occasion_ == InstallAction::reconfigure ? lookup(before_.entries, id) : nullptr;
  TRY_LET(spec, kept != nullptr ? *kept : find_offer(state_, ns_, id));
  // A companion image says nothing of the ports and volumes of the image that it is for.
  if (!spec.image_config.empty()) gleaned_.emplace(spec.labelled_image, spec.image_config);
  return after_.entries[id] = spec;
}

json::object Installer::image_config(const std::string& part, const std::string& image) {
  if (after_.images.contains(part)) return Peek(after_.images[part])["config"].members();
  const json::object earlier = before_.images.contains(part) ? before_.images[part] : json::object();
  json::object& now = after_.images[part] = earlier;
  const Result<json::object>* found = lookup(gleaned_, image);
  if (Peek(earlier)["image"].text() == image) return object_at(now, "config");
  if (found == nullptr) {
    wanted_images_.insert(image);
  } else if (*found) {
    now["image"] = image;
    now["config"] = **found;
  } else {
    warnings_.push_back(
        fmt::format("warning: the ports, volumes and health check of {} are {}, since no node has it and its registry "
                    "cannot be read: {}",
                    image, earlier.contains("image") ? "taken to be as before" : "not known", found->error().message));
    if (!earlier.contains("image")) now["keepsVolumes"] = true;
  }
  // The part's replicas have that data in volumes of their own by now, which a new one would hide.
  if (now.contains("keepsVolumes")) object_at(now, "config").erase("Volumes");
  return object_at(now, "config");
}

Rendering Installer::render_wishes(const std::string& id) {
  after_ = {};
  warnings_.clear();
  const auto holder = [this](const Kind& kind, const std::string& name) {
    const ObjectPtr object = state_.find(kind, ns_, name);
    if (!object) return Ownership::nobody;
    return stack_of(*object) == name_ || was_left_by(*object, name_) ? Ownership::this_stack : Ownership::another;
  };
  return catalog::render(id, install_request_,
                         {std::bind_front(&Installer::entry_called, this),
                          std::bind_front(&Installer::image_config, this), holder, new_password});
}

Rendering Installer::render_with_left_data(const std::string& id) {
  const LeftData left = data_left_by(state_, ns_, name_, id);
  const auto count_found = [&] {
    return std::ranges::count_if(volumes_in(render_wishes(id)),
                                 [&](const std::string& name) { return left.volumes.contains(name); });
  };
  if (!left.answers.empty()) {
    // Any option may be part of a name, so each answer is kept only if less of the data is found without it.
    install_request_.recorded = left.answers;
    const std::ptrdiff_t most = count_found();
    for (const auto& [field, answer] : left.answers) {
      install_request_.recorded.erase(field);
      if (count_found() < most) install_request_.recorded[field] = answer;
    }
  }
  Rendering rendering = render_wishes(id);
  for (const auto& [field, answer] : install_request_.recorded)
    rendering.warnings.push_back(
        fmt::format("note: {} is {} as in the last install, which finds its data again", field, quote(answer)));
  const std::set<std::string> used = volumes_in(rendering);
  for (const ObjectPtr& volume : state_.list(Volume::info(), ns_)) {
    if (was_left_by(*volume, name_) && !used.contains(volume->meta.name))
      rendering.warnings.push_back(
          fmt::format("warning: {} has data of an earlier install, and these answers do not use it", volume->title()));
  }
  return rendering;
}

Result<Rendering> Installer::render() {
  const auto* stack = state_.get<Stack>(ns_, name_);
  TRY_LET(install_request, wishes_for(stack));
  install_request_ = install_request;
  before_ = {};
  if (const auto* pin = stack == nullptr ? nullptr : state_.get<Pin>(ns_, memory_of(name_))) {
    TRY_LET(memory, decode<Memory>(pin->data.at("memory").raw, stack->title()));
    before_ = std::move(memory);
  }
  TRY_LET(id, stack != nullptr ? stack->spec.entry : find_offer(state_, ns_, order_.entry).map(&EntrySpec::id));
  Rendering rendering = stack == nullptr ? render_with_left_data(id) : render_wishes(id);
  if (rendering.parts.empty()) return Failure(rendering.verdict.error());
  for (const std::string& key : order_.with) {
    if (std::ranges::count(rendering.optional, key) == 0)
      return fail(Code::invalid, "{} has no optional dependency {}{}", id, quote(key),
                  rendering.optional.empty() ? "" : "; it has " + join(rendering.optional, ", "));
  }
  std::erase_if(install_request_.with,
                [&](const std::string& key) { return std::ranges::count(rendering.optional, key) == 0; });
  std::ranges::copy(warnings_, std::back_inserter(rendering.warnings));
  pin_images(rendering);
  return rendering;
}

Task<Result<json::object>> Installer::look_up(std::string image, const AskNodes& ask_nodes, const AddressGuard& guard) {
  if (json::object config = co_await ask_nodes(image); !config.empty()) co_return gleanings_of(Peek(config));
  const auto* secret = state_.get<Secret>(ns_, install_request_.pull_secret);
  CO_TRY_LET(found, secret == nullptr ? std::nullopt : login_for(image, secret->meta.name, secret->data));
  const RegistryLogin login = found.value_or(RegistryLogin());
  Registry registry(registry_of(image), login, guarded_dial(guard));
  const auto [repository, reference] = repository_and_reference(image);
  CO_TRY_LET(config, co_await with_timeout(10s, registry.config_of(repository, reference)));
  co_return gleanings_of(Peek(config));
}

Task<> Installer::glean(AskNodes ask_nodes, AddressGuard guard) {
  if (!render()) co_return;
  for (const std::string& image : std::exchange(wanted_images_, {}))
    gleaned_.emplace(image, co_await look_up(image, ask_nodes, guard));
}

Result<> Installer::check_names_are_free(const Rendering& rendering, Strings& warnings) const {
  static const Kinds kinds;
  for (const Document& document : rendering.documents) {
    TRY_LET(kind, kinds.of_document(document.body));
    const ObjectPtr other = state_.find(*kind, ns_, document.name());
    if (!other || stack_of(*other) == name_) continue;
    const bool was_left = stack_of(*other).empty() && (other->as<Volume>() != nullptr ||
                                                       other->meta.annotations.contains(kept_with_data_annotation));
    if (!was_left)
      return fail(Code::conflict, "{} exists already, and is not of this Stack; choose another name with --name",
                  other->title());
    if (const std::string* maker = lookup(other->meta.annotations, kept_with_data_annotation);
        maker != nullptr && *maker != rendering.parts.back().second.name)
      return fail(Code::conflict, "{} was left by the entry {}, with its data; choose another name with --name",
                  other->title(), quote(*maker));
    warnings.push_back(fmt::format("note: {} is there from before, and is used as it is", other->title()));
  }
  return {};
}

Result<> Installer::remember(Transaction& transaction, const Rendering& rendering) {
  const auto* known = state_.get<Stack>(ns_, name_);
  if (known == nullptr) return fail(Code::invalid, "these answers leave nothing to install");
  const EntrySpec& root = rendering.parts.back().second;
  StackSpec spec = known->spec;
  std::tie(spec.entry, spec.version, spec.answers, spec.with, spec.pull_secret) =
      std::tuple(root.id(), root.version, rendering.answers, install_request_.with, install_request_.pull_secret);
  spec.constraints = install_request_.constraints;
  spec.parts.clear();
  for (const auto& [name, part] : rendering.parts)
    spec.parts.push_back({name, part.id(), part.version, part.digest, part.signed_by});
  const bool is_changed = !same(spec, known->spec);
  const Stack& stack =
      !is_changed && known->status.notes == rendering.notes ? *known : transaction.edit(*known, [&](Stack& next) {
        next.meta.generation += is_changed && occasion_ != InstallAction::install ? 1 : 0;
        next.spec = spec;
        next.status.notes = rendering.notes;
      });
  constexpr std::array reasons{"Installed", "Reconfigured", "Upgraded"};
  if (is_changed)
    record_event(transaction, stack, Severity::normal, reasons.at(static_cast<std::size_t>(occasion_)),
                 fmt::format("{} {}", root.id(), root.version));

  Pin fresh;
  fresh.meta = {memory_of(name_), ns_};
  fresh.meta.owners.edit() = {stack.as_owner()};
  fresh.data["memory"] = {encode(after_)};
  if (object_text(fresh).size() > largest_object)
    return fail(Code::too_large, "its entries together are larger than a Stack can record");
  const auto* pin = state_.get<Pin>(ns_, fresh.meta.name);
  if (pin == nullptr) {
    transaction.create(std::move(fresh));
  } else if (pin->data != fresh.data) {
    transaction.edit(*pin, [&](Pin& next) { next.data = fresh.data; });
  }
  note_upgrades(transaction);
  return {};
}

Result<> Installer::remember_auto_upgrade(Transaction& transaction, const Caller& caller) const {
  const Stack& stack = *state_.get<Stack>(ns_, name_);
  if (!stack.spec.auto_upgrade && !order_.auto_upgrade) return {};
  // Whatever upgrade was on trial, this change has overtaken it.
  AutoUpgradeStatus status{.author = stack.status.auto_upgrade.author, .rejected = stack.status.auto_upgrade.rejected};
  // A project's answers must never be applied with an admin's rights.
  if (order_.auto_upgrade || caller.role != Role::admin) {
    TRY_LET(author, principal_of(state_, caller));
    status.author = author;
  }
  transaction.edit(stack, [&](Stack& next) {
    if (order_.auto_upgrade) next.spec.auto_upgrade = order_.auto_upgrade;
    if (order_.ends_auto_upgrade) next.spec.auto_upgrade.reset();
    next.status.auto_upgrade = next.spec.auto_upgrade ? status : AutoUpgradeStatus();
    if (!same(next.spec, stack.spec) && occasion_ != InstallAction::install) ++next.meta.generation;
  });
  return {};
}

Result<Installed> Installer::carry_out(Transaction& transaction, const Rendering& rendering, const Caller& caller) {
  TRY(Result<>(rendering.verdict));
  if (!order_.digest.empty() && order_.digest != digest_of(rendering))
    return fail(Code::conflict, "the catalog has changed since the difference was shown; nothing was done");
  Installed result{.warnings = rendering.warnings};
  TRY(check_names_are_free(rendering, result.warnings));
  std::vector<json::object> documents;
  StackRequest claim{name_, Format::catalog, rendering.parts.back().second.id()};
  for (const Document& document : rendering.documents) {
    claim.items.push_back(std::ssize(documents));
    documents.push_back(document.body);
  }
  Result<std::vector<Admitted>> applied = apply_documents(transaction, std::move(documents), ns_, caller);
  if (!applied) return placed(applied.error(), rendering.documents);
  result.applied = std::move(*applied);
  TRY_LET(stacked, form_stacks(transaction, {claim}, result.applied, Pruning::on, caller));
  result.stacked = std::move(stacked);
  TRY(remember(transaction, rendering));
  TRY(remember_auto_upgrade(transaction, caller));
  for (const Admitted& one : result.applied) {
    for (const Cause& cause : one.warnings)
      result.warnings.push_back(fmt::format("warning: {}: {}", one.object->title(), cause.message));
    if (one.outcome != Outcome::unchanged) warn_of_privileges(state_, *one.object, result.warnings);
  }
  return result;
}

std::string memory_of(std::string_view stack) { return fmt::format("stack.{}", stack); }

std::string digest_of(const Rendering& rendering) {
  std::string all;
  for (const auto& [name, part] : rendering.parts) all += part.digest;
  return short_hash(all, 16);
}

}  // namespace drover::catalog
