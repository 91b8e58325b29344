#pragma once

#include "cluster/access/outbound.hpp"
#include "model/notifier.hpp"

namespace drover {

/// Has curl deliver a mail, to an address of the server that the guard lets through. `login` may have `username`,
/// `password` and `ca.crt`.
Task<Result<>> send_mail(MailReceiver receiver, NameMap<std::string> login, AddressGuard guard, std::string message);

}  // namespace drover
