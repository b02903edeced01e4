#pragma once

/// Marks a class or function of the stable API, which docs/api.md lists.
#define TRAINER_API __attribute__((visibility("default")))
