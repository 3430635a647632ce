// The high-level library: its tilings, its configurations and its wrappers.

#include "library_tilings.h"
