/* Sorts code into the project's, a dependency's, the runtimes' and the test runner's. owner.h decides between
 * the first two. */
#pragma once

#include "load/dump.h"
#include "model/frame.h"

/* rdma-core's, UCX's, libfabric's and MPI's libraries and providers, wherever they are installed. */
bool module_is_watched(const struct dump *dump, const struct lt_module_record *module);

enum origin origin_of_module(const struct dump *dump, const struct lt_module_record *module);
enum origin origin_of_python(const char *file);

/* These give a frame's `site_origin`. The two in the middle refine a module's by the frame's name and source
 * file. */
enum origin site_origin_of_module(const struct dump *dump, const struct lt_module_record *module);
enum origin site_origin_of_native(enum origin of_module, const struct frame *frame);
enum origin site_origin_of_go(enum origin of_module, const struct frame *frame);
enum origin site_origin_of_python(const char *file);
/* Sets `origin` from that, and from whose its file is. */
void frame_find_origin(struct frame *frame);

/* Whether a site ends here: this frame and its callers only start tests or threads. */
bool frame_starts_tests(const struct frame *frame);
