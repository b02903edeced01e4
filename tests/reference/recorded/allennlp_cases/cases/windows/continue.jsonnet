{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"token_indexers":{"tokens":{"max_length":9,"model_name":"models/roberta","type":"pretrained_transformer"}},"tokenizer":{"model_name":"models/roberta","type":"pretrained_transformer"},"type":"text_classification_json"},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/windows/start.th"}]]},"namespace":"tags","seq2vec_encoder":{"averaged":true,"embedding_dim":8,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"last_layer_only":false,"max_length":9,"model_name":"models/roberta","override_weights_file":"cases/windows/start.th","override_weights_strip_prefix":"_text_field_embedder.token_embedder_tokens.transformer_model.","type":"pretrained_transformer"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
