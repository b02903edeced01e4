{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"token_indexers":{"letters":{"min_padding_length":1,"type":"characters"}},"type":"conll2003"},
 "model":{"encoder":{"hidden_size":5,"input_size":6,"type":"gru"},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/characters_lstm/start.th"}]]},"text_field_embedder":{"token_embedders":{"letters":{"embedding":{"embedding_dim":6,"vocab_namespace":"token_characters"},"encoder":{"bidirectional":true,"hidden_size":3,"input_size":6,"type":"lstm"},"type":"character_encoding"}}},"type":"simple_tagger"},
 "train_data_path":"data/train_BIO.conll",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_BIO.conll"
}
