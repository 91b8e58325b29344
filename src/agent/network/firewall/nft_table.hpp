#pragma once

#include "base/text.hpp"

namespace drover {

inline constexpr const char* table_name = "drover";

/// The contents of one of Drover's tables of nftables, as a value.
struct NftTable {
  struct Set {
    /// As after `type`. A map's has a colon in it.
    std::string type;
    /// A map's values are beside their keys.
    NameMap<std::string> elements;
  };
  struct Chain {
    /// Empty for one that is only jumped to.
    std::string hook;
    Strings rules;
  };

  NameMap<Set> sets;
  NameMap<Chain> chains;
  std::string family = "ip";
};

/// For `nft -f`, which makes it one transaction. Empty if they do not differ.
std::string script_between(const NftTable& before, const NftTable& after);
/// The same from whatever is there, if anything.
std::string script_for(const NftTable& table);

}  // namespace drover
