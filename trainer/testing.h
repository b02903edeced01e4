#pragma once

// The stable header for a plugin's tests.

#include "trainer/base/render.h"
#include "trainer/api/contract.h"
