// One rank sees labels that the other does not. The metric still covers all rows.
(import 'base.libsonnet') {
  model+: { type: 'uneven_metrics' },
  validation_data_loader: { batch_size: 58 },
}
