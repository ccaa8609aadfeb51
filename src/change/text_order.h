/* Text sorts by its bytes, so "10" comes before "9". Feeds often write their positions as text, and
 * an older event would then win. */
#ifndef ICEPIN_CHANGE_TEXT_ORDER_H
#define ICEPIN_CHANGE_TEXT_ORDER_H

#include "change/feed.h"

/* Refuses an event whose place beside `other` rests on text that would sort the other way as
 * numbers or as times. `order` is the feed's, or its first columns. */
MUST_CHECK icepin_status text_order_check(const Feed *feed, Columns order, uint32_t event,
                                          const Value *other, icepin_error *error);

#endif
