#include "model/booking.hpp"

namespace drover {

void Booking::describe(Fields<Booking>& fields) {
  fields.add("nodes", &Booking::nodes, "Where room is kept for it. With none, only its part of its Quota is kept.");
  fields.add("since", &Booking::since, "When it reached the head of the queue.");
  fields.add("backfillUntil", &Booking::backfill_until, "Jobs that will have ended by this time may use the room.");
  fields.add("widenedAt", &Booking::widened, "When a node was last added, because the others were slow to empty.");
}

}  // namespace drover
