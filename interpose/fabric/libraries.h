#pragma once

#include "bind/loader.h"

extern const struct lt_library lt_fabric_libraries[];
