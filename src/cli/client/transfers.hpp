#pragma once

#include "cli/client/client.hpp"
#include "io/files.hpp"

namespace drover {

/// Writes all of the reply to a file that appears only once it is whole, or with `-` to standard output.
/// Gives its size.
Task<Result<std::int64_t>> download(Client& client, HttpRequest request, std::string path);

/// Opens a file, or standard input for `-`.
Result<FileDescriptor> open_input(const std::string& path);

/// Sends all of `input`, and gives the receiver's verdict.
Task<Result<>> upload(Client& client, HttpRequest request, const FileDescriptor& input);

}  // namespace drover
