{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"tokenizer":"whitespace","type":"text_classification_json"},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/rnn_old_format/start.th"}]]},"seq2vec_encoder":{"bidirectional":true,"hidden_size":5,"input_size":6,"nonlinearity":"relu","num_layers":2,"type":"rnn"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
