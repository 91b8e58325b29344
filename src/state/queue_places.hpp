#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "state/state.hpp"

namespace drover {

/// The places of Jobs in the queue, from 1, for the rows of one table. They are those of `drover queue`.
class QueuePlaces {
 public:
  /// Nothing for a Job that is not in the queue. The first call walks only as far as its Job, and the second notes
  /// every place for the later ones.
  std::optional<std::size_t> of(const State& state, const Job& job, Time now);

 private:
  bool has_been_asked_ = false;
  /// By uid.
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace drover
