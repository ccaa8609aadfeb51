"""A catalog and its tables' indexes, through ctypes. A failure raises Refused, with its status."""

import collections
import contextlib
import ctypes
import enum
import json
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p

import pytest

from support import c_api

Status = enum.IntEnum(
    "Status",
    "INVALID_ARGUMENT NOT_FOUND NO_SUCH_TABLE NO_SUCH_INDEX ALREADY_EXISTS CONFLICT OUTCOME_UNKNOWN"
    " UNSUPPORTED CORRUPT IO_ERROR OUT_OF_MEMORY CANCELLED SCAN_LIMIT NO_SUCH_NAMESPACE NOT_EMPTY"
    " ACCESS_DENIED",
)
Entry = collections.namedtuple("Entry", "name format location metadata properties")
Index = collections.namedtuple("Index", "location metadata owner")


class Refused(Exception):
    def __init__(self, status, message=""):
        super().__init__(f"{status.name}: {message}")
        self.status = status


@contextlib.contextmanager
def refused(status, words=""):
    with pytest.raises(Refused) as caught:
        yield
    assert caught.value.status == status, caught.value
    assert words in str(caught.value)


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


def sized(**fields):
    """A struct that starts with its size, and a function that makes a pointer to one."""
    kind = struct(struct_size=c_size_t, **fields)
    kind.of = lambda *values, **named: ctypes.pointer(kind(ctypes.sizeof(kind), *values, **named))
    return kind


Property = struct(key=c_char_p, value=c_char_p)
PROPERTIES = {"properties": POINTER(Property), "property_count": c_size_t}
WARN = CFUNCTYPE(None, c_void_p, c_char_p)
IS_CANCELLED = CFUNCTYPE(c_bool, c_void_p)
ContextOptions = sized(
    allocator=c_void_p,
    storage=c_void_p,
    threads=c_size_t,
    cache_bytes=c_size_t,
    state=c_void_p,
    warn=WARN,
    progress=c_void_p,
    is_cancelled=IS_CANCELLED,
)
CatalogOptions = sized(name=c_char_p, **PROPERTIES)
RegisterOptions = sized(format=c_char_p, location=c_char_p, **PROPERTIES)
DropOptions = sized(purge=c_bool, index_root=c_char_p)
TableOptions = sized(catalog=c_void_p)
IndexOptions = sized(
    keys=POINTER(c_char_p),
    key_count=c_size_t,
    included=c_void_p,
    included_count=c_size_t,
    transform=c_char_p,
    **PROPERTIES,
    memory=c_size_t,
    define_only=c_bool,
)
RawEntry = sized(name=c_char_p, format=c_char_p, location=c_char_p, json=c_char_p, **PROPERTIES)
IndexInfo = struct(
    **dict.fromkeys(["name", "uuid", "type", "transform", "location", "json", "owner"], c_char_p)
)
ON_NAME = CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)
ON_INDEX = CFUNCTYPE(c_int, c_void_p, POINTER(c_char_p), c_void_p)
ON_PROPERTY = CFUNCTYPE(c_int, c_void_p, POINTER(Property), c_void_p)
ON_ENTRY = CFUNCTYPE(c_int, c_void_p, POINTER(RawEntry), c_void_p)


def raw(value):
    """Text, a path or a request as the bytes that C takes. Anything else stays as it is."""
    if isinstance(value, dict):
        value = json.dumps(value)
    return str(value).encode() if isinstance(value, str) or hasattr(value, "parts") else value


def text(value):
    return None if value is None else value.decode()


def pack(properties):
    """An array and its size, of a dict or a list of pairs."""
    pairs = list(properties.items() if isinstance(properties, dict) else properties or [])
    return (Property * len(pairs))(*((raw(k), raw(v)) for k, v in pairs)), c_size_t(len(pairs))


def unpack(array, count):
    return {text(array[i].key): text(array[i].value) for i in range(count)}


def call(name, *arguments):
    error = c_api.Error()
    if status := getattr(c_api.library(), f"icepin_{name}")(*map(raw, arguments), byref(error)):
        raise Refused(Status(status), error.message.decode(errors="replace"))


def gather(kind, convert, name, *arguments):
    found = []
    call(name, *arguments, kind(lambda _, item, __: found.append(convert(item)) or 0), None)
    return found


def entry_of(pointer):
    entry = pointer.contents
    names = map(text, (entry.name, entry.format, entry.location))
    properties = unpack(entry.properties, entry.property_count)
    return Entry(*names, entry.json and json.loads(entry.json), properties)


def join(*levels):
    out = ctypes.create_string_buffer(4096)
    array = (c_char_p * len(levels))(*map(raw, levels))
    c_api.library().icepin_name_join(array, c_size_t(len(levels)), out, c_size_t(len(out)))
    return out.value.decode()


class Catalog(contextlib.AbstractContextManager):
    """`source` is a URI, None, or a pointer to an icepin_backend."""

    def __init__(self, source, properties=None, name=None):
        self.warnings, self.is_cancelled, self.interludes = [], False, []
        self.options = ContextOptions.of(
            threads=1,
            warn=WARN(lambda _, message: self.warnings.append(text(message))),
            is_cancelled=IS_CANCELLED(self._poll),
        )
        self.context, self.handle = c_void_p(), c_void_p()
        call("context_open", self.options, byref(self.context))
        opener = "catalog_open" if isinstance(source, str | None) else "catalog_open_backend"
        options = CatalogOptions.of(raw(name), *pack(properties))
        try:
            call(opener, self.context, source, options, byref(self.handle))
        except Refused:
            self.__exit__()
            raise

    def __exit__(self, *_):
        c_api.library().icepin_catalog_close(self.handle)
        c_api.library().icepin_context_close(self.context)

    def _poll(self, _):
        """Runs one of `interludes` in the middle of a call."""
        if self.interludes:
            self.interludes.pop()()
        return self.is_cancelled

    def _ask(self, function, name):
        answer = c_bool()
        call(function, self.handle, name, byref(answer))
        return answer.value

    def _entries(self, function, *arguments):
        return gather(ON_ENTRY, entry_of, f"catalog_{function}", self.handle, *arguments)

    def create_namespace(self, name, properties=None):
        call("namespace_create", self.handle, name, *pack(properties))

    def namespaces(self, parent=None):
        return gather(ON_NAME, text, "namespace_list", self.handle, parent)

    def has_namespace(self, name):
        return self._ask("namespace_exists", name)

    def load_namespace(self, name):
        found = gather(ON_PROPERTY, lambda one: unpack(one, 1), "namespace_load", self.handle, name)
        return {key: value for one in found for key, value in one.items()}

    def update_namespace(self, name, changes):
        call("namespace_update", self.handle, name, *pack(changes))

    def drop_namespace(self, name):
        call("namespace_drop", self.handle, name)

    def entries(self, namespace):
        return self._entries("list_tables", namespace)

    def names(self, namespace):
        return [entry.name for entry in self.entries(namespace)]

    def has(self, name):
        return self._ask("catalog_table_exists", name)

    def load(self, name):
        return self._entries("load_table", name)[0]

    def create(self, namespace, request):
        return self._entries("create_table", namespace, request)[0]

    def commit(self, name, *updates, requirements=()):
        return self._entries(
            "commit_table", name, {"requirements": requirements, "updates": updates}
        )[0]

    def register(self, name, location=None, format_name=None, properties=None):
        options = RegisterOptions.of(raw(format_name), raw(location), *pack(properties))
        return self._entries("register_table", name, options)[0]

    def rename(self, name, new_name):
        call("catalog_rename_table", self.handle, name, new_name)

    def drop(self, name, purge=False):
        call("catalog_drop_table", self.handle, name, DropOptions.of(purge))

    def invalidate(self, name=None):
        c_api.library().icepin_catalog_invalidate(self.handle, raw(name))

    @contextlib.contextmanager
    def table(self, source):
        handle = c_void_p()
        call("table_open", self.context, source, TableOptions.of(self.handle), byref(handle))
        try:
            yield Table(handle)
        finally:
            c_api.library().icepin_table_close(handle)


class Table:
    def __init__(self, handle):
        self.handle = handle

    def refresh(self):
        call("table_refresh", self.handle)

    def snapshot_id(self):
        found = ctypes.c_int64()
        c_api.library().icepin_table_snapshot_id(self.handle, byref(found))
        return found.value or None

    def list_indexes(self):
        return gather(ON_INDEX, lambda index: text(index[0]), "index_list", self.handle)

    def create_index(self, name, define_only=False):
        options = IndexOptions.of((c_char_p * 1)(b"id"), 1, define_only=define_only)
        call("index_create", self.handle, name, options)
        return self.index(name)

    def index(self, name):
        handle, describe = c_void_p(), c_api.library().icepin_index_describe
        describe.restype = c_void_p
        call("index_open", self.handle, name, byref(handle))
        info = IndexInfo.from_address(describe(handle))
        found = Index(text(info.location), json.loads(info.json), text(info.owner))
        c_api.library().icepin_index_close(handle)
        return found

    def commit_index(self, name, *updates, requirements=()):
        call("index_commit", self.handle, name, {"requirements": requirements, "updates": updates})

    def register_index(self, name, location):
        call("index_register", self.handle, name, location)

    def refresh_index(self, name):
        call("index_refresh", self.handle, name, None, None)

    def drop_index(self, name):
        call("index_drop", self.handle, name)
