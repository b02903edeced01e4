{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"granularity":"2-class","type":"sst_tokens","use_subtrees":true},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/sst_subtrees/start.th"}]]},"seq2vec_encoder":{"embedding_dim":6,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_trees.txt",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_trees.txt"
}
