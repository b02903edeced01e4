{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"type":"conll2003"},
 "model":{"calculate_span_f1":true,"encoder":{"encoders":[{"input_dim":6,"type":"pass_through"},{"bias":false,"hidden_size":5,"input_size":6,"type":"rnn"},{"feedforward":{"activations":["prelu",{"alpha":0.5,"type":"elu"}],"hidden_dims":[7,6],"input_dim":5,"num_layers":2},"type":"feedforward"},{"hidden_size":5,"input_size":6,"num_layers":2,"type":"lstm"}],"type":"compose"},"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/compose/start.th"}]]},"label_encoding":"BIO","text_field_embedder":{"token_embedders":{"tokens":{"embedding_dim":6,"type":"embedding"}}},"type":"simple_tagger","verbose_metrics":true},
 "train_data_path":"data/train_BIO.conll",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_BIO.conll"
}
