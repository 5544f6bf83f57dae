/* Loads the Python adapter when the interpreter begins to import a test runner, and tells it of
 * the other packages that it patches.
 *
 * The interpreter runs a pending call just after the read that we saw, before the runner's code. Unlike
 * PYTHONPATH and a sitecustomize, that changes nothing which the program can see, holds under -I, -E and -S,
 * and costs other Python programs nothing. */
#include "runners/python.h"
#include "core/libraries.h"
#include "format/known.h"
#include "life/boundary.h"

enum {
    PY_FILE_INPUT = 257
};

static struct runner {
    const char *directory, *name;
    bool follows; /* it is no runner, and matters only once there is one */
    atomic_bool seen;
} runners[] = {{lt_unittest_directory, "unittest", false, false},
               {lt_pytest_directory, "pytest", false, false},
               {lt_asyncio_directory, "asyncio", true, false},
               {lt_futures_directory, "concurrent.futures", true, false}};

static atomic_bool has_runner;

/* Leaves `error` non-empty if the adapter does not load. */
static const char loader[] =
    "import sys\n"
    "try:\n"
    "    if '_leaktrail' not in sys.modules:\n"
    "        import importlib.util, os\n"
    "        prefix = os.path.dirname(os.path.dirname(os.path.realpath(library)))\n"
    "        path = os.path.join(prefix, 'share/leaktrail/python/_leaktrail/__init__.py')\n"
    "        spec = importlib.util.spec_from_file_location('_leaktrail', path)\n"
    "        sys.modules['_leaktrail'] = importlib.util.module_from_spec(spec)\n"
    "        spec.loader.exec_module(sys.modules['_leaktrail'])\n"
    "    sys.modules['_leaktrail'].watch(runner)\n"
    "    error = b''\n"
    "except Exception as e:\n"
    "    error = (type(e).__name__ + ': ' + str(e)).encode('utf-8', 'replace')\n";

/* Runs with the GIL. */
static int load_adapter(void *argument)
{
    const struct runner *runner = argument;
    void *(*decode)(const char *) = lt_python_symbol("PyUnicode_DecodeFSDefault");
    void *(*build)(const char *, ...) = lt_python_symbol("Py_BuildValue");
    void *(*builtins)(void) = lt_python_symbol("PyEval_GetBuiltins");
    void *(*run)(const char *, int, void *, void *, void *) = lt_python_symbol("PyRun_StringFlags");
    void *(*get_item)(void *, const char *) = lt_python_symbol("PyDict_GetItemString");
    const char *(*bytes_of)(void *) = lt_python_symbol("PyBytes_AsString");
    void (*release)(void *) = lt_python_symbol("Py_DecRef");

    if (!decode || !build || !builtins || !run || !get_item || !bytes_of || !release) {
        lt_adapter_failed("the interpreter lacks part of the C API");
        return 0;
    }
    has_runner = true;
    void *globals = build("{sOsssN}", "__builtins__", builtins(), "runner", runner->name, "library",
                          decode(lt_own_dso()->l_name));
    void *result = globals ? run(loader, PY_FILE_INPUT, globals, globals, NULL) : NULL;
    if (!result)
        lt_adapter_failed("loading it was interrupted");
    else if (*bytes_of(get_item(globals, "error")))
        lt_adapter_failed(bytes_of(get_item(globals, "error")));
    release(result);
    release(globals);
    return result ? 0 : -1; /* a KeyboardInterrupt goes on to the program */
}

static void *thread_state(void)
{
    void *(*get)(void) = lt_python_symbol("PyGILState_GetThisThreadState");
    int (*is_initialized)(void) = lt_python_symbol("Py_IsInitialized");

    return get && is_initialized && is_initialized() ? get() : NULL;
}

/* Only the main thread runs pending calls, and it may be waiting for this one to finish the tests. */
static bool load_now(struct runner *runner)
{
    int (*take_gil)(void) = lt_python_symbol("PyGILState_Ensure");
    void (*give_back)(int) = lt_python_symbol("PyGILState_Release");
    void (*clear_error)(void) = lt_python_symbol("PyErr_Clear");

    if (!take_gil || !give_back || !clear_error)
        return false;
    int state = take_gil();
    if (load_adapter(runner) != 0)
        clear_error();
    give_back(state);
    return true;
}

static bool load_soon(struct runner *runner)
{
    int (*add_pending_call)(int (*)(void *), void *) = lt_python_symbol("Py_AddPendingCall");

    return add_pending_call && add_pending_call(load_adapter, runner) == 0;
}

void lt_python_opened(const char *path)
{
    int saved_errno = errno;

    for (struct runner *runner = runners; lt_python_is_loaded() && runner < runners + LT_COUNT(runners);
         runner++)
        if (!runner->seen && (has_runner || !runner->follows) && strstr(path, runner->directory) &&
            strstr(path, ".py") && thread_state() && !atomic_exchange(&runner->seen, true))
            runner->seen = lt_thread_id() == (uint32_t)lt_pid() ? load_soon(runner) : load_now(runner);
    errno = saved_errno;
}
