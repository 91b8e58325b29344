#pragma once

#include <memory>
#include <string>

#include "store/store.hpp"

namespace drover {

/// Makes the database if it is missing. The store works on a thread of its own.
Result<std::unique_ptr<Store>> open_sqlite_store(const std::string& path);

}  // namespace drover
