#include "index/file_numbers.h"

#include "base/text.h"
#include "index/sort.h"

static bool parse_number(Slice *text, uint32_t *out) {
    Slice digits = text_take_digits(text);
    *out = 0;
    for (size_t i = 0; i < digits.size; i++)
        *out = *out * 10 + (digits.data[i] - '0');
    return digits.size > 0 && digits.size <= 9;
}

icepin_status file_numbers_read(const ParquetFooter *footer, const Coverage *coverage, Arena *arena,
                                FileNumbers *out, icepin_error *error) {
    Slice text = footer ? parquet_property(footer, FILE_NUMBERS_PROPERTY) : (Slice){0};
    *out = (FileNumbers){0};
    if (!text.data || !coverage->location)
        return ICEPIN_OK;
    size_t most = MIN(coverage->number_limit, footer->row_count);
    uint32_t *numbers = arena_allocate(arena, most, sizeof *numbers);
    if (!numbers)
        return OUT_OF_MEMORY(error);
    out->items = numbers;
    do {
        uint32_t first, last;
        bool is_sound = parse_number(&text, &first);
        last = first;
        is_sound = is_sound && (!text_take(&text, '-') || parse_number(&text, &last));
        if (!is_sound || last < first || last >= coverage->number_limit ||
            last - first >= most - out->count)
            return FAIL(error, ICEPIN_CORRUPT, "its file numbers do not fit the coverage file");
        while (first <= last)
            numbers[out->count++] = first++;
    } while (text_take(&text, ','));
    return ICEPIN_OK;
}

icepin_status file_numbers_make_rows(const FileNumbers *numbers, const Coverage *coverage,
                                     const Vector *files, const Vector *positions, uint64_t *out,
                                     size_t stride, icepin_error *error) {
    bool is_sound = files->null_count + positions->null_count == 0;
    for (size_t i = 0; is_sound && i < positions->length; i++) {
        uint64_t position = BUFFER_ITEMS(&positions->values, uint64_t)[i];
        size_t id = numbers->items ? BUFFER_ITEMS(&files->values, uint32_t)[i] : 0;
        is_sound = position < MOST_POSITIONS &&
                   (numbers->items ? id < numbers->count
                                   : interner_find(&coverage->paths, vector_slice(files, i), &id));
        if (is_sound)
            out[i * stride] = row_make(
                numbers->items ? numbers->items[id] : coverage->files[id].number, position);
    }
    return is_sound ? ICEPIN_OK
                    : FAIL(error, ICEPIN_CORRUPT, "the leaf holds an entry that points nowhere");
}
