/* Tells the project's code from the system's, the runtimes' and the test runner's, by path and name. */
#pragma once

#include "load/dump.h"
#include "model/frame.h"

bool is_system_path(const char *path);
/* rdma-core's, UCX's and libfabric's libraries and providers, wherever they are installed. */
bool is_fabric_library(const struct dump *dump, const struct lt_module_record *module);

enum origin module_origin(const struct dump *dump, const struct lt_module_record *module);
/* Refines a module's origin by the frame's name and source file. */
enum origin native_origin(enum origin of_module, const struct frame *frame);
enum origin go_origin(enum origin of_module, const struct frame *frame);
enum origin python_origin(const char *file);

/* Whether a site ends here: this frame and its callers only start tests or threads. */
bool starts_tests(const struct frame *frame);
