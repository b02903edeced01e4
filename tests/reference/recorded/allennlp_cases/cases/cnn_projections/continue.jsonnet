{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"token_indexers":{"tokens":{"token_min_padding_length":4}},"tokenizer":"letters_digits","type":"text_classification_json"},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/cnn_projections/start.th"}]]},"seq2vec_encoder":{"conv_layer_activation":"tanh","embedding_dim":5,"ngram_filter_sizes":[1,4],"num_filters":3,"output_dim":4,"type":"cnn"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"padding_index":2,"projection_dim":5,"scale_grad_by_freq":true,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
