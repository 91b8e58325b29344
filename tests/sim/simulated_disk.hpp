#pragma once

#include "agent/runtime/volume_copier.hpp"
#include "sim/faulty_engine.hpp"

namespace drover::sim {

/// What a simulated volume holds: the uptimes at which its rows were written.
struct Rows {
  std::vector<std::int64_t> times;
  /// It was copied while it changed, so no database could open it.
  bool is_torn = false;
};

/// The contents of one simulated engine's volumes, and a copier of them whose every call takes time.
class SimulatedDisk final : public VolumeCopier {
 public:
  SimulatedDisk(FaultyEngine& engine, Random& random) : engine_(engine), random_(random) { engine.disk = this; }

  /// Forgets the contents of the volumes that the engine has removed. Call it whenever `changes` differs.
  void tidy();
  Rows& rows_of(const std::string& volume) { return volumes_[volume]; }
  /// Differs from before if a container or a volume has come or gone, or a volume has been given other rows.
  std::pair<std::int64_t, std::size_t> changes() const {
    return {engine_.happenings() + adoptions_, engine_.volume_labels().size()};
  }
  bool is_paused(const std::string& volume) const { return paused_.contains(volume); }

  Outcome send(wire::DataTask task, Stream& link) override;
  Outcome receive(wire::DataTask task, Stream& link, Progress progress) override;
  Task<Result<>> pause(Strings volumes, Duration limit, Task<Result<>> during) override;
  Outcome adopt(wire::DataTask task) override;

  // These need restic.
  Task<Result<>> put_back(wire::DataTask /*task*/) override { co_return has_no_backups(); }
  Outcome back_up(wire::DataTask /*task*/, DumpSource /*dump*/, std::string /*cache*/) override {
    co_return has_no_backups();
  }
  Task<Result<>> fetch(wire::DataTask /*task*/, std::string /*cache*/, Progress /*progress*/) override {
    co_return has_no_backups();
  }
  Task<Result<>> read_dump(wire::DataTask /*task*/, Stream& /*into*/) override { co_return has_no_backups(); }

 private:
  struct Generation {
    std::string name;
    /// Nothing once it has been adopted.
    std::optional<Rows> rows;
  };

  struct Copy {
    Generation ready;
    Generation next;
  };

  static Failure has_no_backups() { return fail(Code::conflict, "a simulated disk has no backups"); }
  Task<Result<>> take_a_while(std::uint64_t most_milliseconds);
  bool is_in_use(const std::string& volume) const;

  FaultyEngine& engine_;
  Random& random_;
  NameMap<Rows> volumes_;
  NameMap<Copy> copies_;
  std::multiset<std::string> paused_;
  std::int64_t adoptions_ = 0;
};

}  // namespace drover::sim
