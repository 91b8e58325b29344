#pragma once

#include "controllers/notifiers/inbox.hpp"
#include "model/notifier.hpp"

namespace drover {

// An Event's words come from users and their containers. In each of these they are text, and can be nothing else.

std::string webhook_message(const Notifier& notifier, const Notice& notice);
std::string slack_message(const Notice& notice);
/// A whole mail, with its headers. `id` makes it unique.
std::string mail_message(const MailReceiver& receiver, const Notice& notice, Time now, std::string_view id);

}  // namespace drover
