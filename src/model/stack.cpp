#include "model/stack.hpp"

#include "model/catalog.hpp"
#include "model/quota.hpp"
#include "model/version_range.hpp"

namespace drover {

void InstalledEntry::describe(Fields<InstalledEntry>& fields) {
  fields.add("name", &InstalledEntry::name, "That of its Workload and its Service.");
  fields.add("entry", &InstalledEntry::entry, "CATALOG/ENTRY.");
  fields.add("version", &InstalledEntry::version, "As installed.");
  fields.add("digest", &InstalledEntry::digest, "Of the copy that was installed.");
  fields.add("signedBy", &InstalledEntry::signed_by, "The id of the key that had signed that.");
}

void AutoUpgrade::describe(Fields<AutoUpgrade>& fields) {
  fields.add("versions", &AutoUpgrade::versions, "The entry's versions that it follows, such as `1.x`, `~1.2` or `*`.")
      .required()
      .check([](const std::string& text) {
        const Result<VersionRange> range = VersionRange::parse(text);
        return range ? std::nullopt : FieldError(range.error().message);
      });
  fields.add("cron", &AutoUpgrade::cron, "When the window for upgrades opens. Default: it is always open.");
  fields.add("timeZone", &AutoUpgrade::time_zone, "Of `cron`.");
  fields.add("for", &AutoUpgrade::length, "How long the window stays open.");
  fields.add("timeout", &AutoUpgrade::timeout, "An upgrade that is not ready after this long is taken back.");
  fields.rule([](const AutoUpgrade& policy, ValidationErrors& faults) {
    if (!policy.cron.empty()) check_schedule(policy.cron, policy.time_zone, faults);
    if (policy.cron.empty() && (policy.length != AutoUpgrade().length || policy.time_zone != AutoUpgrade().time_zone))
      faults.add("cron", "a window needs the time at which it opens");
    if (policy.length < 1s) faults.add("for", "it must be 1s or more");
    if (policy.timeout < 1s) faults.add("timeout", "it must be 1s or more");
  });
}

void AutoUpgradeStatus::describe(Fields<AutoUpgradeStatus>& fields) {
  fields.add("author", &AutoUpgradeStatus::author, "Whose rights an upgrade has.");
  fields.add("phase", &AutoUpgradeStatus::phase, "What it is doing.");
  fields.add("since", &AutoUpgradeStatus::since, "When that began.");
  fields.add("target", &AutoUpgradeStatus::target, "A digest of the entries that it is upgrading to.");
  fields.add("rejected", &AutoUpgradeStatus::rejected, "The same of those that failed. They are not tried again.");
  fields.add("message", &AutoUpgradeStatus::message, "What it waits for, or why it failed.");
}

void StackSpec::describe(Fields<StackSpec>& fields) {
  fields.add("format", &StackSpec::format, "That of its files.").always();
  fields.add("source", &StackSpec::source, "The file or folder that it was last applied from, or the Compose project.");
  fields.add("otherNamespaces", &StackSpec::namespaces, "Where the same files have further Stacks of this name.");
  fields.add("stopped", &StackSpec::is_stopped, "Its workloads keep no replicas, and its schedules are paused.");
  fields.add("entry", &StackSpec::entry, "The CATALOG/ENTRY that it was installed from.");
  fields.add("version", &StackSpec::version, "That entry's.");
  fields.add("answers", &StackSpec::answers,
             "Those that were given, but for passwords, which are in the Secret NAME.passwords.");
  fields.add("with", &StackSpec::with, "The optional dependencies that were chosen.");
  fields.add("pullSecret", &StackSpec::pull_secret, "A Secret with a registry login for its images.");
  fields.add("constraints", &StackSpec::constraints,
             "Placement rules for all of it, as from a claim's SchedulingScope.");
  fields.add("parts", &StackSpec::parts, "The entry and its dependencies, in the order in which they start.");
  fields.add("autoUpgrade", &StackSpec::auto_upgrade, "Has it follow its entry.");
  fields.add("commit", &StackSpec::commit,
             "The commit that a Sync last applied, unless something else was applied since.");
}

void StackStatus::describe(Fields<StackStatus>& fields) {
  fields.add("leaving", &StackStatus::leaving, "Members that were pruned, and go once nothing uses them.");
  fields.add("upgrades", &StackStatus::upgrades,
             "For each of its entries that has changed in its catalog, the version there.");
  fields.add("notes", &StackStatus::notes, "What its entries tell their user.");
  fields.add("autoUpgrade", &StackStatus::auto_upgrade, "How that stands.");
}

const Kind& Stack::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Stack",
                         "stacks",
                         {},
                         true,
                         "What was applied together from one file or project, or installed from one entry. Deleting it "
                         "deletes those, but for Volumes that have data.",
                         make};
  return kind;
}

void Stack::describe(Fields<Stack>& fields) {
  fields.add("spec", &Stack::spec, "Written by `apply`, `install`, `stop` and their like.").always();
  fields.add("status", &Stack::status, "Written by Drover.").always();
}

void StackRequest::describe(Fields<StackRequest>& fields) {
  fields.add("name", &StackRequest::name).required().check(check_short_name);
  fields.add("format", &StackRequest::format).check([](Format format) {
    return format == Format::catalog ? FieldError("only an install makes such a Stack") : std::nullopt;
  });
  fields.add("source", &StackRequest::source).check([](const std::string& path) {
    return path.size() > 4096 ? FieldError("it is longer than a path can be") : std::nullopt;
  });
  fields.add("guessed", &StackRequest::is_guess);
  fields.add("items", &StackRequest::items);
  fields.add("keep", &StackRequest::kept);
  fields.add("commit", &StackRequest::commit).check([](const std::string& id) {
    return id.size() > 64 || id.find_first_not_of("0123456789abcdef") != std::string::npos
               ? FieldError("it is no commit's id")
               : std::nullopt;
  });
}

bool can_be_stacked(const Object& object) {
  return object.kind().namespaced && object.meta.owners->empty() && object.as<Quota>() == nullptr &&
         object.as<Stack>() == nullptr && object.as<Catalog>() == nullptr;
}

std::string_view stack_of(const Object& object) {
  const std::string* name = lookup(*object.meta.labels, stack_label);
  return name != nullptr && can_be_stacked(object) ? *name : std::string_view();
}

}  // namespace drover
