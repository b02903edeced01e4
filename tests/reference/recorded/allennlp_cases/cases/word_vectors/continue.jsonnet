{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"tokenizer":"whitespace","type":"text_classification_json"},
 "model":{"initializer":{"prevent_regexes":["token_embedder"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/word_vectors/start.th"}]]},"seq2vec_encoder":{"embedding_dim":6,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"pretrained_file":"data/all_vectors.txt","trainable":false,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
