"""What all work shares: the workers, the cache and the settings for storage."""

import functools
import re
from typing import NamedTuple

from icepin import _arguments, _native
from icepin._arguments import Pairs, PathLike, Properties
from icepin._process import PerProcess

_FRONT_END = ("icepin.front-end", "python")  # Messages then name our keywords and methods.


class _Settings(NamedTuple):
    threads: int
    cache_bytes: int
    properties: Pairs
    disk_cache: str | None
    disk_cache_bytes: int
    progress: bool


class Context:
    """Worker threads, a cache and storage settings. Tables opened without a context share one.

    `threads` is how many threads work on one call, by default one for each core. `properties` are
    storage settings under PyIceberg's names, such as "s3.endpoint", or limits, such as
    "icepin.max-page-bytes". `disk_cache` is a folder that caches metadata and index pages from
    object stores, by default $ICEPIN_DISK_CACHE. With `progress`, long work shows its progress if
    sys.stderr is a terminal.

    A pickled context holds its settings, including any credentials.
    """

    def __init__(
        self,
        *,
        threads: int | None = None,
        cache_bytes: int | None = None,
        properties: Properties | None = None,
        disk_cache: PathLike | None = None,
        disk_cache_bytes: int | None = None,
        progress: bool = True,
    ) -> None:
        folder = _arguments.optional_path(disk_cache) or _arguments.environment("ICEPIN_DISK_CACHE")
        self._start(
            _Settings(
                _arguments.size("threads", threads),
                _arguments.size("cache_bytes", cache_bytes),
                _arguments.pairs(properties),
                folder and _arguments.anchored(folder),
                _arguments.size("disk_cache_bytes", disk_cache_bytes),
                progress,
            )
        )

    def _start(self, settings: _Settings) -> None:
        self._settings = settings
        native = settings._replace(properties=(*settings.properties, _FRONT_END))
        self._handle = PerProcess(lambda: _native.context_open(*native))
        self._handle.get()

    def _with_storage(self, properties: Pairs) -> "Context":
        """One like this with just these settings for storage, of which the later win."""
        settings = self._settings._replace(properties=tuple(dict(properties).items()))
        return self if settings == self._settings else _shared(settings)

    def _with_more_storage(self, properties: Pairs) -> "Context":
        """As in the library, a store's keys come as a set: new ones do not mix with the old."""
        added = tuple(pair for pair in properties if pair[0].startswith(_OF_STORAGE))
        kept = self._settings.properties
        for keys in _KEYS_OF_EACH_STORE:
            if any(keys.match(name) for name, _ in added):
                kept = tuple(pair for pair in kept if not keys.match(pair[0]))
        return (self._with_storage(kept + added) if added else self)._with_limits(properties)

    def _with_limits(self, properties: Pairs) -> "Context":
        """The library takes limits only from a context, so that no catalog can raise them."""
        own = (pair for pair in properties if pair[0].startswith("icepin."))
        added = tuple(pair for pair in own if pair[0] != "icepin.index-root")
        return self._with_storage(self._settings.properties + added) if added else self

    def _for_task(self, threads: int) -> "Context":
        """One like this for a worker, which shares its machine with others."""
        return _shared(self._settings._replace(threads=threads, progress=False))

    def __reduce__(self) -> tuple[object, ...]:
        return _shared, (self._settings,)


_OF_STORAGE = ("s3.", "client.", "gcs.", "adls.")
_KEYS_OF_EACH_STORE = (
    re.compile(r"(s3|client)\.(access-key-id|secret-access-key|session-token)"),
    re.compile(r"gcs\.oauth2\.token"),
    re.compile(r"adls\.(sas-token|token|account-key|auth\.shared-key\.account\.key)"),
)


@functools.lru_cache(maxsize=4)
def _shared(settings: _Settings) -> Context:
    """The tasks that a worker process unpickles one after another find the cache warm."""
    context = Context.__new__(Context)
    context._start(settings)
    return context


@functools.cache
def default_context() -> Context:
    return _shared(Context()._settings)
