#include "module.h"

#include "process.h"

static Function *const tables[] = {
    batches_functions,  catalog_functions, change_functions,  compact_functions, context_functions,
    expire_functions,   index_functions,   inspect_functions, job_functions,     lookup_functions,
    maintain_functions, scan_functions,    table_functions,   write_functions,
};

PyObject *module_dispatch(PyObject *function, PyObject *arguments) {
    const Function *called = PyCapsule_GetPointer(function, NULL);
    Call call;
    call_start(&call);
    return call_finish(&call, called->body(&call, arguments));
}

static bool add_function(PyObject *module, Function *function) {
    PyObject *capsule = PyCapsule_New(function, NULL, NULL);
    PyObject *callable = capsule ? PyCFunction_New(&function->definition, capsule) : NULL;
    bool added = PyModule_AddObjectRef(module, function->definition.ml_name, callable) == 0;
    Py_XDECREF(callable);
    Py_XDECREF(capsule);
    return added;
}

static bool fill(PyObject *module) {
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (Function *function = tables[i]; function->body; function++)
            if (!add_function(module, function))
                return false;
    return PyModule_AddStringConstant(module, "version", icepin_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "icepin._native", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(process_start() && host_start() && fill(module)))
        Py_CLEAR(module);
    return module;
}
