// A batch leaves some experts idle, and each rank other ones. It trains.
(import 'base.libsonnet') {
  model+: { type: 'routed_experts' },
  data_loader: { batch_size: 4 },
}
