# From the repository's root:
#   snakemake --cores 2 --directory examples/own-model --configfile examples/own-model/config.yaml
models: [SVD, MF]
seeds: [1]

variants:
  SVD: {model: "my_models:PureSVD", factors: 16}
  MF: {model: "my_models:MatrixFactorisation", learning_rate: 0.02, batch_size: 8192, patience: 5}
