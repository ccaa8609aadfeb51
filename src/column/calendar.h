/* The proleptic Gregorian calendar, and reading ISO 8601 dates and times. */
#ifndef ICEPIN_COLUMN_CALENDAR_H
#define ICEPIN_COLUMN_CALENDAR_H

#include "base/bytes.h"

enum { SECONDS_PER_DAY = 86400, NANOS_PER_SECOND = 1000000000 };

typedef struct CalendarDate {
    int64_t year; /* Year 0 comes before year 1. */
    int month;    /* From 1. */
    int day;      /* From 1. */
} CalendarDate;

/* Days count from 1970-01-01. */
CalendarDate calendar_date(int64_t days);

/* 15 October 1582, before which the hybrid calendar is Julian, and 1 January 1900. */
enum { FIRST_GREGORIAN_DAY = -141427, FIRST_DAY_OF_1900 = -25567 };

/* The day that has the date which `days` has in the hybrid calendar. A 29 February that we lack
 * becomes 1 March, as in Spark. */
int64_t calendar_from_hybrid(int64_t days);

typedef struct Moment {
    Int128 nanos; /* From 1970 or from midnight, and in UTC if there was a zone. */
    bool finer;   /* Digits after the nanoseconds were dropped, and were not all zero. */
    bool zoned;
} Moment;

/* These return what is wrong with the text, or NULL. A timestamp may be a date alone. */
const char *calendar_read_timestamp(Slice text, Moment *out);
const char *calendar_read_time(Slice text, Moment *out);

#endif
