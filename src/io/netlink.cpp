#include "io/netlink.hpp"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

namespace drover {
namespace {

constexpr std::size_t netlink_aligned(std::size_t size) { return (size + 3) / 4 * 4; }

/// What follows the first `size` bytes and their padding.
std::string_view netlink_after(std::string_view bytes, std::size_t size) {
  return bytes.substr(std::min(bytes.size(), netlink_aligned(size)));
}

Failure netlink_refusal(int number) {
  errno = number;
  Failure failure = system_failure("netlink refuses");
  // The kernel calls the id of a namespace that has gone invalid.
  if (number == ENODEV || number == EINVAL) failure.value().code = Code::not_found;
  if (number == EEXIST) failure.value().code = Code::already_exists;
  return failure;
}

/// `conflict` if a list has changed while it was read.
Result<Strings> read_netlink_answer(int socket) {
  Strings messages;
  bool is_consistent = true;
  std::string buffer(64U << 10U, '\0');
  while (true) {
    const ssize_t count = ::recv(socket, buffer.data(), buffer.size(), 0);
    if (count <= 0) return system_failure("cannot read from netlink");
    for (std::string_view rest(buffer.data(), count); rest.size() >= sizeof(nlmsghdr);) {
      const auto header = struct_at<nlmsghdr>(rest);
      const std::string_view body = netlink_after(rest.substr(0, header.nlmsg_len), sizeof(header));
      rest = netlink_after(rest, std::max<std::size_t>(header.nlmsg_len, sizeof(header)));
      is_consistent &= (header.nlmsg_flags & NLM_F_DUMP_INTR) == 0;
      if (header.nlmsg_type != NLMSG_DONE && header.nlmsg_type != NLMSG_ERROR) {
        messages.emplace_back(body);
        continue;
      }
      if (const int error = -struct_at<int>(body); error != 0) return netlink_refusal(error);
      if (!is_consistent) return fail(Code::conflict, "the interfaces keep changing while they are listed");
      return messages;
    }
  }
}

}  // namespace

std::string_view netlink_attribute(std::string_view message, std::size_t head_size, std::uint16_t type) {
  for (std::string_view rest = netlink_after(message, head_size); rest.size() >= sizeof(rtattr);) {
    const auto attribute = struct_at<rtattr>(rest);
    if (attribute.rta_len < sizeof(rtattr)) break;
    if (attribute.rta_type == type) return netlink_after(rest.substr(0, attribute.rta_len), sizeof(rtattr));
    rest = netlink_after(rest, attribute.rta_len);
  }
  return {};
}

void NetlinkRequest::append(std::string_view bytes) {
  body_ += bytes;
  body_.resize(netlink_aligned(body_.size()));
}

NetlinkRequest& NetlinkRequest::add_text(std::uint16_t type, std::string_view text) {
  return nest(type, [&] { body_.append(text).push_back('\0'); });
}

NetlinkRequest& NetlinkRequest::nest(std::uint16_t type, const std::function<void()>& fill) {
  const std::size_t start = body_.size();
  add_head(rtattr{});
  fill();
  const rtattr head{static_cast<std::uint16_t>(body_.size() - start), type};
  body_.replace(start, sizeof(head), bytes_of(head));
  append("");
  return *this;
}

std::string NetlinkRequest::message() const {
  const nlmsghdr header{static_cast<std::uint32_t>(sizeof(nlmsghdr) + body_.size()), type_,
                        static_cast<std::uint16_t>(flags_ | NLM_F_REQUEST | NLM_F_ACK)};
  return std::string(bytes_of(header)) + body_;
}

Result<Netlink> Netlink::open() {
  FileDescriptor socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  // Without this the kernel ignores which interface and namespace a list is asked for.
  if (!turn_on_netlink_option(socket, NETLINK_GET_STRICT_CHK)) return system_failure("cannot open netlink");
  return Netlink(std::move(socket));
}

Result<Strings> Netlink::ask(const NetlinkRequest& request) const {
  constexpr int most_tries = 20;
  const std::string message = request.message();
  for (int tries = 1;; ++tries) {
    if (::send(socket_.get(), message.data(), message.size(), 0) < 0) return system_failure("cannot write to netlink");
    Result<Strings> answer = read_netlink_answer(socket_.get());
    if (answer || answer.error().code != Code::conflict || tries == most_tries) return answer;
  }
}

bool turn_on_netlink_option(const FileDescriptor& socket, int option) {
  const int on = 1;
  return socket && ::setsockopt(socket.get(), SOL_NETLINK, option, &on, sizeof(on)) == 0;
}

}  // namespace drover
