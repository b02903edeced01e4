// A layer has another size on each rank. The run stops before step 1.
(import 'base.libsonnet') {
  model+: { type: 'shard_sizes' },
}
