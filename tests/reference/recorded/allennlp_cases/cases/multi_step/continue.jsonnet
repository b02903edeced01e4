{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"tokenizer":"whitespace","type":"text_classification_json"},
 "model":{"feedforward":{"activations":"tanh","hidden_dims":[5],"input_dim":6,"num_layers":1},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/multi_step/start.th"}]]},"seq2vec_encoder":{"embedding_dim":6,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"learning_rate_scheduler":{"gamma":0.5,"milestones":[1,4,4],"type":"multi_step"},"num_epochs":6,"optimizer":{"lr":0.3,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
