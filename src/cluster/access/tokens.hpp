#pragma once

#include "cluster/transaction.hpp"
#include "model/token.hpp"

namespace drover {

/// Gives a Token that was just made its secret, and returns it as its holder is to see it, once.
Result<Token> issue_token(Transaction& transaction, const Token& token, std::string_view pin);

}  // namespace drover
