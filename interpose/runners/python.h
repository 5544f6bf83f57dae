#pragma once

/* Called outside the guard for each file that is opened. The import of a test runner brings in the adapter.
 */
void lt_python_opened(const char *path);
