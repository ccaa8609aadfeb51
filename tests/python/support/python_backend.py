"""A user's own back end, in dicts. It keeps no indexes, so those commit on storage."""

import ctypes
import threading
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_void_p

from support import catalog_api as api
from support.catalog_api import Refused, Status

Name = api.struct(levels=POINTER(c_char_p), count=c_size_t)
SIGNATURES = {
    "create_namespace": (Name, POINTER(api.Property), c_size_t),
    "list_namespaces": (Name, api.ON_NAME, c_void_p),
    "load_namespace": (Name, api.ON_PROPERTY, c_void_p),
    "update_namespace": (Name, POINTER(api.Property), c_size_t),
    "drop_namespace": (Name,),
    "list_entries": (Name, api.ON_ENTRY, c_void_p),
    "load_entry": (Name, api.ON_ENTRY, c_void_p),
    "add_entry": (Name, POINTER(api.RawEntry)),
    "rename_entry": (Name, Name),
    "drop_entry": (Name, c_char_p, c_void_p),
    "drop_unchanged": (Name, c_char_p, c_char_p),
    "swap_table": (Name, c_char_p, c_char_p),
}
KINDS = {name: CFUNCTYPE(c_int, c_void_p, *types, c_void_p) for name, types in SIGNATURES.items()}
Functions = api.sized(state=c_void_p, label=c_char_p, **KINDS)


def levels_of(value):
    return tuple(value.levels[: value.count]) if isinstance(value, Name) else value


def require(condition, status):
    if not condition:
        raise Refused(status)


class Backend:
    def __init__(self):
        self.namespaces, self.entries, self.lock = {}, {}, threading.RLock()
        wrapped = {name: kind(self.wrap(name)) for name, kind in KINDS.items()}
        self.functions = Functions.of(label=b"in Python", **wrapped)

    def wrap(self, name):
        def function(_, *arguments):
            try:
                with self.lock:
                    getattr(self, name)(*map(levels_of, arguments[:-1]))
            except Refused as refusal:
                if arguments[-1]:
                    error = api.c_api.Error.from_address(arguments[-1])
                    error.status, error.message = refusal.status, str(refusal).encode()
                return refusal.status
            return 0

        return function

    def known(self):
        whole = [*self.namespaces, *(name[:-1] for name in self.entries)]
        return {name[:size] for name in whole for size in range(len(name) + 1)} | {()}

    def need_namespace(self, name):
        require(name in self.known(), Status.NO_SUCH_NAMESPACE)

    def need_free(self, name):
        require(name not in self.entries, Status.ALREADY_EXISTS)
        self.need_namespace(name[:-1])

    def entry(self, name):
        require(name in self.entries, Status.NO_SUCH_TABLE)
        return self.entries[name]

    def create_namespace(self, name, properties, count):
        require(name not in self.known(), Status.ALREADY_EXISTS)
        self.namespaces[name] = api.unpack(properties, count)

    def list_namespaces(self, parent, callback, state):
        self.need_namespace(parent)
        for name in [*self.known(), *self.namespaces]:
            if name and name[:-1] == parent:
                callback(state, name[-1], None)

    def load_namespace(self, name, callback, state):
        self.need_namespace(name)
        for one in api.pack(self.namespaces.get(name))[0]:
            callback(state, ctypes.pointer(one), None)

    def update_namespace(self, name, changes, count):
        self.need_namespace(name)
        merged = self.namespaces.get(name, {}) | api.unpack(changes, count)
        self.namespaces[name] = {key: value for key, value in merged.items() if value is not None}

    def drop_namespace(self, name):
        self.need_namespace(name)
        require(
            all(other[:-1] != name for other in [*self.known(), *self.entries]), Status.NOT_EMPTY
        )
        del self.namespaces[name]

    def list_entries(self, namespace, callback, state):
        self.need_namespace(namespace)
        for name in self.entries:
            if name[:-1] == namespace:
                self.load_entry(name, callback, state)

    def load_entry(self, name, callback, state):
        format_name, location, properties = self.entry(name)
        entry = api.RawEntry.of(name[-1], format_name, location, None, *api.pack(properties))
        callback(state, entry, None)

    def add_entry(self, name, pointer):
        self.need_free(name)
        entry = pointer.contents
        properties = api.unpack(entry.properties, entry.property_count)
        self.entries[name] = [entry.format, entry.location, properties]

    def rename_entry(self, name, new_name):
        self.entry(name)
        self.need_free(new_name)
        self.entries[new_name] = self.entries.pop(name)

    def drop_entry(self, name, _table_uuid, _purges):
        self.entry(name)
        del self.entries[name]

    def drop_unchanged(self, name, expected, table_uuid):
        require(self.entry(name)[1] == expected, Status.CONFLICT)
        self.drop_entry(name, table_uuid, None)

    def swap_table(self, name, expected, replacement):
        require(self.entry(name)[1] == expected, Status.CONFLICT)
        self.entries[name][1] = replacement
