{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"tokenizer":"whitespace","type":"text_classification_json"},
 "model":{"feedforward":{"activations":"tanh","hidden_dims":[5],"input_dim":6,"num_layers":1},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/slanted/start.th"}]]},"seq2vec_encoder":{"embedding_dim":6,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"learning_rate_scheduler":{"cut_frac":0.3,"num_steps_per_epoch":3,"ratio":8,"type":"slanted_triangular"},"num_epochs":6,"optimizer":{"lr":0.3,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
