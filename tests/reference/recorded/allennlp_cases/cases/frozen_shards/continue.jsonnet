{
 "data_loader":{"batch_size":7},
 "dataset_reader":{"token_indexers":{"tokens":{"model_name":"models/shards","type":"pretrained_transformer"}},"tokenizer":{"model_name":"models/shards","type":"pretrained_transformer"},"type":"text_classification_json"},
 "model":{"initializer":{"prevent_regexes":["transformer_model","_constraint_mask"],"regexes":[[".",{"type":"pretrained","weights_file_path":"cases/frozen_shards/start.th"}]]},"namespace":"tags","seq2vec_encoder":{"cls_is_last_token":true,"embedding_dim":8,"type":"cls_pooler"},"text_field_embedder":{"token_embedders":{"tokens":{"last_layer_only":false,"model_name":"models/shards","train_parameters":false,"type":"pretrained_transformer"}}},"type":"basic_classifier"},
 "train_data_path":"data/train_text.jsonl",
 "trainer":{"cuda_device":-1,"grad_norm":5,"num_epochs":3,"optimizer":{"lr":0.05,"momentum":0.5,"type":"sgd"},"run_confidence_checks":false},
 "validation_data_path":"data/dev_text.jsonl"
}
