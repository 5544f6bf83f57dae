/* Tells the project's code from the system's, the runtimes' and the test runner's, by path and name. */
#pragma once

#include "load/dump.h"
#include "model/frame.h"

bool path_is_system(const char *path);
/* rdma-core's, UCX's and libfabric's libraries and providers, wherever they are installed. */
bool module_is_fabric(const struct dump *dump, const struct lt_module_record *module);

enum origin origin_of_module(const struct dump *dump, const struct lt_module_record *module);
/* Refines a module's origin by the frame's name and source file. */
enum origin origin_of_native(enum origin of_module, const struct frame *frame);
enum origin origin_of_go(enum origin of_module, const struct frame *frame);
enum origin origin_of_python(const char *file);

/* Whether a site ends here: this frame and its callers only start tests or threads. */
bool frame_starts_tests(const struct frame *frame);
