#pragma once

#include "cli/apply/seed_record.hpp"
#include "cli/client/client.hpp"
#include "model/volume.hpp"

namespace drover {

/// What to do where a bound file has changed on both sides, or is gone from this machine.
enum class OnConflict : std::uint8_t { refuse, keep, overwrite };

/// Fills the Volumes that stand for bound paths, and brings later changes of those paths into them.
class Seeder {
 public:
  Seeder(Client& client, Conversion& conversion, OnConflict choice)
      : client_(client), conversion_(conversion), choice_(choice) {}

  /// Works out what is to be copied, and changes nothing. `volumes` is what a trial apply has said of where each is.
  /// It labels each container with a digest of what it is given, so that a change rolls it.
  Task<Result<>> plan(Peek volumes);
  /// Prints what `carry_out` would copy.
  void print_dry_run() const;
  Task<Result<>> carry_out();
  /// Destroys the Volumes that `carry_out` has made. Nothing may be using them.
  Task<> discard_new_volumes();

 private:
  struct Step {
    const Seed* seed = nullptr;
    std::string node;
    bool is_first = false;
    std::vector<DiskEntry> copied;
    Strings erased;
    /// The paths that differ, and that stay as the volume has them.
    Strings passed_over;
    SeedRecord record;
    bool has_new_record = false;

    Target target() const { return {&Volume::info(), seed->ns, seed->volume}; }
  };

  Task<Result<Step>> plan_one(const Seed& seed, Peek volume);
  Task<Result<std::optional<SeedRecord>>> fetch_record(const Seed& seed);
  Task<Result<>> plan_update(Step& step, const SeedRecord& before, LocalTree now);
  Result<> plan_whole_update(Step& step, LocalTree now) const;
  Task<Result<>> copy(const Step& step);
  Task<Result<>> fill(const Step& step);
  Task<Result<>> store_record(const Step& step);
  std::string summary_of(const Step& step, bool is_dry_run) const;

  Client& client_;
  Conversion& conversion_;
  OnConflict choice_;
  std::vector<Step> steps_;
  std::vector<Target> made_;
};

}  // namespace drover
