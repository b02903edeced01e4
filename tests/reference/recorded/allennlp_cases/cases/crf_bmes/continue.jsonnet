{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"token_delimiter":"|","type":"sequence_tagging","word_tag_delimiter":"/"},
 "model":{"encoder":{"hidden_size":5,"input_size":6,"type":"gru"},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/crf_bmes/start.th"}]]},"label_encoding":"BMES","text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"crf_tagger"},
 "train_data_path":"data/train_BMES.txt",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_BMES.txt"
}
