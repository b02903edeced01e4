{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"collapse_labels":true,"token_indexers":{"tokens":{"model_name":"models/roberta","type":"pretrained_transformer"}},"tokenizer":{"add_special_tokens":false,"model_name":"models/roberta","type":"pretrained_transformer"},"type":"snli"},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/snli_roberta_collapsed/start.th"}]]},"namespace":"tags","seq2vec_encoder":{"averaged":true,"embedding_dim":8,"type":"boe"},"text_field_embedder":{"token_embedders":{"tokens":{"model_name":"models/roberta","type":"pretrained_transformer"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_snli.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_snli.jsonl"
}
