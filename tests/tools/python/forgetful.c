/* An extension module with the usual mistakes. */
#include <Python.h>

static PyObject *forget_result(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    PyBytes_FromString("nobody takes this");
    Py_RETURN_NONE;
}

static PyObject *forget_argument(PyObject *module, PyObject *argument)
{
    (void)module;
    Py_INCREF(argument);
    Py_RETURN_NONE;
}

static PyObject *lose_memory(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    memset(PyMem_Malloc(24), 1, 24);
    Py_RETURN_NONE;
}

static PyObject *use_memory(PyObject *module, PyObject *unused)
{
    char *zeros = PyMem_Calloc(3, 8), *grown = PyMem_Realloc(PyMem_Realloc(NULL, 0), 2000);
    int is_right = zeros && grown && zeros[23] == 0;

    (void)module, (void)unused;
    PyMem_Free(zeros);
    PyMem_Free(grown);
    return is_right ? PyBool_FromLong(1) : PyErr_NoMemory();
}

static PyMethodDef functions[] = {
    {"forget_result", forget_result, METH_NOARGS, NULL},
    {"forget_argument", forget_argument, METH_O, NULL},
    {"lose_memory", lose_memory, METH_NOARGS, NULL},
    {"use_memory", use_memory, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "forgetful", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit_forgetful(void)
{
    return PyModule_Create(&definition);
}
