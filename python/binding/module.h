/* icepin._native gives the package in ../icepin the public C API, through CPython's stable ABI.
 *
 * Its functions take positional arguments of plain types, and give plain types, capsules of handles
 * and capsules of Arrow's structs. Defaults, keywords and classes are the package's business.
 *
 * A file of functions ends in a table of them, which is declared here, listed in module.c and typed
 * in _native.pyi. */
#ifndef ICEPIN_PYTHON_MODULE_H
#define ICEPIN_PYTHON_MODULE_H

#include "call.h"

typedef struct Function {
    PyMethodDef definition;
    PyObject *(*body)(Call *call, PyObject *arguments);
} Function;

#define FUNCTION(name)                                                                             \
    { {#name, module_dispatch, METH_VARARGS, NULL}, name }

PyObject *module_dispatch(PyObject *function, PyObject *arguments);

/* Each ends with an entry of zeros. */
extern Function batches_functions[];
extern Function catalog_functions[];
extern Function change_functions[];
extern Function compact_functions[];
extern Function context_functions[];
extern Function expire_functions[];
extern Function index_functions[];
extern Function inspect_functions[];
extern Function job_functions[];
extern Function lookup_functions[];
extern Function maintain_functions[];
extern Function scan_functions[];
extern Function table_functions[];
extern Function write_functions[];

#endif
