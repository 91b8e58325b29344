#pragma once

#include "base/task.hpp"

namespace drover {

/// Much of the program runs only as it starts: the command line, the schemas, opening the store. Once that is over,
/// this unmaps the program's pages, so that it holds only those that it goes on using.
Task<> release_startup_pages();

}  // namespace drover
