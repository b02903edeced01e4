#pragma once

// The stable header for a plugin's tests. docs/api.md lists its stable names.

#include "trainer/api/contract.h"
#include "trainer/base/render.h"
