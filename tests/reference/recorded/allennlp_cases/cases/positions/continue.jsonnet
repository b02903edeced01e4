{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"tokenizer":"whitespace","type":"text_classification_json"},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/positions/start.th"}]]},"regularizer":{"regexes":[["norm",{"alpha":0.02,"type":"l1"}],["weight$","l2"]]},"seq2seq_encoder":{"activation":"gelu","dropout_prob":0,"feedforward_hidden_dim":8,"input_dim":6,"num_attention_heads":2,"num_layers":2,"positional_embedding_size":16,"positional_encoding":"embedding","type":"pytorch_transformer"},"seq2vec_encoder":{"embedding_dim":6,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
