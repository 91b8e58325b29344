#include "cluster/stacks.hpp"

#include "base/encoding.hpp"
#include "cluster/access/ownership.hpp"
#include "cluster/volumes/left_answers.hpp"

namespace drover {
namespace {

using Members = std::vector<const Object*>;

Members members_now(const State& state, const Stack& stack) {
  const ObjectSet<Object>& all = state.members_of(stack);
  return {all.begin(), all.end()};
}

void release(Transaction& transaction, const Object& member) {
  transaction.edit(member, [&](Object& next) {
    if (next.as<Volume>() != nullptr) next.meta.annotations[left_by_annotation] = stack_of(member);
    next.meta.labels.edit().erase(stack_label);
  });
}

bool has_data(const Object& member) {
  return member.as<Volume>() != nullptr && !member.as<Volume>()->status.node.empty();
}

void keep_what_data_needs(Transaction& transaction, const Stack& stack) {
  const State& state = transaction.state();
  const Members members = members_now(state, stack);
  bool has_any_data = false;
  for (const ObjectPtr& volume : state.list(Volume::info(), stack.meta.ns)) {
    if (!has_data(*volume)) continue;
    const auto uses_it = [&](const Object* member) {
      const auto* workload = member->as<Workload>();
      return workload != nullptr &&
             (volume->as<Volume>()->status.workload == workload->meta.name ||
              std::ranges::count(needs_of(workload->spec.replica_template).volumes, volume->meta.name) > 0);
    };
    const std::string* former = lookup(volume->meta.annotations, left_by_annotation);
    const bool is_in_use = stack_of(*volume) == stack.meta.name || std::ranges::any_of(members, uses_it);
    has_any_data |= is_in_use || (former != nullptr && *former == stack.meta.name);
    if (is_in_use) leave_answers(transaction, stack, *volume->as<Volume>());
  }
  for (const Object* member : has_any_data ? members : Members()) {
    if (member->meta.annotations.contains(kept_with_data_annotation)) release(transaction, *member);
  }
}

/// False if it is in use.
bool dismiss(Transaction& transaction, const Object& member, DeleteOptions options) {
  const ObjectPtr latest = transaction.state().find(member.kind(), member.meta.ns, member.meta.name);
  if (!latest) return true;
  if (options.orphan || has_data(*latest)) {
    release(transaction, *latest);
    return true;
  }
  return (latest->meta.is_being_deleted() && !options.force) || delete_object(transaction, *latest, options);
}

class Stacker {
 public:
  Stacker(Transaction& transaction, const StackRequest& claim, Stacked& result)
      : transaction_(transaction), state_(transaction.state()), claim_(claim), name_(claim.name), result_(result) {}

  Result<> take(std::vector<Admitted>& applied) {
    for (const std::int64_t item : claim_.items) {
      if (item < 0 || item >= std::ssize(applied))
        return fail(Code::bad_request, "there is no items[{}] for a Stack to claim", item);
      if (can_be_stacked(*applied[item].object)) own_[applied[item].object->meta.ns].push_back(&applied[item]);
    }
    if (claim_.is_guess && is_name_taken()) name_ = fmt::format("{:.56}-{}", name_, short_hash(claim_.source, 6));
    for (const auto& [ns, members] : own_) {
      TRY(write_stack(ns));
      for (Admitted* member : members) TRY(enrol(*member));
    }
    return {};
  }

  /// Deals with the members that no document was about.
  void sort_out_rest(const std::set<std::string_view>& applied_uids, Pruning pruning, const Caller& caller) {
    for (const std::string& ns : visited_) {
      const auto* stack = state_.get<Stack>(ns, name_);
      if (stack == nullptr || !authorize(caller, Verb::write, Stack::info(), ns, name_)) continue;
      Strings leaving;
      for (const Object* member : members_now(state_, *stack)) {
        if (applied_uids.contains(member->meta.uid) || member->meta.is_being_deleted() ||
            std::ranges::count(claim_.kept, split(member->meta.name, '.').front()) > 0)
          continue;
        const bool is_callers_to_prune = pruning == Pruning::on && check_ownership_of_all(state_, caller, *member);
        const bool goes = is_callers_to_prune || std::ranges::count(stack->status.leaving, member->title()) > 0;
        (goes ? result_.pruned : result_.left).push_back(member);
        if (goes && !dismiss(transaction_, *member, {})) leaving.push_back(member->title());
      }
      if (leaving != stack->status.leaving)
        transaction_.edit(*stack, [&](Stack& next) { next.status.leaving = leaving; });
    }
  }

 private:
  /// By a Stack from another file, which has nothing to do with this one.
  bool is_name_taken() const {
    bool is_taken = false;
    for (const auto& [ns, members] : own_) {
      const auto* stack = state_.get<Stack>(ns, name_);
      if (stack == nullptr) continue;
      const auto is_in_it = [this](const Admitted* member) { return stack_of(*member->object) == name_; };
      if (stack->spec.format != Format::compose && stack->spec.format != Format::catalog &&
          (stack->spec.source == claim_.source || std::ranges::any_of(members, is_in_it)))
        return false;
      is_taken = true;
    }
    return is_taken;
  }

  Result<> write_stack(const std::string& ns) {
    Stack fresh;
    fresh.meta = {name_, ns};
    const auto* known = state_.get<Stack>(ns, name_);
    std::set<std::string> others;
    for (const auto& [other, members] : own_) others.insert(other);
    for (const std::string& other : known == nullptr ? Strings() : known->spec.namespaces) {
      if (state_.get<Stack>(other, name_) != nullptr) others.insert(other);
    }
    visited_.insert(others.begin(), others.end());
    others.erase(ns);
    if (known != nullptr) fresh.spec = known->spec;
    std::tie(fresh.spec.format, fresh.spec.source, fresh.spec.namespaces) =
        std::tuple(claim_.format, claim_.source, Strings(others.begin(), others.end()));
    fresh.spec.commit = claim_.commit;
    if (known == nullptr) {
      result_.stacks.push_back({&transaction_.create(std::move(fresh)), Outcome::created});
      return {};
    }
    if (known->meta.is_being_deleted())
      return fail(Code::conflict, "{} is being deleted; apply it again once it has gone", known->title());
    if (known->spec.format == Format::compose && claim_.format == Format::compose &&
        known->spec.source != claim_.source)
      return fail(Code::conflict, "{} is the project {}; choose another name with -p", known->title(),
                  quote(known->spec.source));
    if (known->spec.format == Format::catalog && claim_.format != Format::catalog)
      return fail(Code::conflict, "{} was installed from a catalog; choose another name with --stack", known->title());
    const bool is_same = same(known->spec, fresh.spec);
    if (!is_same)
      known = &transaction_.edit(*known, [&](Stack& next) {
        next.spec = fresh.spec;
        ++next.meta.generation;
      });
    result_.stacks.push_back({known, is_same ? Outcome::unchanged : Outcome::configured});
    return {};
  }

  Result<> enrol(Admitted& member) {
    const Object& object = *member.object;
    if (stack_of(object) == name_) return {};
    if (const auto* other = state_.get<Stack>(object.meta.ns, stack_of(object));
        other != nullptr && member.outcome != Outcome::created) {
      if (other->spec.format == Format::catalog) {
        member.warnings.push_back(
            {"metadata.name", fmt::format("{} stays in {}, whose next upgrade or reconfigure may undo this",
                                          object.title(), other->title())});
        return {};
      }
      if (other->spec.format == Format::compose && claim_.format == Format::compose && object.as<Workload>() != nullptr)
        return fail(Code::conflict, "{} is of the project {}; choose another name with -p", object.title(),
                    quote(other->spec.source));
      if (claim_.format != Format::drover)
        member.warnings.push_back(
            {"metadata.name", fmt::format("{} is taken from {}", object.title(), other->title())});
    }
    member.object = &transaction_.edit(object, [this](Object& next) { next.meta.labels.edit()[stack_label] = name_; });
    return {};
  }

  Transaction& transaction_;
  const State& state_;
  const StackRequest& claim_;
  std::string name_;
  Stacked& result_;
  /// By namespace.
  NameMap<std::vector<Admitted*>> own_;
  /// Where its Stacks are, or were until now.
  std::set<std::string> visited_;
};

}  // namespace

Result<Stacked> form_stacks(Transaction& transaction, const std::vector<StackRequest>& claims,
                            std::vector<Admitted>& applied, Pruning pruning, const Caller& caller) {
  Stacked result;
  std::vector<Stacker> stackers;
  for (const StackRequest& claim : claims) TRY(stackers.emplace_back(transaction, claim, result).take(applied));
  std::set<std::string_view> applied_uids;
  for (const Admitted& one : applied) applied_uids.insert(one.object->meta.uid);
  for (Stacker& stacker : stackers) stacker.sort_out_rest(applied_uids, pruning, caller);
  return result;
}

bool clear_out(Transaction& transaction, const Stack& stack, DeleteOptions options) {
  const State& state = transaction.state();
  const bool ends = stack.meta.is_being_deleted();
  if (ends) keep_what_data_needs(transaction, stack);
  Members in_use;
  for (const Object* member : ends || !stack.status.leaving.empty() ? members_now(state, stack) : Members()) {
    if ((ends || std::ranges::count(stack.status.leaving, member->title()) > 0) &&
        !dismiss(transaction, *member, options))
      in_use.push_back(member);
  }
  // With all else gone, it is others that use these.
  if (ends && in_use.size() == state.members_of(stack).size()) {
    for (const Object* member : std::exchange(in_use, {})) release(transaction, *member);
  }
  if (state.members_of(stack).empty()) {
    finish_deletion(transaction, stack);
    return false;
  }
  Strings leaving;
  for (const Object* member : in_use) leaving.push_back(member->title());
  if (leaving != stack.status.leaving) transaction.edit(stack, [&](Stack& next) { next.status.leaving = leaving; });
  return !leaving.empty();
}

}  // namespace drover
