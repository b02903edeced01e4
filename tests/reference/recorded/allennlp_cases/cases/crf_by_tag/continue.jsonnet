{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"type":"conll2003"},
 "model":{"encoder":{"hidden_size":5,"input_size":6,"type":"gru"},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/crf_by_tag/start.th"}]]},"text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"crf_tagger","verbose_metrics":true},
 "train_data_path":"data/train_BIO.conll",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_BIO.conll"
}
