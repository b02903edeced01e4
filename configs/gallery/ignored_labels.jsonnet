// Some batches have no label at all. Their loss is dropped, and no rank waits for it.
(import 'base.libsonnet') {
  model+: { type: 'ignored_labels' },
  data_loader: { batch_size: 4 },
}
