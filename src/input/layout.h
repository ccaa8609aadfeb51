/* Works out how a text holds its keys: where they start, what separates cells, and in which cells
 * they are. */
#ifndef ICEPIN_INPUT_LAYOUT_H
#define ICEPIN_INPUT_LAYOUT_H

#include "input/header.h"
#include "text/records.h"

typedef struct TextLayout {
    TextRecords records;  /* At the first line of keys. */
    const size_t *places; /* The cell of each part of the key. */
    size_t width;         /* A row may have so many cells, and blank ones after them. */
    bool has_header;
    KeyHeader header;
    bool is_like_ours; /* The header is as icepin writes one: in quotes, with commas and CRLF. */
    /* The header has spaces on that side of a name, so they are no part of any value. */
    bool pads_start;
    bool pads_end;
} TextLayout;

/* Settles the key if it is still open. `cells` is for records_take, `scratch` for cell_unquote. */
MUST_CHECK icepin_status layout_find(KeyFile *file, Slice text, Buffer *cells, Buffer *scratch,
                                     TextLayout *out, icepin_error *error);

/* For a list of strings, one to a line: decides whether its quotes are CSV's or part of the keys,
 * and refuses it if that cannot be told, or if it may have several columns. */
MUST_CHECK icepin_status layout_check_list(TextLayout *layout, const KeyFile *file, Buffer *cells,
                                           icepin_error *error);

#endif
