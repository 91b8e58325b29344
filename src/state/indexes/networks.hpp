#pragma once

#include "model/network.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// Networks by the name that the engines know them by.
class NetworkIndex final : public IndexOf<Network> {
 public:
  const ObjectSet<Network>& all_called(std::string_view engine_name) const { return by_name_.at(engine_name); }
  /// Null if there is none.
  const Network* called(std::string_view engine_name) const { return by_name_.first_at(engine_name); }

 private:
  void file(const Network& network, Sign sign) override { by_name_.file(network.spec.engine_name, network, sign); }

  Index<Network> by_name_;
};

}  // namespace drover
