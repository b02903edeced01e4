# scripts/fuzz builds and runs these with Clang. This target is never linked, and shows them to the linter.
add_library(trainer_fuzz_targets OBJECT EXCLUDE_FROM_ALL conll.cpp csv.cpp pickle.cpp safetensors.cpp trees.cpp)
trainer_configure(trainer_fuzz_targets TORCH)
set_target_properties(trainer_fuzz_targets PROPERTIES UNITY_BUILD OFF)
target_link_libraries(trainer_fuzz_targets PRIVATE trainer_readers trainer_weights)
