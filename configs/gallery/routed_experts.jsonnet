// Each batch leaves some experts unused, and different ones on each rank. It trains.
(import 'base.libsonnet') {
  model+: { type: 'routed_experts' },
  data_loader: { batch_size: 4 },
}
