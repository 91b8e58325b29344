#pragma once

#include <cstdint>
#include <string>

#include "model/fields.hpp"

namespace drover {

/// Where a git repository is, from any of the ways in which git lets one write that.
struct GitUrl {
  enum class Transport : std::uint8_t { http, ssh, git, file };

  Transport transport = Transport::file;
  /// Empty for a file.
  std::string host;
  std::uint16_t port = 0;

  static Result<GitUrl> parse(std::string_view text);
};

FieldError check_git_ref(const std::string& name);

}  // namespace drover
