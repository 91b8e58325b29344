#include "model/sync.hpp"

#include "model/git_url.hpp"
#include "model/names.hpp"

namespace drover {

void SyncSpec::describe(Fields<SyncSpec>& fields) {
  fields
      .add("url", &SyncSpec::url,
           "`https://HOST/PATH`, `USER@HOST:PATH`, `ssh://USER@HOST:PORT/PATH` or `file:///PATH`.")
      .required()
      .check([](const std::string& text) {
        const Result<GitUrl> parsed = GitUrl::parse(text);
        return parsed ? std::nullopt : FieldError(parsed.error().message);
      });
  fields.add("ref", &SyncSpec::ref, "A branch, a tag or a whole commit id. Default: the repository's own branch.")
      .check(check_git_ref);
  fields.add("paths", &SyncSpec::paths, "Files or folders of the repository, as for `apply -f`. Default: its top.")
      .check([](const Strings& all, ValidationErrors& faults) {
        for (const std::string& path : all) {
          if (const FieldError objection = check_inner_path(path)) faults.add(*objection);
        }
      });
  fields
      .add("secret", &SyncSpec::secret,
           "A Secret with `username` and `password`, with `token`, or with `ssh-privatekey` and `known_hosts`. It may "
           "have `ca.crt`.")
      .check(check_name);
  fields
      .add("webhookSecret", &SyncSpec::webhook_secret,
           "A Secret whose key `secret` signs the webhook. Without it there is none.")
      .check(check_name);
  fields.add("interval", &SyncSpec::interval, "Between looks at the repository.");
  fields.add("set", &SyncSpec::arguments, "The arguments of Statefiles.");
  fields.add("profiles", &SyncSpec::profiles, "The profiles of a Compose project.");
  fields
      .add("variablesFrom", &SyncSpec::variables, "A Secret whose keys are the environment that the files are read in.")
      .check(check_name);
  fields.add("selfHeal", &SyncSpec::heals_drift, "Undo drift at the next look, and do not just show it.");
  fields.add("paused", &SyncSpec::is_paused, "Leave the Stack alone.");
  fields.rule([](const SyncSpec& spec, ValidationErrors& faults) {
    if (spec.interval < 1s) faults.add("interval", "it must be 1s or more");
  });
}

void SyncStatus::describe(Fields<SyncStatus>& fields) {
  fields.add("observedGeneration", &SyncStatus::observed_generation, "The generation that this status is about.");
  fields.add("author", &SyncStatus::author, "Whose rights it has.");
  fields.add("phase", &SyncStatus::phase, "How the Stack stands to the repository.").always();
  fields.add("message", &SyncStatus::message, "Why it has failed, or what was rolled back.");
  fields.add("commit", &SyncStatus::commit, "The last that was applied.");
  fields.add("subject", &SyncStatus::subject, "The first line of that commit's message.");
  fields.add("inputs", &SyncStatus::inputs, "A digest of the settings that it was read with.");
  fields.add("appliedAt", &SyncStatus::applied, "When it was applied.");
  fields.add("head", &SyncStatus::head, "The commit that `ref` was last seen at.");
  fields.add("revisions", &SyncStatus::revisions, "The Revision that the commit gave each workload.");
  fields.add("rolledBack", &SyncStatus::rolled_back,
             "Set once a workload has gone back from the commit, which is then not applied again.");
  fields.add("drift", &SyncStatus::drift, "What differs from the commit, up to 50 lines.");
  fields.add("warnings", &SyncStatus::warnings, "What `apply` would have warned of, up to 50 lines.");
}

const Kind& Sync::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Sync",
                         "syncs",
                         {},
                         true,
                         "Keeps the Stack of the same name equal to a git repository. Deleting it leaves the Stack.",
                         make};
  return kind;
}

void Sync::describe(Fields<Sync>& fields) {
  fields.add("spec", &Sync::spec, "What to follow.").required();
  fields.add("status", &Sync::status, "Written by Drover.").always();
  fields.rule([](const Sync& sync, ValidationErrors& faults) {
    constexpr std::size_t longest_name = 53;
    if (const FieldError objection = check_short_name(sync.meta.name)) faults.add("metadata.name", *objection);
    if (sync.meta.name.size() > longest_name)
      faults.add("metadata.name", fmt::format("longer than the limit of {} characters", longest_name));
  });
}

}  // namespace drover
