# Each example is a project of its own. Here they get our settings, so that they are tested.
add_subdirectory(custom_model)
add_subdirectory(own_loop)
add_subdirectory(predictor)
trainer_configure(classify)
trainer_configure(custom_model_test TORCH)
trainer_configure(own_loop TORCH)
