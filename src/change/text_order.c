#include "change/text_order.h"

#include "base/text.h"

/* Of 64 bits. A longer run of digits is a token, which is made to sort by its bytes. */
enum { MOST_COUNTER_DIGITS = 20 };

static bool is_digit_at(Slice text, size_t place) {
    return place < text.size && hex_digit(text.data[place]) >= 0;
}

/* The number, in base 10 or 16, that starts at `start`. It is empty if that is a word. */
static Slice counter_at(Slice text, size_t start) {
    size_t end = start;
    bool has_digit = false;
    while (is_digit_at(text, end))
        has_digit |= is_digit(text.data[end++]);
    return (Slice){text.data + start, has_digit ? end - start : 0};
}

static bool starts_fraction_of_second(Slice text, size_t start) {
    return start >= 4 && text.data[start - 1] == '.' && text.data[start - 4] == ':';
}

/* By their bytes, `first` comes before `second`. Text of one width is taken to be padded. */
static bool may_be_reversed(Slice first, Slice second) {
    size_t start = 0;
    while (start < first.size && start < second.size && first.data[start] == second.data[start])
        start++;
    if (first.size == second.size || start == first.size)
        return false;
    /* The time that has more digits before its Z is the later one. */
    if (second.data[start] == 'Z' && start + 1 == second.size && text_has(second, ':'))
        return first.data[start] == '.' || is_digit(first.data[start]);
    while (start > 0 && is_digit_at(first, start - 1))
        start--;
    size_t digits = counter_at(first, start).size;
    return digits > 0 && digits <= MOST_COUNTER_DIGITS && is_digit_at(second, start) &&
           !is_digit_at(second, start + digits - 1) && !starts_fraction_of_second(first, start);
}

icepin_status text_order_check(const Feed *feed, Columns order, uint32_t event, const Value *other,
                               icepin_error *error) {
    const Value *own = feed_order_of(feed, event);
    for (size_t i = 0; i < order.count; i++) {
        Type type = order.items[i].field.type;
        int sign = value_compare(type, own[i], other[i]);
        if (sign == 0)
            continue;
        if (type.kind != TYPE_STRING || other[i].is_null)
            return ICEPIN_OK;
        Slice first = (sign < 0 ? own : other)[i].bytes, second = (sign < 0 ? other : own)[i].bytes;
        if (!may_be_reversed(first, second))
            return ICEPIN_OK;
        icepin_status status =
            FAIL(error, ICEPIN_INVALID_ARGUMENT,
                 "'%.*s' would count as older than '%.*s', since the order has them as text; order "
                 "by a column of numbers or timestamps, or pad the text to one width",
                 SLICE_ARGS(first), SLICE_ARGS(second));
        feed_blame(feed, event, error);
        return status;
    }
    return ICEPIN_OK;
}
