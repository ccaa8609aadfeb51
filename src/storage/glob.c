#include "storage/glob.h"

#include <stdlib.h>

#include "base/text.h"
#include "storage/path.h"

/* The first also ends a circle of links. */
enum { MOST_DEPTH = 32, MOST_ALTERNATIVES = 10000, MOST_BRACES = 64 };

typedef struct GlobWalker {
    Io io;
    GlobWatcher watcher;
    Arena *arena;
    Arena scratch;
    Buffer found;
    size_t alternatives;
} GlobWalker;

/* Takes a character, or the one after a backslash. The bytes of UTF-8 sort as characters do. */
static Slice take_character(Slice *text, bool unescapes) {
    if (unescapes && text->size > 1)
        text_take(text, '\\');
    Slice character = {text->data, text_character_size(*text)};
    *text = slice_after(*text, character.size);
    return character;
}

/* Takes what follows a [ and tells whether the set holds the character. If the set has no end, it
 * takes nothing, and the [ stands for itself. */
static bool take_set(Slice *pattern, Slice character) {
    Slice rest = *pattern;
    bool is_negated = text_take(&rest, '!') || text_take(&rest, '^'), holds = false;
    for (bool is_first = true; rest.size > 0; is_first = false) {
        if (!is_first && text_take(&rest, ']')) {
            *pattern = rest;
            return holds != is_negated;
        }
        Slice low = take_character(&rest, true), high = low;
        if (rest.size > 1 && rest.data[1] != ']' && text_take(&rest, '-'))
            high = take_character(&rest, true);
        holds =
            holds || (slice_compare(low, character) <= 0 && slice_compare(character, high) <= 0);
    }
    return slice_equal(character, slice_of("["));
}

static bool take_match(Slice *pattern, Slice *name) {
    Slice character = take_character(name, false);
    if (text_take(pattern, '?'))
        return true;
    if (text_take(pattern, '['))
        return take_set(pattern, character);
    return pattern->size > 0 && slice_equal(take_character(pattern, true), character);
}

/* Only the last * is ever tried again, which keeps the time to the product of the lengths. */
/* For one part of a pattern, without braces. */
static bool glob_matches(Slice pattern, Slice name) {
    Slice after_star = {0}, starred = {0};
    while (name.size > 0 || pattern.size > 0) {
        if (text_take(&pattern, '*')) {
            after_star = pattern;
            starred = name;
        } else if (name.size == 0 || !take_match(&pattern, &name)) {
            if (starred.size == 0)
                return false;
            take_character(&starred, false);
            pattern = after_star;
            name = starred;
        }
    }
    return true;
}

/* `folder` is empty, or ends with a slash. */
static icepin_status list(GlobWalker *walker, const char *folder, size_t depth, Listing *out,
                          icepin_error *error) {
    if (depth > MOST_DEPTH)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s lies over %d folders deep; do symbolic links form a loop?", folder,
                    MOST_DEPTH);
    TRY(context_check_cancelled(walker->io.context, error));
    return storage_list(walker->io, *folder ? folder : ".", &walker->scratch, out, error);
}

static icepin_status walk(GlobWalker *walker, const char *folder, const char *pattern, size_t depth,
                          icepin_error *error);

/* Goes on from an entry that has matched, with the rest of the pattern. */
static icepin_status enter(GlobWalker *walker, const char *folder, FolderEntry entry,
                           const char *rest, size_t depth, icepin_error *error) {
    const char *path;
    if (entry.is_folder) {
        TRY(arena_format(&walker->scratch, &path, error, "%s%s/", folder, entry.name));
        return walk(walker, path, rest, depth + 1, error);
    }
    if (*rest)
        return ICEPIN_OK;
    TRY(arena_format(walker->arena, &path, error, "%s%s", folder, entry.name));
    return buffer_append(&walker->found, &path, sizeof path, error);
}

/* An empty pattern matches all that is under the folder. */
static icepin_status walk(GlobWalker *walker, const char *folder, const char *pattern, size_t depth,
                          icepin_error *error) {
    Slice part = {(const uint8_t *)pattern, strcspn(pattern, "/")};
    const char *rest = pattern + part.size + strspn(pattern + part.size, "/");
    bool descends = part.size == 0 || slice_equal(part, slice_of("**"));
    if (descends && *rest)
        TRY(walk(walker, folder, rest, depth, error));
    GlobFolder seen = {folder, .is_whole = descends && !*rest, .is_top = depth == 0};
    TRY(list(walker, folder, depth, &seen.all, error));
    TRY(ARENA_NEW(&walker->scratch, seen.taken.entries, seen.all.count, error));
    for (const FolderEntry *entry = seen.all.entries; entry < seen.all.entries + seen.all.count;
         entry++) {
        size_t before = walker->found.size;
        if (glob_is_folder_marker(entry->name) ||
            (glob_is_hidden(entry->name) && (descends || *pattern != entry->name[0])))
            continue;
        if (descends)
            TRY(enter(walker, folder, *entry, *rest ? pattern : rest, depth, error));
        else if (glob_matches(part, slice_of(entry->name)))
            TRY(enter(walker, folder, *entry, rest, depth, error));
        if (walker->found.size > before)
            seen.taken.entries[seen.taken.count++] = *entry;
    }
    return seen.taken.count > 0 && walker->watcher.visit
               ? walker->watcher.visit(walker->watcher.state, &seen, error)
               : ICEPIN_OK;
}

/* The folders before the first wildcard are entered without being listed. */
static icepin_status walk_from_top(GlobWalker *walker, const char *pattern, icepin_error *error) {
    const char *folder;
    size_t size = strcspn(pattern, "*?[\\");
    while (size > 0 && pattern[size - 1] != '/')
        size--;
    if (++walker->alternatives > MOST_ALTERNATIVES)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the braces stand for more than %d patterns",
                    MOST_ALTERNATIVES);
    TRY(ARENA_COPY(&walker->scratch, folder, pattern, size, error));
    return walk(walker, folder, pattern + size, 0, error);
}

/* The next of `marks` that is neither escaped nor inside further braces, or the end of the text. */
static const char *find_mark(const char *text, const char *marks) {
    for (size_t open = 0; *text && (open > 0 || !strchr(marks, *text)); text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '{' || (*text == '}' && open > 0))
            open = *text == '{' ? open + 1 : open - 1;
    }
    return text;
}

static icepin_status expand(GlobWalker *walker, const char *pattern, size_t braces,
                            icepin_error *error) {
    const char *open = find_mark(pattern, "{"), *close = *open ? find_mark(open + 1, "}") : open;
    if (!*open)
        return walk_from_top(walker, pattern, error);
    if (!*close || braces == MOST_BRACES)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a { is not closed, or there are over %d; write \\{ for the character itself",
                    MOST_BRACES);
    for (const char *start = open + 1, *end, *expanded; start <= close; start = end + 1) {
        end = find_mark(start, ",}");
        TRY(arena_format(&walker->scratch, &expanded, error, "%.*s%.*s%s", (int)(open - pattern),
                         pattern, (int)(end - start), start, close + 1));
        TRY(expand(walker, expanded, braces + 1, error));
    }
    return ICEPIN_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static icepin_status finish(GlobWalker *walker, icepin_status status, Paths *out,
                            icepin_error *error) {
    size_t count = BUFFER_COUNT(&walker->found, const char *);
    TRY_OR_DONE(status);
    TRY_OR_DONE(ARENA_COPY(walker->arena, out->items, walker->found.data, count, error));
    out->count = sort_unique(out->items, count, sizeof *out->items, compare_paths);
done:
    arena_free(&walker->scratch);
    buffer_free(&walker->found);
    return status;
}

static GlobWalker walker_make(Io io, GlobWatcher watcher, Arena *arena) {
    return (GlobWalker){.io = io,
                        .watcher = watcher,
                        .arena = arena,
                        .scratch.allocator = arena->allocator,
                        .found.allocator = arena->allocator};
}

icepin_status glob_folder(Io io, const char *folder, GlobWatcher watcher, Arena *arena, Paths *out,
                          icepin_error *error) {
    GlobWalker walker = walker_make(io, watcher, arena);
    TRY(path_join(arena, folder, "", &folder, error));
    return finish(&walker, walk(&walker, folder, "", 0, error), out, error);
}

icepin_status glob_pattern(Io io, const char *pattern, GlobWatcher watcher, Arena *arena,
                           Paths *out, icepin_error *error) {
    GlobWalker walker = walker_make(io, watcher, arena);
    return error_in(finish(&walker, expand(&walker, pattern, 0, error), out, error), pattern,
                    error);
}
