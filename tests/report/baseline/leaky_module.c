/* A Python module that loses blocks of any size, in several ways. ctypes can also call it. */
#include <Python.h>

#include "support.h"

NOINLINE void lose(size_t size)
{
    use(malloc(size));
    use(NULL);
}

NOINLINE void free_inside(size_t size)
{
    free((char *)use(calloc(1, size)) + 64);
    use(NULL);
}

static PyObject *by_libc(PyObject *Py_UNUSED(self), PyObject *size)
{
    lose(PyLong_AsSize_t(size));
    Py_RETURN_NONE;
}

static PyObject *by_python(PyObject *Py_UNUSED(self), PyObject *size)
{
    use(PyMem_Malloc(PyLong_AsSize_t(size)));
    Py_RETURN_NONE;
}

static PyObject *through(PyObject *Py_UNUSED(self), PyObject *pair)
{
    return use(PyObject_CallOneArg(PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1)));
}

static PyMethodDef methods[] = {
    {"by_libc", by_libc, METH_O, NULL},
    {"by_python", by_python, METH_O, NULL},
    {"through", through, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "leaky", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit_leaky(void)
{
    return PyModule_Create(&module);
}
