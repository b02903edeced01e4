{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"type":"conll2003"},
 "model":{"constrain_crf_decoding":false,"encoder":{"hidden_size":5,"input_size":6,"type":"gru"},"include_start_end_transitions":false,"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/crf_free_iob1/start.th"}]]},"label_encoding":"IOB1","text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"crf_tagger"},
 "train_data_path":"data/train_IOB1.conll",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_IOB1.conll"
}
