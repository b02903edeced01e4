#pragma once

// The stable header for a plugin's tests.

#include "registry/render.h"
#include "trainer/training/contract.h"
