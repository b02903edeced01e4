{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"token_indexers":{"tokens":{"max_length":8,"model_name":"models/bert","type":"pretrained_transformer_mismatched"}},"type":"conll2003"},
 "model":{"encoder":{"input_dim":8,"type":"pass_through"},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/windows_mismatched/start.th"}]]},"text_field_embedder":{"token_embedders":{"tokens":{"max_length":8,"model_name":"models/bert","type":"pretrained_transformer_mismatched"}}},"type":"simple_tagger"},
 "train_data_path":"data/train_BIO.conll",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_BIO.conll"
}
