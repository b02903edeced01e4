// Two losses in one model. Each phase has its own parameters, optimizer and reduction.
(import 'base.libsonnet') {
  validation_data_path: null,
  model: { type: 'gan', mean: 2, deviation: 0.5, discriminator: { hidden_dim: 32 } },
  trainer: {
    num_epochs: 60,
    phases: [
      { name: 'discriminator', parameters: ['^discriminator'], optimizer: { type: 'adam', lr: 0.02, betas: [0.5, 0.999] } },
      { name: 'generator', parameters: ['^generator'], optimizer: { type: 'adam', lr: 0.01, betas: [0.5, 0.999] } },
    ],
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 0 },
  },
}
