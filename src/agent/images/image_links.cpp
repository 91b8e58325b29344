#include "agent/images/image_links.hpp"

#include "agent/peer_links.hpp"
#include "base/relay.hpp"

namespace drover {
namespace {

Task<Result<>> copy_from_peer(Result<PeerListener>& listener, Stream& sink) {
  if (!listener) co_await forever();
  CO_TRY_LET(link, co_await listener->accept());
  CO_TRY(co_await link->write("\n"));
  co_return co_await copy_leaving_open(*link, sink);
}

/// The sender calls once it has answered the server, so the port is listened on by then and only has to be served.
struct ImageWays {
  Result<PeerListener> listener;
  StreamPtr tunnel;
};

}  // namespace

Task<Result<StreamPtr>> receive_image(wire::Channel& server, std::string address, std::string image) {
  Loop& loop = co_await CurrentLoop();
  const auto ways = std::make_shared<ImageWays>(ImageWays{
      address.empty() ? fail(Code::not_found, "the node has no address") : PeerListener::open(loop, address)});
  wire::Attach request{.purpose = wire::Purpose::image, .image = std::move(image)};
  if (ways->listener) request.rendezvous.emplace(ways->listener->rendezvous());
  CO_TRY_LET(tunnel, co_await server.attach(std::move(request)));
  ways->tunnel = std::move(tunnel);
  co_return produced_by(loop, [ways](Stream& sink) {
    return race(copy_from_peer(ways->listener, sink), copy_leaving_open(*ways->tunnel, sink));
  });
}

Task<Result<>> send_image(ImageStore& store, wire::Attach request, Stream& tunnel) {
  const Result<StreamPtr> saved = co_await store.save_image(request.image);
  CO_TRY(co_await wire::answer_attach(tunnel, saved ? Result<>() : Failure(saved.error())));
  Result<StreamPtr> link = fail(Code::not_found, "the asker waits nowhere");
  if (request.rendezvous) link = co_await dial_peer(*request.rendezvous);
  if (!link) co_return co_await copy_stream(**saved, tunnel);
  CO_TRY(co_await with_timeout(30s, (*link)->read()));
  CO_TRY(co_await copy_stream(**saved, **link));
  // The end of the tunnel must not overtake the last bytes.
  co_await drain(**link);
  tunnel.finish_writing();
  co_return {};
}

}  // namespace drover
